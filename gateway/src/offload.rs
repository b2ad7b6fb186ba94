//! Keeps long computations off the threads that carry tokens.

use tokio::task::{JoinError, spawn_blocking};

/// Parsing or sending more bytes than this could hold up other sessions.
pub const LARGE: usize = 64 << 10;

pub async fn offload<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    match spawn_blocking(work).await.map_err(JoinError::try_into_panic) {
        Ok(value) => value,
        Err(Ok(panic)) => std::panic::resume_unwind(panic),
        // The runtime is shutting down, and will drop this task too.
        Err(Err(_)) => std::future::pending().await,
    }
}

/// For `work` that goes through `bytes` of input.
pub async fn offload_if_large<T: Send + 'static>(
    bytes: usize,
    work: impl FnOnce() -> T + Send + 'static,
) -> T {
    if bytes > LARGE { offload(work).await } else { work() }
}
