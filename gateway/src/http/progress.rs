//! `GET /progress`: how a writer with no Redis connection hears that it should stop.

use std::sync::Arc;

use axum::{extract::State, response::Response};
use serde_json::json;

use super::{problem::Problem, request::SessionRequest, view::json_response};
use crate::{hub::Hub, log::Progress};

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
    let progress = Progress::of(&*hub.log, &request.session, &writer, from, index).await?;
    Ok(json_response(json!(progress).to_string()))
}
