//! Sends spans to a collector over OTLP/HTTP, as the standard's variables say.

use std::time::Duration;

use anyhow::{Context, ensure};
use opentelemetry_otlp::{
    OTEL_EXPORTER_OTLP_TIMEOUT_DEFAULT, Protocol, SpanExporter, WithExportConfig, WithHttpConfig,
};
use reqwest::{Certificate, Identity, blocking::Client};
use url::Url;

/// `None` unless an endpoint is set and traces are on.
pub fn from_variables() -> anyhow::Result<Option<SpanExporter>> {
    let is = |name, value| variable(name).is_some_and(|set| set.eq_ignore_ascii_case(value));
    let is_off = is("OTEL_SDK_DISABLED", "true") || is("OTEL_TRACES_EXPORTER", "none");
    let Some((name, endpoint)) = option("ENDPOINT").filter(|_| !is_off) else { return Ok(None) };
    // The exporter accepts nearly anything here, and then fails at every export.
    ensure!(
        Url::parse(&endpoint).is_ok_and(|url| ["http", "https"].contains(&url.scheme())),
        "{name} must be a URL such as http://collector:4318"
    );
    let timeout = timeout();
    let exporter = SpanExporter::builder().with_http().with_protocol(protocol());
    Ok(Some(exporter.with_timeout(timeout).with_http_client(client(timeout)?).build()?))
}

/// The standard asks that a value which is not supported be warned of, and ignored.
fn protocol() -> Protocol {
    for (name, value) in options("PROTOCOL") {
        match value.to_ascii_lowercase().as_str() {
            "http/protobuf" => return Protocol::HttpBinary,
            "http/json" => return Protocol::HttpJson,
            _ => tracing::warn!(
                "ignoring {name}={value:?}: spans go as http/protobuf or http/json, so the endpoint \
                 must be the collector's HTTP port, which is usually 4318"
            ),
        }
    }
    Protocol::HttpBinary
}

/// The exporter's own client reads none of the variables for TLS.
fn client(timeout: Duration) -> anyhow::Result<Client> {
    let mut client = Client::builder().timeout(timeout);
    if let Some((name, pem)) = file("CERTIFICATE")? {
        let trusted = Certificate::from_pem_bundle(&pem).ok().filter(|all| !all.is_empty());
        client =
            client.tls_certs_only(trusted.context(format!("{name} names no PEM certificate"))?);
    }
    match (file("CLIENT_CERTIFICATE")?, file("CLIENT_KEY")?) {
        (Some((name, certificate)), Some((key_name, key))) => {
            let identity = Identity::from_pem(&[certificate, key].join(&b'\n')).ok();
            let problem = format!("{name} and {key_name} name no PEM certificate and key");
            client = client.identity(identity.context(problem)?);
        }
        (None, None) => {}
        _ => anyhow::bail!(
            "OTEL_EXPORTER_OTLP_CLIENT_CERTIFICATE and OTEL_EXPORTER_OTLP_CLIENT_KEY need each other"
        ),
    }
    client.build().context("cannot set up TLS for the collector")
}

fn timeout() -> Duration {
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
