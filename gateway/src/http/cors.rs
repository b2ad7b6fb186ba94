//! Lets pages on the listed origins use the routes.

use std::time::Duration;

use axum::http::{HeaderName, Method, header};
use tower_http::cors::{AllowHeaders, AllowOrigin, CorsLayer};

use crate::settings::Origins;

pub fn layer(origins: Origins) -> CorsLayer {
    CorsLayer::new()
        .allow_origin(AllowOrigin::predicate(move |origin, _| origins.contains(origin.as_bytes())))
        .allow_methods([Method::GET, Method::POST, Method::DELETE])
        // A listed origin is trusted, and its tracing library adds headers of its own.
        .allow_headers(AllowHeaders::mirror_request())
        .allow_credentials(true)
        .expose_headers([
            header::RETRY_AFTER,
            header::ETAG,
            header::ACCEPT_RANGES,
            header::CONTENT_RANGE,
            header::CONTENT_DISPOSITION,
            HeaderName::from_static("foldgate-next"),
        ])
        .max_age(Duration::from_secs(2 * 60 * 60))
}
