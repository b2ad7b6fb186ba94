//! The built-in viewer's files.

use std::sync::{Arc, LazyLock};

use axum::{Router, http::header, routing::get};
use bytes::Bytes;

use super::encoding::Encoding;
use crate::outlet::gzip;

/// A log's text can load nothing from another host, run nothing, and be parsed as no HTML.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; \
                      img-src 'self' data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; \
                      require-trusted-types-for 'script'; trusted-types 'none'";

pub fn routes<S: Clone + Send + Sync + 'static>() -> Router<S> {
    let file = |media_type: &'static str, body: &'static str| {
        let headers = [
            (header::CONTENT_TYPE, media_type),
            (header::CONTENT_SECURITY_POLICY, POLICY),
            (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
            (header::REFERRER_POLICY, "no-referrer"),
            (header::X_DNS_PREFETCH_CONTROL, "off"),
            (header::CACHE_CONTROL, "no-cache"),
        ];
        let compressed = Arc::new(LazyLock::new(|| Bytes::from(gzip(body.as_bytes()))));
        get(async move |encoding: Encoding| {
            let body =
                if encoding == Encoding::Gzip { Bytes::clone(&compressed) } else { body.into() };
            (headers, encoding.headers(), body)
        })
    };
    Router::new()
        .route("/", file("text/html; charset=utf-8", include_str!("../../viewer/dist/index.html")))
        .route(
            "/viewer.js",
            file("text/javascript; charset=utf-8", include_str!("../../viewer/dist/viewer.js")),
        )
        .route(
            "/viewer.css",
            file("text/css; charset=utf-8", include_str!("../../viewer/dist/viewer.css")),
        )
}
