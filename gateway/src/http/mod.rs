//! The routes, and the server under them.

mod body;
mod copy;
mod cors;
mod encoding;
mod erase;
mod eraser;
mod events;
mod export;
mod file;
mod guard;
mod handover;
mod head_timer;
mod health;
mod history;
mod open_stream;
mod problem;
mod publisher;
mod purge;
mod request;
mod server;
mod services;
mod sessions;
mod stall;
mod stream;
mod view;
mod viewer;
mod watch;
mod watches;

use std::sync::Arc;

use axum::{
    Extension, Router,
    http::StatusCode,
    middleware::{from_fn, from_fn_with_state},
    routing::{delete, get, post},
};
use metrics_exporter_prometheus::PrometheusHandle;
pub use server::{Server, reachable};
pub use services::Services;

use self::{eraser::Eraser, problem::Problem};
use crate::{auth::Verifier, telemetry};

/// `metrics` is `None` if they have a listener of their own.
pub fn router(
    services: &Services,
    verifier: Option<Verifier>,
    metrics: Option<PrometheusHandle>,
) -> Router {
    let settings = &services.hub.settings;
    let eraser = Extension(Eraser::new(services.clone()));
    let mut beyond_viewing_one = Router::new()
        .route("/v1/sessions", delete(sessions::erase).route_layer(eraser))
        .route("/v1/sessions/{id}", delete(erase::erase))
        .route(guard::COPY, post(copy::copy))
        .route(guard::EVENTS, get(export::page))
        .route(guard::PURGE, post(purge::purge))
        .route(guard::HISTORY, get(history::history))
        .route(guard::WATCHES, post(watches::stream))
        .route("/v1/summaries/stream", get(stream::summaries))
        .route("/v1/summaries/view", get(view::summaries));
    if settings.is_behind_proxy() {
        beyond_viewing_one = beyond_viewing_one.route_layer(from_fn(guard::refuse_behind_proxy));
    }
    let api = beyond_viewing_one
        .route("/v1/sessions", get(sessions::list))
        .route("/v1/sessions/{id}/stream", get(stream::session))
        .route("/v1/sessions/{id}/view", get(view::view))
        .route("/v1/sessions/{id}/nodes/{key}", get(view::node))
        .route("/v1/sessions/{id}/files/{hash}", get(file::file))
        .route(guard::EVENTS, post(events::append))
        .route("/v1/sessions/{id}/digest", get(publisher::digest))
        .route("/v1/sessions/{id}/progress", get(publisher::progress))
        .route_layer(from_fn_with_state(verifier.map(Arc::new), guard::authorize))
        .route_layer(from_fn(telemetry::observe));
    let pages = if settings.viewer { viewer::routes() } else { Router::new() };
    let mut router = api
        .merge(pages)
        .merge(metrics.map(metrics_router).unwrap_or_default())
        .route("/healthz", get(health::alive))
        .route("/readyz", get(health::ready))
        .fallback(async || Problem::new(StatusCode::NOT_FOUND, "there is no such route"))
        .method_not_allowed_fallback(async || {
            Problem::new(StatusCode::METHOD_NOT_ALLOWED, "this route does not take that method")
        });
    if settings.is_loopback_only() {
        router = router.layer(from_fn(guard::check_host));
    }
    if !settings.cors_origins.is_empty() {
        router = router.layer(cors::layer(settings.cors_origins.clone()));
    }
    router.with_state(services.clone())
}

pub fn metrics_router<S: Clone + Send + Sync + 'static>(metrics: PrometheusHandle) -> Router<S> {
    Router::new().route("/metrics", get(async move || metrics.render()))
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use metrics_exporter_prometheus::PrometheusBuilder;
    use serde_json::Value;

    use super::*;
    use crate::{hub::Hub, log::MemoryLog, projection::Registry, settings::Settings};

    #[tokio::test]
    async fn the_openapi_document_has_exactly_the_routers_paths() {
        let settings = Arc::new(Settings { viewer: false, ..Settings::default() });
        let hub = Hub::start(Arc::new(MemoryLog::new(0)), settings, Registry::built_in());
        let metrics = PrometheusBuilder::new().build_recorder().handle();
        // A router lists its paths only in its debug form.
        let index = std::sync::Arc::new(crate::index::MemoryStore::default());
        let router =
            format!("{:?}", router(&Services { hub, lists: None, index }, None, Some(metrics)));
        let is_path = |text: &&str| text.starts_with('/') && *text != "/" && !text.contains("__");
        let served: BTreeSet<_> = router.split('"').filter(is_path).collect();
        let document: Value =
            serde_json::from_str(include_str!("../../../schema/openapi.json")).unwrap();
        let documented = document["paths"].as_object().unwrap().keys().map(String::as_str);
        assert_eq!(served, documented.collect());
    }
}
