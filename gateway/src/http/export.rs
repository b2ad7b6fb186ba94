//! `GET /events`: the log as it was written, in pages, for support staff and `foldgate export`.

use std::sync::Arc;

use axum::{
    extract::State,
    response::{IntoResponse, Response},
};

use super::{problem::Problem, request::SessionRequest, view::encoded};
use crate::{
    hub::Hub,
    log::{Export, ExportPage, MOST_LINES},
};

const DEFAULT_LINES: usize = 1000;

pub async fn page(
    State(hub): State<Arc<Hub>>,
    SessionRequest { caller, session, .. }: SessionRequest,
) -> Result<Response, Problem> {
    if !caller.grant.inspect {
        return Err(Problem::forbidden("reading a log needs a token with `inspect`"));
    }
    caller.check_hides_nothing("a log")?;
    let after = caller.parameter("after")?;
    let limit = caller.parameter("limit")?.unwrap_or(DEFAULT_LINES);
    if !(1..=MOST_LINES).contains(&limit) {
        let detail = format!("parameter `limit` must be from 1 to {MOST_LINES}");
        return Err(Problem::bad_request(detail));
    }
    let (user, _admission) = (caller.grant.user, hub.admit()?);
    let turn = hub.resources.loader.long_turn(user).await?;
    let ExportPage { text, next } = Export::new(&*hub.log, &session).page(after, limit).await?;
    let body = hub.resources.responses.response(text, user)?;
    drop(turn);
    let body = encoded("application/x-ndjson", body, &caller).await?;
    Ok((next.map(|next| [("foldgate-next", next.to_string())]), body).into_response())
}
