//! The summaries against fresh folds, and every list against the summaries.
//!
//! It takes two steps because a fold cannot give the order. Where an entry's id is no time, the
//! indexer chooses the session's `updatedAt`.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, bail, ensure};
use serde_json::Value;

use super::{fresh::Session, nodes::at_rest};
use crate::{
    chaos::{
        filter::Filter,
        fleet::STALL_AFTER,
        sightings::{Sighting, Sightings},
        viewer::Viewer,
        watch::{Subject, Watch},
        world::World,
    },
    client::List,
    summary,
};

/// Those of the lists that nobody holds, in turn.
const WINDOWS: [Option<usize>; 2] = [None, Some(2)];

/// A list to judge. It is held live, or only asked for.
struct Case<'a> {
    filter: Filter,
    window: Option<usize>,
    held: Option<(&'a Viewer, Arc<Watch>)>,
}

pub async fn wrong_lists(
    world: &World<'_>,
    sessions: &[Session],
    deadline: Instant,
    seen: &mut Sightings,
) -> Vec<String> {
    let gateways = world.fleet.urls();
    let held = world.watches().filter_map(|(viewer, watch)| {
        let Subject::List(filter) = &watch.subject else { return None };
        let (filter, window) = (filter.clone(), watch.state.lock().window);
        Some(Case { filter, window, held: Some((viewer, watch)) })
    });
    let asked = Filter::each_alone().zip(WINDOWS.into_iter().cycle());
    let asked = asked.map(|(filter, window)| Case { filter, window, held: None });
    let mut pending: Vec<_> = held.chain(asked).zip(gateways.iter().cycle()).collect();
    let mut wrong = Vec::new();
    loop {
        let is_last_look = Instant::now() >= deadline;
        // Again at each look, since a session that is at rest comes to be stalled.
        match right_summaries(world, &gateways, sessions).await {
            Err(cause) if is_last_look => return vec![format!("The summaries: {cause:#}")],
            Err(_) => {}
            Ok(summaries) => {
                for (case, gateway) in std::mem::take(&mut pending) {
                    let verdict = case.judge(world, gateway, &summaries).await;
                    let earlier = case.held.as_ref().and_then(|it| it.1.state.lock().wrong.clone());
                    match (earlier, verdict) {
                        (Some(cause), _) => wrong.push(case.describe(&cause)),
                        (None, Err(cause)) if is_last_look => {
                            wrong.push(case.describe(&format!("at rest, {cause:#}")));
                        }
                        (None, Err(_)) => pending.push((case, gateway)),
                        (None, Ok(())) => case.count(&summaries, seen),
                    }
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

impl Case<'_> {
    /// Judges what the watch holds, and then a single request with the same parameters.
    async fn judge(&self, world: &World<'_>, gateway: &str, summaries: &[Value]) -> Result<()> {
        let Self { filter, window, held } = self;
        let expected = Vec::from_iter(summaries.iter().filter(|it| filter.admits(it)).cloned());
        if let Some((_, watch)) = held {
            at_rest(&watch.state.lock(), &expected)?;
        }

        let list = List::fetch(&world.client, gateway, &filter.query(*window)).await?;
        let earlier = expected.len().saturating_sub(window.unwrap_or(usize::MAX));
        ensure!(!list.incomplete, "/view says that it is incomplete");
        ensure!(
            list.nodes == expected[earlier..] && list.has_earlier == (earlier > 0),
            "/view differs from fresh folds.\n  holds {}, with hasEarlier {}\n  owed  {}",
            Value::from(list.nodes),
            list.has_earlier,
            Value::from(&expected[earlier..])
        );
        Ok(())
    }

    fn describe(&self, cause: &str) -> String {
        let whose = self.held.as_ref().map_or("request", |(viewer, _)| viewer.kind());
        format!("A {whose} of the list {}: {cause}", self.filter.query(self.window))
    }

    /// A filter counts only if it kept some of its owner's sessions, and left out others.
    fn count(&self, summaries: &[Value], seen: &mut Sightings) {
        let Self { filter, held, .. } = self;
        let rows = |filter: &Filter| summaries.iter().filter(|it| filter.admits(it)).count();
        if (1..rows(&Filter { prefix: filter.prefix, ..Filter::default() })).contains(&rows(filter))
        {
            seen.add(Sighting::FilteredList, 1);
            seen.add(Sighting::FilteredLive, held.is_some().into());
            seen.add(Sighting::FilteredByLabel, (!filter.labels.is_empty()).into());
            seen.add(Sighting::FilteredBySearch, (!filter.search.is_empty()).into());
            seen.add(Sighting::FilteredByStall, (filter.states == ["stalled"]).into());
        }
    }
}
