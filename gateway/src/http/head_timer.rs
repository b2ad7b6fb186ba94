//! Times the wait for the next request on an HTTP/1 connection.
//!
//! hyper has one limit for the idle time before a request and the arrival of its head together. The
//! first must be long, for load balancers, and the second short. So hyper is given the long limit,
//! and this timer, which changes to the short one when the first bytes come.

use std::{
    pin::Pin,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    task::{Context, Poll},
    time::{Duration, Instant},
};

use hyper::rt::{Sleep, Timer};
use tokio::io::AsyncRead;
use tokio_util::io::InspectReader;

#[derive(Clone)]
pub struct HeadTimer {
    head_timeout: Duration,
    /// Bytes have come since hyper began to wait.
    has_bytes: Arc<AtomicBool>,
}

impl HeadTimer {
    pub fn new(head_timeout: Duration) -> Self {
        Self { head_timeout, has_bytes: Arc::default() }
    }

    pub fn watch<S: AsyncRead>(&self, socket: S) -> InspectReader<S, impl FnMut(&[u8]) + use<S>> {
        let has_bytes = self.has_bytes.clone();
        InspectReader::new(socket, move |_| has_bytes.store(true, Relaxed))
    }
}

impl Timer for HeadTimer {
    fn sleep(&self, duration: Duration) -> Pin<Box<dyn Sleep>> {
        self.sleep_until(Instant::now() + duration)
    }

    fn sleep_until(&self, deadline: Instant) -> Pin<Box<dyn Sleep>> {
        self.has_bytes.store(false, Relaxed);
        let sleep = Box::pin(tokio::time::sleep_until(deadline.into()));
        Box::pin(Wait { sleep, while_idle: Some(self.clone()) })
    }
}

/// hyper polls it after each read that leaves the head unfinished.
struct Wait {
    sleep: Pin<Box<tokio::time::Sleep>>,
    while_idle: Option<HeadTimer>,
}

impl Future for Wait {
    type Output = ();

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<()> {
        if let Some(timer) = self.while_idle.take_if(|timer| timer.has_bytes.load(Relaxed)) {
            self.sleep.as_mut().reset(tokio::time::Instant::now() + timer.head_timeout);
        }
        self.sleep.as_mut().poll(context)
    }
}

impl Sleep for Wait {}
