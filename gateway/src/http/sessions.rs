//! The routes of `/v1/sessions`, which list and erase the sessions with a prefix.

use std::sync::Arc;

use axum::{Extension, extract::State, http::StatusCode, response::Response};
use serde_json::json;

use super::{
    eraser::Eraser,
    problem::Problem,
    request::Caller,
    services::Services,
    view::{JSON, encoded},
};
use crate::session_id::SessionId;

pub async fn list(
    State(Services { hub, lists, .. }): State<Services>,
    caller: Caller,
) -> Result<Response, Problem> {
    // A misspelt `prefix` must not stand for everybody's sessions.
    caller.check_parameters(&["prefix", "page", "token"])?;
    let (prefix, page) = (prefix(&caller)?, caller.parameter::<String>("page")?);
    let scope = caller.scope_under(prefix.as_ref().map_or("", SessionId::as_str))?;
    // Logs in memory are an index of their own ids, and one that never lags.
    let indexed = match lists.filter(|_| hub.settings.redis_url.is_some()) {
        Some(lists) => lists.sessions(&scope, page.as_deref(), caller.grant.user).await?,
        None => None,
    };
    // A scan of Redis misses the archived sessions whose keys have expired.
    let is_incomplete = indexed.is_none() && hub.settings.archive_url.is_some();
    let mut listing = match indexed {
        Some(listing) => listing,
        None => {
            let mut listing = hub.log.streams().sessions(page.as_deref()).await?;
            listing.sessions.retain(|session| scope.covers(session));
            listing.without_erased(&*hub.log).await?
        }
    };
    listing.sessions.retain(|session| scope.covers(session));
    let mut answer = json!(listing);
    if is_incomplete {
        answer["incomplete"] = true.into();
    }
    let body = hub.resources.responses.response(format!("{answer}\n").into(), caller.grant.user)?;
    encoded(JSON, body, &caller).await
}

pub async fn erase(
    Extension(eraser): Extension<Arc<Eraser>>,
    caller: Caller,
) -> Result<StatusCode, Problem> {
    caller.check_parameters(&["prefix", "token"])?;
    let prefix = prefix(&caller)?.filter(|prefix| prefix.as_str().ends_with(':'));
    let prefix = prefix
        .ok_or_else(|| Problem::bad_request("parameter `prefix` is needed, and must end in `:`"))?;
    caller.check_may_erase()?;
    if !caller.grant.sessions.prefixes().iter().any(|own| prefix.as_str().starts_with(own)) {
        return Err(Problem::forbidden("the token does not allow every session with this prefix"));
    }
    eraser.erase(prefix, caller.grant.user).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// The start of an id is an id itself. Nor must an empty one, as from an unset variable, stand for everybody.
fn prefix(caller: &Caller) -> Result<Option<SessionId>, Problem> {
    match caller.parameter::<String>("prefix")?.as_deref() {
        Some("") => Err(Problem::bad_request("parameter `prefix` is empty")),
        _ => caller.parameter("prefix"),
    }
}
