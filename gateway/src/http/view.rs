//! The routes that answer once: a view, a node, and the list of sessions.

use std::sync::Arc;

use axum::{
    extract::State,
    http::{StatusCode, header},
    response::{IntoResponse, Response},
};
use foldgate_projection::{Fold, Targets, Viewer};
use serde_json::json;

use super::{
    problem::Problem,
    request::{Caller, SessionRequest},
};
use crate::hub::Hub;

pub async fn view(
    State(hub): State<Arc<Hub>>,
    request: SessionRequest,
) -> Result<Response, Problem> {
    let wish = request.wish()?;
    let visit = hub.visit(&request.session, wish.cursor.as_deref()).await?;
    let open = move |fold: &mut Fold| {
        (Viewer::open(fold, wish.selection, wish.window, None).1, fold.unclaimed())
    };
    let (frame, unclaimed) = visit.read(open).await?;
    let unclaimed =
        if unclaimed > 0 { format!("\"unclaimed\":{unclaimed},") } else { String::new() };
    let fields = frame.data.strip_prefix('{').unwrap_or_default();
    Ok(json_response(format!("{{\"cursor\":\"{}\",{unclaimed}{fields}", frame.cursor)))
}

pub async fn node(
    State(hub): State<Arc<Hub>>,
    request: SessionRequest,
) -> Result<Response, Problem> {
    let (selection, key) =
        (request.caller.selection(Targets::ALL)?, request.key.unwrap_or_default());
    let visit = hub.visit(&request.session, None).await?;
    let node =
        visit.read(move |fold| serde_json::to_string(&fold.node(&key, selection)?).ok()).await?;
    node.map(json_response)
        .ok_or_else(|| Problem::new(StatusCode::NOT_FOUND, "the session has no node with this key"))
}

pub async fn sessions(State(hub): State<Arc<Hub>>, caller: Caller) -> Result<Response, Problem> {
    let mut page = hub.log.sessions(caller.parameter::<String>("page")?.as_deref()).await?;
    page.sessions.retain(|session| caller.grant.covers(session));
    Ok(json_response(json!(page).to_string()))
}

pub fn json_response(json: String) -> Response {
    let headers = [
        (header::CONTENT_TYPE, "application/json"),
        (header::CACHE_CONTROL, "no-store"),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    ];
    (headers, json + "\n").into_response()
}
