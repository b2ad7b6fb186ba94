//! `GET /digest`: what a publisher needs to know of a log before it adds to it.

use std::sync::Arc;

use axum::{extract::State, response::Response};
use serde_json::json;

use super::{problem::Problem, request::SessionRequest, view::json_response};
use crate::{
    hub::{Hub, Refusal},
    log::Digest,
};

pub async fn digest(
    State(hub): State<Arc<Hub>>,
    request: SessionRequest,
) -> Result<Response, Problem> {
    if !request.caller.grant.publish {
        return Err(Problem::forbidden("the token does not allow publishing"));
    } else if hub.is_draining() {
        return Err(Refusal::Draining.into());
    }
    Ok(json_response(json!(Digest::of(&*hub.log, &request.session).await?).to_string()))
}
