//! What a publisher with no Redis connection asks of a log.

use std::sync::Arc;

use axum::{extract::State, response::Response};
use serde_json::json;

use super::{problem::Problem, request::SessionRequest, view::json_response};
use crate::{
    hub::Hub,
    log::{Digest, Progress},
};

/// `GET /digest`: what the log holds, before anything is added to it.
pub async fn digest(
    State(hub): State<Arc<Hub>>,
    request: SessionRequest,
) -> Result<Response, Problem> {
    request.caller.check_may_publish()?;
    let _admission = hub.admit()?;
    let _turn = hub.resources.loader.long_turn(request.caller.grant.user).await?;
    Ok(json_response(json!(Digest::of(&*hub.log, &request.session).await?).to_string()))
}

/// `GET /progress`: whether a writer's entries are there, and whether it should stop.
pub async fn progress(
    State(hub): State<Arc<Hub>>,
    request: SessionRequest,
) -> Result<Response, Problem> {
    request.caller.check_may_publish()?;
    let _admission = hub.admit()?;
    let ((writer, index), from) =
        request.caller.writer()?.zip(request.caller.parameter("from")?).ok_or_else(|| {
            Problem::bad_request("the parameters `writer`, `index` and `from` are needed")
        })?;
    let progress = Progress::of(hub.log.streams(), &request.session, &writer, from, index).await?;
    Ok(json_response(json!(progress).to_string()))
}
