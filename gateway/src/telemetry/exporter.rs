//! Sends spans to a collector by OTLP, over HTTP or gRPC.

use std::{future::pending, thread};

use anyhow::Context;
use opentelemetry_otlp::{
    Protocol, SpanExporter, WithExportConfig, WithHttpConfig, WithTonicConfig,
    tonic_types::transport as grpc,
};
use reqwest::{Certificate, Identity, blocking::Client};
use url::Url;

use super::variables;

/// `None` unless an endpoint is set and traces are on.
pub fn from_variables() -> anyhow::Result<Option<SpanExporter>> {
    let Some(endpoint) = variables::endpoint()? else { return Ok(None) };
    match variables::protocol() {
        Protocol::Grpc => over_grpc(&endpoint),
        protocol => over_http(protocol),
    }
    .map(Some)
}

fn over_http(protocol: Protocol) -> anyhow::Result<SpanExporter> {
    let timeout = variables::timeout();
    let mut client = Client::builder().timeout(timeout);
    if let Some(pem) = variables::authorities()? {
        client = client.tls_certs_only(Certificate::from_pem_bundle(&pem)?);
    }
    if let Some(pem) = variables::identity()? {
        client = client.identity(Identity::from_pem(&pem)?);
    }
    let client = client.build().context("cannot set up TLS for the collector")?;
    let exporter = SpanExporter::builder().with_http().with_protocol(protocol);
    Ok(exporter.with_timeout(timeout).with_http_client(client).build()?)
}

fn over_grpc(endpoint: &Url) -> anyhow::Result<SpanExporter> {
    let mut exporter = SpanExporter::builder().with_tonic().with_timeout(variables::timeout());
    if endpoint.scheme() == "https" {
        exporter = exporter.with_tls_config(grpc_tls()?);
    }
    // The connection has a runtime to itself, since the last spans go after the gateway's has ended.
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let exporter = runtime.block_on(async { exporter.build() })?;
    thread::Builder::new().name("otlp".into()).spawn(move || runtime.block_on(pending::<()>()))?;
    Ok(exporter)
}

fn grpc_tls() -> anyhow::Result<grpc::ClientTlsConfig> {
    let tls = match variables::authorities()? {
        Some(pem) => grpc::ClientTlsConfig::new().ca_certificate(grpc::Certificate::from_pem(pem)),
        None => grpc::ClientTlsConfig::new().with_native_roots(),
    };
    Ok(match variables::identity()? {
        Some(pem) => tls.identity(grpc::Identity::from_pem(&pem, &pem)),
        None => tls,
    })
}
