//! What the standard's `OTEL_*` variables ask for, where the library reads them wrongly or not at all.

use std::time::Duration;

use anyhow::{Context, bail, ensure};
use opentelemetry_otlp::{OTEL_EXPORTER_OTLP_TIMEOUT_DEFAULT, Protocol};
use opentelemetry_sdk::trace::{
    BatchConfig, BatchConfigBuilder, OTEL_BSP_MAX_EXPORT_BATCH_SIZE,
    OTEL_BSP_MAX_EXPORT_BATCH_SIZE_DEFAULT, OTEL_BSP_MAX_QUEUE_SIZE,
    OTEL_BSP_MAX_QUEUE_SIZE_DEFAULT,
};
use reqwest::{Certificate, Identity};
use url::Url;

/// Room for the whole queue is taken at the start, and the process aborts if there is none.
const LONGEST_QUEUE: usize = 1 << 20;

/// `None` unless one is set and traces are on.
pub fn endpoint() -> anyhow::Result<Option<Url>> {
    let is = |name, value| variable(name).is_some_and(|set| set.eq_ignore_ascii_case(value));
    let is_off = is("OTEL_SDK_DISABLED", "true") || is("OTEL_TRACES_EXPORTER", "none");
    let Some((name, endpoint)) = option("ENDPOINT").filter(|_| !is_off) else { return Ok(None) };
    // The exporter accepts nearly anything here, and then fails at every export.
    let url = Url::parse(&endpoint).ok().filter(|url| ["http", "https"].contains(&url.scheme()));
    url.map(Some).context(format!("{name} must be a URL such as http://collector:4318"))
}

/// The standard asks that a value which is not supported be warned of, and ignored.
pub fn protocol() -> Protocol {
    for (name, value) in options("PROTOCOL") {
        match value.to_ascii_lowercase().as_str() {
            "http/protobuf" => return Protocol::HttpBinary,
            "http/json" => return Protocol::HttpJson,
            "grpc" => return Protocol::Grpc,
            _ => tracing::warn!(
                "ignoring {name}={value:?}: it must be http/protobuf, http/json or grpc"
            ),
        }
    }
    Protocol::HttpBinary
}

pub fn timeout() -> Duration {
    let parse = |(name, value): (String, String)| {
        let millis = value.parse::<u32>();
        millis.inspect_err(|_| tracing::warn!("ignoring {name}: it must be in milliseconds")).ok()
    };
    match options("TIMEOUT").find_map(parse) {
        None => OTEL_EXPORTER_OTLP_TIMEOUT_DEFAULT,
        // By the standard, this means no limit.
        Some(0) => Duration::from_millis(u32::MAX.into()),
        Some(millis) => Duration::from_millis(millis.into()),
    }
}

/// The library cuts a batch down to the queue that it has read, so both sizes are set again.
pub fn batching() -> BatchConfig {
    let queue = span_count(OTEL_BSP_MAX_QUEUE_SIZE, OTEL_BSP_MAX_QUEUE_SIZE_DEFAULT);
    let batch = span_count(OTEL_BSP_MAX_EXPORT_BATCH_SIZE, OTEL_BSP_MAX_EXPORT_BATCH_SIZE_DEFAULT);
    let batching = BatchConfigBuilder::default();
    batching.with_max_queue_size(queue).with_max_export_batch_size(batch).build()
}

fn span_count(name: &str, default: usize) -> usize {
    let Some(value) = variable(name) else { return default };
    value.parse().ok().filter(|size| (1..=LONGEST_QUEUE).contains(size)).unwrap_or_else(|| {
        tracing::warn!("ignoring {name}: it must be from 1 to {LONGEST_QUEUE}");
        default
    })
}

/// The authorities to trust in place of the system's, as PEM.
pub fn authorities() -> anyhow::Result<Option<Vec<u8>>> {
    let Some((name, pem)) = file("CERTIFICATE")? else { return Ok(None) };
    let has_any = Certificate::from_pem_bundle(&pem).is_ok_and(|all| !all.is_empty());
    ensure!(has_any, "{name} names no PEM certificate");
    Ok(Some(pem))
}

/// The certificate to show the collector and its key, as one PEM text.
pub fn identity() -> anyhow::Result<Option<Vec<u8>>> {
    match (file("CLIENT_CERTIFICATE")?, file("CLIENT_KEY")?) {
        (Some((name, certificate)), Some((key_name, key))) => {
            let pem = [certificate, key].join(&b'\n');
            let is_whole = Identity::from_pem(&pem).is_ok();
            ensure!(is_whole, "{name} and {key_name} name no PEM certificate and key");
            Ok(Some(pem))
        }
        (None, None) => Ok(None),
        _ => bail!(
            "OTEL_EXPORTER_OTLP_CLIENT_CERTIFICATE and OTEL_EXPORTER_OTLP_CLIENT_KEY need each other"
        ),
    }
}

/// The name of the variable that sets this option, and the content of its file.
fn file(suffix: &str) -> anyhow::Result<Option<(String, Vec<u8>)>> {
    let Some((name, path)) = option(suffix) else { return Ok(None) };
    // The path is left out, in case it is a key that was pasted in its place.
    let content =
        std::fs::read(path).with_context(|| format!("cannot read the file that {name} names"))?;
    Ok(Some((name, content)))
}

fn option(suffix: &str) -> Option<(String, String)> {
    options(suffix).next()
}

/// The names and values that are set: for traces, and then for all signals.
fn options(suffix: &str) -> impl Iterator<Item = (String, String)> {
    ["TRACES_", ""].into_iter().filter_map(move |signal| {
        let name = format!("OTEL_EXPORTER_OTLP_{signal}{suffix}");
        variable(&name).map(|value| (name, value))
    })
}

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}
