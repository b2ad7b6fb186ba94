//! Outlasts an outage. Every event has a number, so one that arrives twice does no harm.

use std::time::{Duration, Instant};

use indicatif::ProgressBar;

use crate::stderr::say;

const FIRST_PAUSE: Duration = Duration::from_millis(50);
const LONGEST_PAUSE: Duration = Duration::from_secs(1);

pub enum Failure {
    Passing(anyhow::Error),
    Lasting(anyhow::Error),
}

pub async fn retry<T>(
    patience: Duration,
    progress: &ProgressBar,
    attempt: impl AsyncFn() -> Result<T, Failure>,
) -> anyhow::Result<T> {
    let (mut failing_since, mut pause) = (None::<Instant>, FIRST_PAUSE);
    loop {
        let error = match attempt().await {
            Ok(value) => return Ok(value),
            Err(Failure::Lasting(error)) => return Err(error),
            Err(Failure::Passing(error)) => error,
        };
        match failing_since {
            Some(since) if since.elapsed() >= patience => return Err(error),
            Some(_) => {}
            None => {
                say(progress, format_args!("warning: {error:#}; trying again"));
                failing_since = Some(Instant::now());
            }
        }
        tokio::time::sleep(pause).await;
        pause = LONGEST_PAUSE.min(pause * 2);
    }
}
