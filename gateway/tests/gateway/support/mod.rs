//! What the tests share.

mod client;
pub mod events;
mod gateway;
pub mod index;
mod process;
mod proxy;
mod redis;
pub mod saved;
pub mod tokens;
pub mod topologies;
mod watches;
mod web_server;

use std::time::Duration;

pub use self::{
    client::{Frame, Stream, View, parse_frames},
    gateway::{Gateway, foldgate, http},
    process::{Process, free_port},
    proxy::Proxy,
    redis::Redis,
    watches::Watches,
    web_server::WebServer,
};

/// How long anything may take before a test fails. It is no measure of speed.
pub const PATIENCE: Duration = Duration::from_secs(60);

/// Waits until `check` gives something.
pub async fn eventually<T>(what: &str, mut check: impl AsyncFnMut() -> Option<T>) -> T {
    let deadline = tokio::time::Instant::now() + PATIENCE;
    loop {
        if let Some(found) = check().await {
            return found;
        }
        assert!(tokio::time::Instant::now() < deadline, "gave up waiting for {what}");
        pause(20).await;
    }
}

pub async fn pause(millis: u64) {
    tokio::time::sleep(Duration::from_millis(millis)).await;
}
