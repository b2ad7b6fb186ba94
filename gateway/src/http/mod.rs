//! The routes, and the server under them.

mod events;
mod guard;
mod health;
mod problem;
mod request;
mod server;
mod sse;
mod stall;
mod stream;
mod view;
mod viewer;

use std::sync::Arc;

use axum::{
    Router,
    http::StatusCode,
    middleware::from_fn_with_state,
    routing::{get, post},
};
use metrics_exporter_prometheus::PrometheusHandle;
pub use server::Server;

use self::problem::Problem;
use crate::hub::Hub;

pub fn router(hub: &Arc<Hub>, metrics: PrometheusHandle) -> Router {
    let api = Router::new()
        .route("/v1/sessions", get(view::sessions))
        .route("/v1/sessions/{id}/stream", get(stream::stream))
        .route("/v1/sessions/{id}/view", get(view::view))
        .route("/v1/sessions/{id}/nodes/{key}", get(view::node))
        .route("/v1/sessions/{id}/events", post(events::append))
        .route_layer(from_fn_with_state(hub.clone(), guard::authorize));
    let pages = if hub.settings.viewer { viewer::routes() } else { Router::new() };
    api.merge(pages)
        .route("/healthz", get(health::alive))
        .route("/readyz", get(health::ready))
        .route("/metrics", get(async move || metrics.render()))
        .fallback(async || Problem::new(StatusCode::NOT_FOUND, "there is no such route"))
        .method_not_allowed_fallback(async || {
            Problem::new(StatusCode::METHOD_NOT_ALLOWED, "this route does not take that method")
        })
        .layer(from_fn_with_state(hub.clone(), guard::check_host))
        .with_state(hub.clone())
}
