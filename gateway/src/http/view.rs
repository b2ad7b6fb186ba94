//! The routes that answer once: a view, a node, and the list of sessions.

use std::sync::Arc;

use axum::{
    extract::State,
    http::{StatusCode, header},
    response::{IntoResponse, Response},
};
use bytes::Bytes;
use foldgate_projection::{Frame, Targets};
use serde_json::json;

use super::{
    problem::Problem,
    request::{Caller, SessionRequest},
    stall,
};
use crate::hub::Hub;

pub async fn view(
    State(hub): State<Arc<Hub>>,
    request: SessionRequest,
) -> Result<Response, Problem> {
    let wish = request.wish()?;
    let visit = hub.visit(&request.session, wish.cursor.as_deref()).await?;
    Ok(json_body(visit.view(&wish, view_json).await?))
}

fn view_json(snapshot: &Frame, unclaimed: u64) -> Vec<u8> {
    let unclaimed =
        if unclaimed > 0 { format!("\"unclaimed\":{unclaimed},") } else { String::new() };
    let fields = snapshot.data.strip_prefix('{').unwrap_or_default();
    ["{\"cursor\":\"", &snapshot.cursor, "\",", &unclaimed, fields, "\n"].concat().into()
}

pub async fn node(
    State(hub): State<Arc<Hub>>,
    request: SessionRequest,
) -> Result<Response, Problem> {
    let (selection, key) =
        (request.caller.selection(Targets::ALL)?, request.key.unwrap_or_default());
    let node = hub.visit(&request.session, None).await?.node(key, selection).await?;
    node.map(json_body)
        .ok_or_else(|| Problem::new(StatusCode::NOT_FOUND, "the session has no node with this key"))
}

pub async fn sessions(State(hub): State<Arc<Hub>>, caller: Caller) -> Result<Response, Problem> {
    let mut page = hub.log.sessions(caller.parameter::<String>("page")?.as_deref()).await?;
    page.sessions.retain(|session| caller.grant.covers(session));
    Ok(json_response(json!(page).to_string()))
}

pub fn json_response(json: String) -> Response {
    json_body((json + "\n").into())
}

fn json_body(json: Bytes) -> Response {
    let headers = [
        (header::CONTENT_TYPE, "application/json"),
        (header::CACHE_CONTROL, "no-store"),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    ];
    (headers, [(header::CONTENT_LENGTH, json.len())], stall::in_pieces(json)).into_response()
}
