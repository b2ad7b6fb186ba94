//! `POST /v1/stream`: many watches on one connection.

use std::{collections::HashSet, sync::Arc};

use axum::{body::Body, extract::State, response::Response};
use serde::Deserialize;
use serde_json::{Map, Value};
use tokio::sync::Semaphore;

use super::{
    body::receive, open_stream::OpenStream, problem::Problem, request::Caller, services::Services,
    stream::ClientConnection, watch::Watch,
};
use crate::{outlet::Tag, refusal::Refusal};

const MOST_WATCHES: usize = 200;
const LARGEST_BODY_KIB: usize = 256;
/// To read this much of a request is about as much work as to open a watch.
const BYTES_FOR_A_TURN: usize = 512;

#[derive(Deserialize)]
struct WatchesBody {
    watch: Vec<Map<String, Value>>,
}

/// A fault that can be laid at one tag ends that watch, and any other fails the request.
pub async fn stream(
    State(services): State<Services>,
    connection: ClientConnection,
    caller: Caller,
    body: Body,
) -> Result<Response, Problem> {
    let (hub, limit) = (&services.hub, || format!("{LARGEST_BODY_KIB} KiB"));
    let (body, _memory) =
        receive(body, LARGEST_BODY_KIB << 10, limit, hub, caller.grant.user).await?;
    // With this, a burst of one user's requests waits in their own queue, and not in the thread's.
    let _turn =
        hub.resources.openings.take(caller.grant.user, 1 + body.len() / BYTES_FOR_A_TURN).await;
    tokio::task::yield_now().await;
    let watches = parse(&body)?;
    let (tags, retries) = (tags(&watches)?, Arc::new(Semaphore::new(1)));
    let open_all = async |stream: &mut OpenStream| {
        if hub.is_draining() {
            return Err(Refusal::Draining);
        }
        let mut allowed = Vec::new();
        for (index, members) in watches.iter().enumerate() {
            let outlet = stream.outlet(index);
            match Watch::from_json(members, &caller.grant, &services) {
                Ok(watch) => allowed.push((outlet, watch)),
                Err(problem) => outlet.end(&problem.into_end()),
            }
        }
        let hub = hub.clone();
        stream.open_in_turn(allowed.into_iter().map(move |(outlet, watch)| {
            (outlet.clone(), watch.open_among_others(hub.clone(), outlet, retries.clone()))
        }));
        Ok(())
    };
    connection.respond(hub, &caller, tags, open_all).await
}

fn parse(body: &[u8]) -> Result<Vec<Map<String, Value>>, Problem> {
    match serde_json::from_slice(body) {
        Ok(WatchesBody { watch }) => Ok(watch),
        Err(error) => {
            Err(Problem::bad_request(format!(r#"the body must be {{"watch":[{{…}}]}}: {error}"#)))
        }
    }
}

fn tags(watches: &[Map<String, Value>]) -> Result<Vec<Option<Tag>>, Problem> {
    if !(1..=MOST_WATCHES).contains(&watches.len()) {
        return Err(Problem::bad_request(format!("`watch` must have 1 to {MOST_WATCHES} items")));
    }
    let mut seen = HashSet::new();
    let tags = watches.iter().enumerate().map(|(index, members)| {
        let text = members.get("tag").and_then(Value::as_str).filter(|text| seen.insert(*text));
        text.and_then(Tag::new).map(Some).ok_or_else(|| {
            Problem::bad_request(format!(
                "watch {index} needs a `tag` that no other has: one line of at most {} bytes",
                Tag::LONGEST
            ))
        })
    });
    tags.collect()
}
