//! Logs, traces and metrics.

mod exporter;
mod logs;
mod metrics;
mod request;
mod traces;
mod variables;

use opentelemetry_sdk::trace::SdkTracerProvider;
use tracing_subscriber::{layer::SubscriberExt, util::SubscriberInitExt};

pub use self::{
    metrics::{METRICS, Metrics, install_recorder},
    request::observe,
};
use crate::settings::Settings;

/// Sends the last spans when it is dropped.
#[must_use]
pub struct Telemetry(Option<SdkTracerProvider>);

/// Call it outside the async runtime: the exporter has a blocking client.
pub fn start(settings: &Settings) -> anyhow::Result<Telemetry> {
    // The real subscriber needs the provider, whose warnings would be lost before there is one.
    let logs_alone = tracing_subscriber::registry().with(logs::layer(settings)?);
    let provider = tracing::subscriber::with_default(logs_alone, traces::provider);
    let layers = tracing_subscriber::registry()
        .with(logs::layer(settings)?)
        .with(provider.as_ref().map(traces::layer));
    // A program that embeds the gateway may have its own subscriber, which then gets everything.
    let _ = layers.try_init();
    Ok(Telemetry(provider))
}

impl Drop for Telemetry {
    fn drop(&mut self) {
        if let Some(Err(error)) = self.0.as_ref().map(SdkTracerProvider::shutdown) {
            tracing::warn!(%error, "cannot send the last spans");
        }
    }
}
