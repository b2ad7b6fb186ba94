//! Spans, set by the standard `OTEL_*` variables.

use opentelemetry::{Key, KeyValue, trace::TracerProvider};
use opentelemetry_sdk::{
    Resource,
    trace::{BatchSpanProcessor, SdkTracerProvider},
};
use tracing::{Level, Subscriber};
use tracing_subscriber::{Layer, filter::filter_fn, registry::LookupSpan};

use super::{exporter, logs::is_ours, variables};

/// `None` if traces are off. Variables that cannot be used turn them off, and stop nothing else.
pub fn provider() -> Option<SdkTracerProvider> {
    let exporter = exporter::from_variables()
        .inspect_err(|error| tracing::warn!("traces are off: {error:#}"))
        .ok()??;
    let processor = BatchSpanProcessor::builder(exporter).with_batch_config(variables::batching());
    let provider = SdkTracerProvider::builder().with_span_processor(processor.build());
    Some(provider.with_resource(resource()).build())
}

/// Traces do not depend on the log level.
pub fn layer<S>(provider: &SdkTracerProvider) -> impl Layer<S> + use<S>
where
    S: Subscriber + for<'a> LookupSpan<'a>,
{
    let wanted = filter_fn(|metadata| is_ours(metadata) && *metadata.level() <= Level::INFO);
    tracing_opentelemetry::layer()
        .with_tracer(provider.tracer("foldgate"))
        .with_location(false)
        .with_threads(false)
        .with_filter(wanted.with_max_level_hint(Level::INFO))
}

fn resource() -> Resource {
    let version = KeyValue::new("service.version", env!("CARGO_PKG_VERSION"));
    let resource = Resource::builder().with_attribute(version);
    let name = Resource::builder().build().get(&Key::new("service.name"));
    let is_named = name.is_some_and(|name| !name.as_str().starts_with("unknown_service"));
    if is_named { resource } else { resource.with_service_name("foldgate") }.build()
}
