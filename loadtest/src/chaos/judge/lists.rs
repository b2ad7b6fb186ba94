//! The summaries against fresh folds, and every list against the summaries.
//!
//! It takes two steps because a fold cannot give the order. Where an entry's id is no time, the
//! indexer chooses the session's `updatedAt`.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use serde_json::Value;

use super::{fresh::Session, nodes::at_rest};
use crate::{
    chaos::{
        filter::Filter,
        fleet::STALL_AFTER,
        watch::{Subject, Watch},
        world::World,
    },
    client::List,
    summary,
};

pub async fn wrong_lists(
    world: &World<'_>,
    sessions: &[Session],
    deadline: Instant,
) -> Vec<String> {
    let gateways = world.fleet.urls();
    let lists = world.watches().filter_map(|(viewer, watch)| match watch.subject {
        Subject::List(filter) => Some((viewer, watch, filter)),
        Subject::Session { .. } => None,
    });
    let mut pending: Vec<_> = lists.zip(gateways.iter().cycle()).collect();
    let mut wrong = Vec::new();
    loop {
        let is_last_look = Instant::now() >= deadline;
        // Again at each look, since a session that is at rest comes to be stalled.
        match right_summaries(world, &gateways, sessions).await {
            Err(cause) if is_last_look => return vec![format!("The summaries: {cause:#}")],
            Err(_) => {}
            Ok(summaries) => {
                for item in std::mem::take(&mut pending) {
                    let ((viewer, watch, filter), gateway) = &item;
                    let verdict = judge_list(world, gateway, watch, *filter, &summaries).await;
                    let state = watch.state.lock();
                    let cause = match (&state.wrong, verdict) {
                        (Some(cause), _) => cause.clone(),
                        (None, Err(cause)) if is_last_look => format!("at rest, {cause:#}"),
                        (None, Err(_)) => {
                            drop(state);
                            pending.push(item);
                            continue;
                        }
                        (None, Ok(())) => continue,
                    };
                    let query = filter.query(state.window);
                    wrong.push(format!("A {} of the list {query}: {cause}", viewer.kind()));
                }
                if pending.is_empty() {
                    return wrong;
                }
            }
        }
        tokio::time::sleep(Duration::from_millis(50)).await;
    }
}

/// Every summary, oldest first, if each gateway gives the same ones and they are right.
async fn right_summaries(
    world: &World<'_>,
    gateways: &[String],
    sessions: &[Session],
) -> Result<Vec<Value>> {
    let query = Filter::default().query(None);
    let list = List::fetch(&world.client, &gateways[0], &query).await?;
    ensure!(!list.incomplete, "they are said to be incomplete");
    let logged: Vec<_> = sessions.iter().filter(|session| !session.log.is_empty()).collect();
    for Session { id, fold, last_write, .. } in &logged {
        let node = list.row(id).with_context(|| format!("they lack {id}"))?;
        summary::check(node, fold, last_write.elapsed() >= STALL_AFTER)?;
    }
    if let Some(extra) = list.nodes.iter().find(|node| logged.iter().all(|it| node["id"] != it.id))
    {
        bail!("they hold a session that has no log: {extra}");
    }
    ensure!(list.nodes.len() == logged.len(), "they hold a session twice");
    ensure!(
        list.nodes.is_sorted_by_key(|node| (node["anchorSeq"].as_u64(), node["key"].as_str())),
        "they are out of order"
    );
    for gateway in &gateways[1..] {
        let other = List::fetch(&world.client, gateway, &query).await?;
        ensure!(!other.incomplete && other.nodes == list.nodes, "the gateways disagree");
    }
    Ok(list.nodes)
}

/// Judges what the watch holds, and then a single request with the same parameters.
async fn judge_list(
    world: &World<'_>,
    gateway: &str,
    watch: &Watch,
    filter: Filter,
    summaries: &[Value],
) -> Result<()> {
    let expected: Vec<_> = summaries.iter().filter(|node| filter.admits(node)).cloned().collect();
    at_rest(&watch.state.lock(), &expected)?;

    let window = watch.state.lock().window;
    let list = List::fetch(&world.client, gateway, &filter.query(window)).await?;
    let earlier = expected.len().saturating_sub(window.unwrap_or(usize::MAX));
    ensure!(
        list.nodes == expected[earlier..] && list.has_earlier == (earlier > 0),
        "/view differs from its stream. With hasEarlier {}, it gives {}",
        list.has_earlier,
        Value::from(list.nodes)
    );
    Ok(())
}
