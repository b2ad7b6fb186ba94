//! Keeps long computations off the threads that carry tokens.

use tokio::task::{JoinError, JoinHandle, spawn_blocking};

/// Parsing or sending more bytes than this could hold up other sessions.
pub const LARGE: usize = 64 << 10;

/// Starts `work` on a thread for heavy work.
pub fn aside<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> JoinHandle<T> {
    spawn_blocking(work)
}

pub async fn offload<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    match aside(work).await.map_err(JoinError::try_into_panic) {
        Ok(value) => value,
        Err(Ok(panic)) => std::panic::resume_unwind(panic),
        // The runtime is shutting down, and will drop this task too.
        Err(Err(_)) => std::future::pending().await,
    }
}

pub async fn offload_if<T: Send + 'static>(
    is_heavy: bool,
    work: impl FnOnce() -> T + Send + 'static,
) -> T {
    if is_heavy { offload(work).await } else { work() }
}
