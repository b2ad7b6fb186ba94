//! Waits for a condition, for a limited time.

use std::time::Duration;

use anyhow::{Context, Result};
use tokio::time::{sleep, timeout};

const POLL: Duration = Duration::from_millis(25);

/// Asks until `is_done` says yes, or fails. If `patience` runs out first, the error is `complaint`.
pub async fn until(
    patience: Duration,
    complaint: &str,
    mut is_done: impl AsyncFnMut() -> Result<bool>,
) -> Result<()> {
    let done = async {
        while !is_done().await? {
            sleep(POLL).await;
        }
        Ok(())
    };
    timeout(patience, done).await.with_context(|| complaint.to_owned())?
}
