//! The checks that stand before the routes.

use std::{net::IpAddr, sync::Arc};

use axum::{
    extract::{Request, State},
    http::{StatusCode, header::HOST, uri::Authority},
    middleware::Next,
    response::Response,
};

use super::problem::Problem;
use crate::{auth::Grant, hub::Hub};

/// Gives every `/v1` request its [`Grant`].
pub async fn authorize(
    State(_): State<Arc<Hub>>,
    mut request: Request,
    next: Next,
) -> Result<Response, Problem> {
    request.extensions_mut().insert(Arc::new(Grant::everything()));
    Ok(next.run(request).await)
}

/// With no auth, a web page could point a name of its own at loopback and read every session.
pub async fn check_host(
    State(hub): State<Arc<Hub>>,
    request: Request,
    next: Next,
) -> Result<Response, Problem> {
    let header =
        request.headers().get(HOST).and_then(|host| Authority::try_from(host.as_bytes()).ok());
    if hub.settings.no_auth
        || request.uri().authority().or(header.as_ref()).is_some_and(is_loopback)
    {
        return Ok(next.run(request).await);
    }
    let detail = "with no auth configured, the Host must be a loopback one; configure auth or pass --no-auth";
    Err(Problem::new(StatusCode::FORBIDDEN, detail))
}

fn is_loopback(authority: &Authority) -> bool {
    let host = authority.host().trim_matches(['[', ']']);
    host.eq_ignore_ascii_case("localhost")
        || host.parse::<IpAddr>().is_ok_and(|address| address.is_loopback())
}
