//! Drops a response that its reader has stopped taking.
//!
//! A body that the connection has no room for is not polled, so it cannot time itself out. The
//! watchdog stands outside, around the task: a connection in HTTP/1, and one stream in HTTP/2.

use std::{
    io,
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicU64, Ordering::Relaxed},
    },
    time::Duration,
};

use axum::body::Body;

use crate::outlet::{PIECE, ResponseBody};

const CHECKS: u32 = 8;

tokio::task_local! {
    static PROGRESS: WriteProgress;
}

#[derive(Clone, Default)]
pub struct WriteProgress(Arc<Counters>);

#[derive(Default)]
struct Counters {
    /// Odd while bytes are on offer.
    steps: AtomicU64,
    stalled: AtomicBool,
}

impl WriteProgress {
    pub fn of_this_task() -> Self {
        PROGRESS.try_with(Self::clone).unwrap_or_default()
    }

    pub fn offer(&self) {
        self.0.steps.store(self.0.steps.load(Relaxed) | 1, Relaxed);
    }

    pub fn taken(&self) {
        self.0.steps.store(self.0.steps.load(Relaxed) + 1, Relaxed);
    }

    pub fn stall(&self) {
        self.0.stalled.store(true, Relaxed);
    }

    pub fn has_stalled(&self) -> bool {
        self.0.stalled.load(Relaxed)
    }

    async fn until_stalled(&self, timeout: Duration) {
        let (mut seen, mut stuck) = (0, 0);
        while stuck < CHECKS {
            tokio::time::sleep(timeout / CHECKS).await;
            let steps = self.0.steps.load(Relaxed);
            stuck = if steps % 2 == 1 && steps == seen { stuck + 1 } else { 0 };
            seen = steps;
        }
        self.stall();
    }
}

/// A body that the watchdog can see being taken.
pub fn in_pieces(body: ResponseBody) -> Body {
    if (1..=PIECE).contains(&body.length)
        && let Some(whole) = body.next_piece()
    {
        return whole.into();
    }
    Body::from_stream(async_stream::stream! {
        let progress = WriteProgress::of_this_task();
        loop {
            let Some(piece) = body.next_piece() else {
                yield Err(io::Error::other("its memory was needed for other users"));
                return;
            };
            if piece.is_empty() {
                return;
            }
            progress.offer();
            yield Ok(piece);
            progress.taken();
            // A fast reader would keep the thread to itself.
            tokio::task::yield_now().await;
        }
    })
}

/// Spawns tasks under a watchdog with this timeout.
#[derive(Clone, Copy)]
pub struct Watchdog(pub Duration);

impl<F: Future + Send + 'static> hyper::rt::Executor<F> for Watchdog {
    fn execute(&self, task: F) {
        let (progress, timeout) = (WriteProgress::default(), self.0);
        let task = Box::pin(PROGRESS.scope(progress.clone(), task));
        tokio::spawn(async move {
            tokio::select! {
                biased;
                _ = task => {}
                () = progress.until_stalled(timeout) => {}
            }
        });
    }
}
