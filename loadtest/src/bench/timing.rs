//! Elapsed times, for the rows that measure those.

use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use tokio::time::timeout;

use crate::client::{Client, Stream, View};

const PATIENCE: Duration = Duration::from_secs(60);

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

pub fn median_ms(mut times: Vec<Duration>) -> f64 {
    times.sort();
    times[times.len() / 2].as_secs_f64() * 1000.0
}
