//! Spans over OTLP, set by the standard `OTEL_*` variables.

use anyhow::{Context, bail, ensure};
use opentelemetry::{Key, KeyValue, trace::TracerProvider};
use opentelemetry_otlp::{Protocol, SpanExporter, WithExportConfig};
use opentelemetry_sdk::{Resource, trace::SdkTracerProvider};
use tracing::{Level, Subscriber};
use tracing_subscriber::{Layer, filter::filter_fn, registry::LookupSpan};
use url::Url;

use super::is_ours;

/// `None` unless an endpoint is set.
pub fn provider() -> anyhow::Result<Option<SdkTracerProvider>> {
    let is = |name, value| variable(name).is_some_and(|set| set.eq_ignore_ascii_case(value));
    let is_off = is("OTEL_SDK_DISABLED", "true") || is("OTEL_TRACES_EXPORTER", "none");
    let Some(endpoint) = otlp_variable("ENDPOINT").filter(|_| !is_off) else { return Ok(None) };
    // The exporter accepts nearly anything here, and then fails at every export.
    ensure!(
        Url::parse(&endpoint).is_ok_and(|url| ["http", "https"].contains(&url.scheme())),
        "OTEL_EXPORTER_OTLP_ENDPOINT must be a URL such as http://collector:4318"
    );
    let protocol = match otlp_variable("PROTOCOL").as_deref() {
        None | Some("http/protobuf") => Protocol::HttpBinary,
        Some("http/json") => Protocol::HttpJson,
        Some(other) => {
            bail!("OTEL_EXPORTER_OTLP_PROTOCOL must be http/protobuf or http/json, not {other:?}")
        }
    };
    let exporter = SpanExporter::builder().with_http().with_protocol(protocol).build();
    let exporter = exporter.context("cannot use the OTEL_EXPORTER_OTLP_* variables")?;
    let provider = SdkTracerProvider::builder().with_batch_exporter(exporter);
    Ok(Some(provider.with_resource(resource()).build()))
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

fn otlp_variable(name: &str) -> Option<String> {
    variable(&format!("OTEL_EXPORTER_OTLP_TRACES_{name}"))
        .or_else(|| variable(&format!("OTEL_EXPORTER_OTLP_{name}")))
}

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}
