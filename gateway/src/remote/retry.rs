//! Outlasts an outage. Every event that is sent has a number, so one that arrives twice does no harm.

use std::time::{Duration, Instant};

use backon::{ExponentialBuilder, Retryable};
use indicatif::ProgressBar;

use crate::stderr::say;

/// Short, because a server that never answered is likely a mistyped one.
pub const FIRST_PATIENCE: Duration = Duration::from_secs(2);
pub const PATIENCE: Duration = Duration::from_secs(60);
const FIRST_PAUSE: Duration = Duration::from_millis(50);
const LONGEST_PAUSE: Duration = Duration::from_secs(1);

pub enum Failure {
    Passing(anyhow::Error),
    Lasting(anyhow::Error),
}

pub async fn retry<T, F: Future<Output = Result<T, Failure>>>(
    patience: Duration,
    progress: &ProgressBar,
    attempt: impl FnMut() -> F,
) -> anyhow::Result<T> {
    let pauses =
        ExponentialBuilder::new().with_min_delay(FIRST_PAUSE).with_max_delay(LONGEST_PAUSE);
    let mut failing_since = None;
    let is_worth_another_try = |failure: &Failure| {
        let Failure::Passing(error) = failure else { return false };
        let since = failing_since.get_or_insert_with(|| {
            say(progress, format_args!("warning: {error:#}; trying again"));
            Instant::now()
        });
        since.elapsed() < patience
    };
    let outcome = attempt.retry(pauses.without_max_times()).when(is_worth_another_try).await;
    outcome.map_err(|(Failure::Passing(error) | Failure::Lasting(error))| error)
}
