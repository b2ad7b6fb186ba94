//! `foldgate demo`: the gateway, with a scripted agent that writes to its log.

mod agent;
mod neighbours;
mod story;

use anyhow::Context;

use self::{agent::Write, story::Story};
use super::serve::Started;
use crate::{
    clock,
    http::reachable,
    log::{Access, Head, NewEvent, Streams},
};

/// A demo that is left running must not fill a Redis.
const TELLINGS: usize = 20;

pub async fn run(Started { hub, address }: Started) -> anyhow::Result<()> {
    let log = hub.log.streams();
    let session = unused_session(log).await.context("the demo's agent cannot read the log")?;
    println!("Watch the demo at http://{}/?session={session}", reachable(address));
    for write in neighbours::history(&session) {
        perform(log, write).await?;
    }
    let mut story = Story::new(&session, hub.settings.gap_wait);
    for _ in 0..TELLINGS {
        for write in story.tell() {
            perform(log, write).await?;
        }
    }
    tracing::info!("the demo's agent has finished; the gateway keeps serving");
    Ok(())
}

/// An earlier demo's events would have the same numbers, and this one's would be dropped as repeats.
async fn unused_session(log: &dyn Streams) -> anyhow::Result<String> {
    let (mut session, mut number) = ("demo".to_owned(), 1);
    while log.head(&session.parse()?, Access::Bulk).await? != Head::default() {
        number += 1;
        session = format!("demo-{number}");
    }
    Ok(session)
}

async fn perform(
    log: &dyn Streams,
    Write { pause, session, seq, mut event }: Write,
) -> anyhow::Result<()> {
    tokio::time::sleep(pause).await;
    event["time"] = clock::unix_millis().into();
    let event = NewEvent {
        event: event.to_string().into_bytes(),
        number: Some(seq),
        ..NewEvent::default()
    };
    let appended = log.append(&session.parse()?, &[event]).await;
    appended.map(drop).context("the demo's agent cannot write to the log")
}
