//! The checks that stand before the routes.

use std::{net::IpAddr, sync::Arc};

use axum::{
    Extension,
    extract::{MatchedPath, Request, State},
    http::{
        Method, StatusCode,
        header::{AUTHORIZATION, COOKIE, HOST},
        uri::Authority,
    },
    middleware::Next,
    response::Response,
};
use cookie::Cookie;
use foldgate_projection::driver::{End, EndReason};

use super::{problem::Problem, stream};
use crate::{
    auth::{Denial, Grant, Verifier},
    user::User,
};

/// The one route that only reads and is not a GET.
pub const WATCHES: &str = "/v1/stream";
pub const COPY: &str = "/v1/sessions/{id}/copy";
pub const EVENTS: &str = "/v1/sessions/{id}/events";
pub const HISTORY: &str = "/v1/sessions/{id}/history";
pub const PURGE: &str = "/v1/sessions/{id}/purge";

/// Gives every `/v1` request its [`Grant`].
pub async fn authorize(
    State(verifier): State<Option<Arc<Verifier>>>,
    Extension(connection): Extension<User>,
    route: MatchedPath,
    mut request: Request,
    next: Next,
) -> Result<Response, Problem> {
    let grant = match verifier {
        Some(verifier) => verifier.verify(&token(&request, &route)?).await,
        None => Ok(Grant::everything(connection)),
    };
    match grant {
        Ok(grant) => {
            request.extensions_mut().insert(Arc::new(grant));
            Ok(next.run(request).await)
        }
        Err(denial @ Denial::KeysUnavailable) if route.as_str().ends_with("/stream") => {
            let end = End::new(EndReason::Unavailable, Some(denial.to_string()));
            Ok(stream::turn_away(request.version(), &end))
        }
        Err(denial @ Denial::KeysUnavailable) => {
            Err(Problem::new(StatusCode::SERVICE_UNAVAILABLE, denial))
        }
        Err(denial @ (Denial::NoOwner(_) | Denial::BadOwner(_))) => Err(Problem::forbidden(denial)),
        Err(denial) => {
            tracing::debug!("refused: {denial}");
            Err(Problem::new(StatusCode::UNAUTHORIZED, denial))
        }
    }
}

fn token(request: &Request, route: &MatchedPath) -> Result<String, Problem> {
    // A browser sends its cookies with another site's form too, so they must not allow a write.
    let (token, detail) = if request.method() == Method::GET || route.as_str() == WATCHES {
        (
            bearer(request).or_else(|| parameter(request)).or_else(|| cookie(request)),
            "a token is needed, as a bearer header, the `token` parameter or the `foldgate_token` cookie",
        )
    } else {
        (bearer(request), "a token is needed, and this method takes it only as a bearer header")
    };
    token.ok_or_else(|| Problem::new(StatusCode::UNAUTHORIZED, detail))
}

fn bearer(request: &Request) -> Option<String> {
    let (scheme, token) = request.headers().get(AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then(|| token.trim().into())
}

fn parameter(request: &Request) -> Option<String> {
    let mut parameters = url::form_urlencoded::parse(request.uri().query()?.as_bytes());
    parameters
        .find(|(name, value)| name == "token" && !value.is_empty())
        .map(|(_, value)| value.into())
}

fn cookie(request: &Request) -> Option<String> {
    let headers = request.headers().get_all(COOKIE).iter();
    let cookies =
        headers.flat_map(|header| Cookie::split_parse(String::from_utf8_lossy(header.as_bytes())));
    let cookie = cookies.flatten().find(|cookie| cookie.name() == "foldgate_token")?;
    Some(cookie.value_trimmed().into())
}

/// A proxy that checks access usually goes by the session in the path, and often not by the method.
/// It would then let any reader use the routes that name no session, erase the one that it reads, and
/// get that one's history or log.
pub async fn refuse_behind_proxy(route: MatchedPath, request: Request, _: Next) -> Problem {
    let deed = match route.as_str() {
        COPY => "writes to a session that its path does not name",
        EVENTS | HISTORY => "gives what viewers never see",
        PURGE => "rewrites a log",
        _ if request.method() == Method::DELETE => "erases",
        _ => "reads any session",
    };
    Problem::forbidden(format!(
        "under `no-auth`, this route needs the setting `no-auth-all-routes`, since it {deed}"
    ))
}

/// With no auth, a web page could point a name of its own at loopback and read every session.
pub async fn check_host(request: Request, next: Next) -> Result<Response, Problem> {
    let header =
        request.headers().get(HOST).and_then(|host| Authority::try_from(host.as_bytes()).ok());
    if request.uri().authority().or(header.as_ref()).is_some_and(is_loopback) {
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
