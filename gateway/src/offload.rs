//! Keeps long computations off the threads that carry tokens.

use std::ops::{Deref, DerefMut};

use tokio::task::{JoinError, JoinHandle, spawn_blocking};

/// Parsing or sending more bytes than this could hold up other sessions.
pub const LARGE: usize = 64 << 10;

/// Starts `work` on a thread for heavy work.
pub fn aside<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> JoinHandle<T> {
    spawn_blocking(|| {
        give_way();
        work()
    })
}

/// Where threads outnumber cores, one that carries tokens should not wait for a turn behind this one.
fn give_way() {
    // Elsewhere this would slow the whole process, and not one thread.
    #[cfg(target_os = "linux")]
    {
        const NICENESS: i32 = 10;
        thread_local!(static LOWERED: () = _ = rustix::process::nice(NICENESS));
        LOWERED.with(|()| {});
    }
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

/// A value that may take long to free. However it comes to be dropped, that is done aside.
pub struct Bulky<T: Send + 'static>(Option<Box<T>>);

const HELD: &str = "the value is only taken when its wrapper goes";

impl<T: Send> Bulky<T> {
    pub fn new(value: T) -> Self {
        Self(Some(Box::new(value)))
    }

    pub fn into_inner(mut self) -> T {
        *self.0.take().expect(HELD)
    }
}

impl<T: Send> Deref for Bulky<T> {
    type Target = T;

    fn deref(&self) -> &T {
        self.0.as_ref().expect(HELD)
    }
}

impl<T: Send> DerefMut for Bulky<T> {
    fn deref_mut(&mut self) -> &mut T {
        self.0.as_mut().expect(HELD)
    }
}

impl<T: Send> Drop for Bulky<T> {
    fn drop(&mut self) {
        if let Some(value) = self.0.take() {
            aside(|| drop(value));
        }
    }
}
