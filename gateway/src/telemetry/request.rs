//! A span, a count and a log line for each request.

use axum::{
    extract::{MatchedPath, Request},
    middleware::Next,
    response::Response,
};
use opentelemetry::{propagation::TextMapPropagator, trace::Status};
use opentelemetry_http::HeaderExtractor;
use opentelemetry_sdk::propagation::TraceContextPropagator;
use tracing::Instrument;
use tracing_opentelemetry::OpenTelemetrySpanExt;

use super::METRICS;

/// The span ends with the response's head, so an open stream holds none. It leaves out the query,
/// where a token may be.
pub async fn observe(route: MatchedPath, request: Request, next: Next) -> Response {
    let (method, route) = (request.method().as_str(), route.as_str());
    let span = tracing::info_span!(
        "request",
        otel.name = format!("{method} {route}"),
        otel.kind = "server",
        url.path = request.uri().path(),
    );
    // This fails only when traces are off.
    let _ =
        span.set_parent(TraceContextPropagator::new().extract(&HeaderExtractor(request.headers())));
    span.set_attribute("http.request.method", method.to_owned());
    span.set_attribute("http.route", route.to_owned());
    let response = next.run(request).instrument(span.clone()).await;
    let status = response.status();
    span.set_attribute("http.response.status_code", i64::from(status.as_u16()));
    if status.is_server_error() {
        span.set_status(Status::error(status.to_string()));
    }
    span.in_scope(|| tracing::debug!(status = status.as_u16(), "answered"));
    METRICS.responses.count(status.as_u16().to_string());
    response
}
