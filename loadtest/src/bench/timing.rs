//! Elapsed times, for the rows that measure those.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use redis::aio::MultiplexedConnection;
use serde_json::Value;
use tokio::time::{interval, timeout};

use crate::{
    client::{Client, Stream, View},
    servers::{STREAM_KEY, stream_key},
};

const PATIENCE: Duration = Duration::from_secs(60);
const BETWEEN_CHANGES: Duration = Duration::from_millis(50);

/// Opens a stream on a new connection. Gives the time to its first frame, and what that shows.
pub async fn time_to_snapshot(url: &str) -> Result<(Duration, View, Stream)> {
    let (client, start) = (Client::new(None)?, Instant::now());
    let first_frame = async {
        let mut stream = client.open(url, None).await?;
        anyhow::Ok((stream.next().await?, stream))
    };
    let (frame, stream) = timeout(PATIENCE, first_frame).await.context("no snapshot came")??;
    let (time, mut view) = (start.elapsed(), View::default());
    view.apply(frame)?;
    Ok((time, view, stream))
}

/// Logs `event` in one session after another, and gives the longest that the list took to show one.
pub async fn longest_delay(
    redis: &mut MultiplexedConnection,
    mut list: Stream,
    mut sessions: Vec<String>,
    event: &Value,
) -> Result<Duration> {
    let (mut view, mut ticks) = (View::default(), interval(BETWEEN_CHANGES));
    let (mut unshown, mut longest) = (Vec::<(String, Instant)>::new(), Duration::ZERO);
    while !(sessions.is_empty() && unshown.is_empty()) {
        tokio::select! {
            frame = list.next() => {
                view.apply(frame?)?;
                let nodes = view.nodes();
                let shown = unshown.extract_if(.., |(id, _)| nodes.iter().any(|it| it["id"] == *id));
                longest = shown.map(|(_, since)| since.elapsed()).fold(longest, Duration::max);
            }
            _ = ticks.tick() => {
                ensure!(unshown.iter().all(|(_, since)| since.elapsed() < PATIENCE), "a change never showed");
                if let Some(session) = sessions.pop() {
                    let key = stream_key(STREAM_KEY, &session);
                    unshown.push((session, Instant::now()));
                    let mut add = redis::cmd("XADD");
                    add.arg((key, "*", "event", event.to_string()));
                    add.exec_async(redis).await.context("cannot append")?;
                }
            }
        }
    }
    Ok(longest)
}

pub fn median_ms(mut times: Vec<Duration>) -> f64 {
    times.sort();
    times[times.len() / 2].as_secs_f64() * 1000.0
}
