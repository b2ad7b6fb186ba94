//! Keeps long computations off the threads that carry tokens.

use std::{
    ops::{Deref, DerefMut},
    sync::LazyLock,
};

use tokio::{
    runtime::{Builder, Handle, Runtime},
    task::JoinHandle,
};

/// Parsing or sending more bytes than this could hold up other sessions.
pub const LARGE: usize = 64 << 10;

/// Only its pool of threads is used. The allocator keeps memory for each thread that has needed it, so
/// heavy work must not be spread over the many that wait for files.
static HEAVY: LazyLock<Runtime> = LazyLock::new(|| {
    let runtime = Builder::new_current_thread().on_thread_start(give_way).build();
    runtime.expect("a runtime with no I/O asks nothing of the system")
});

/// Starts `work` on a thread for heavy work.
pub fn spawn_background<T: Send + 'static>(
    work: impl FnOnce() -> T + Send + 'static,
) -> JoinHandle<T> {
    let caller = Handle::current();
    HEAVY.spawn_blocking(move || {
        let _within = caller.enter();
        work()
    })
}

/// Where threads outnumber cores, one that carries tokens should not wait for a turn behind this one.
fn give_way() {
    // Elsewhere this would slow the whole process, and not one thread.
    #[cfg(target_os = "linux")]
    {
        const NICENESS: i32 = 10;
        let _ = rustix::process::nice(NICENESS);
    }
}

pub async fn offload<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    // The pool is never shut down, so the work can only have panicked.
    spawn_background(work)
        .await
        .unwrap_or_else(|error| std::panic::resume_unwind(error.into_panic()))
}

pub async fn offload_if<T: Send + 'static>(
    is_heavy: bool,
    work: impl FnOnce() -> T + Send + 'static,
) -> T {
    if is_heavy { offload(work).await } else { work() }
}

/// A value that may take long to free. However it comes to be dropped, that is done aside.
pub struct DropInBackground<T: Send + 'static>(Option<Box<T>>);

const HELD: &str = "the value is only taken when its wrapper goes";

impl<T: Send> DropInBackground<T> {
    pub fn new(value: T) -> Self {
        Self(Some(Box::new(value)))
    }

    pub fn into_inner(mut self) -> T {
        *self.0.take().expect(HELD)
    }
}

impl<T: Send> Deref for DropInBackground<T> {
    type Target = T;

    fn deref(&self) -> &T {
        self.0.as_ref().expect(HELD)
    }
}

impl<T: Send> DerefMut for DropInBackground<T> {
    fn deref_mut(&mut self) -> &mut T {
        self.0.as_mut().expect(HELD)
    }
}

impl<T: Send> Drop for DropInBackground<T> {
    fn drop(&mut self) {
        if let Some(value) = self.0.take() {
            spawn_background(|| drop(value));
        }
    }
}
