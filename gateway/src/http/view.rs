//! The routes that answer once: a view, a node, and a list of sessions.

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
    encoding::Encoding,
    problem::Problem,
    request::{Caller, SessionRequest},
    services::Services,
    stall,
};
use crate::{
    budget::Holder,
    hub::{Hub, Unclaimed},
    outlet::ResponseBody,
};

pub const JSON: &str = "application/json";

pub async fn view(
    State(hub): State<Arc<Hub>>,
    request: SessionRequest,
) -> Result<Response, Problem> {
    let query = request.caller.view_query()?;
    let holder = Holder::brief(request.caller.grant.user);
    let handle = hub.open(&request.session, query.cursor.as_deref(), holder).await?;
    let inspects = request.caller.grant.inspect && !hub.settings.is_behind_proxy();
    let wrap = move |snapshot: &Frame, Unclaimed { count, types }| {
        let types = inspects.then(|| format!(r#""unclaimedTypes":{},"#, json!(types)));
        let members = format!(r#""unclaimed":{count},{}"#, types.unwrap_or_default());
        view_json(snapshot, (count > 0).then_some(members))
    };
    encoded(JSON, handle.view(&query, wrap).await?, &request.caller).await
}

pub async fn summaries(
    State(services): State<Services>,
    caller: Caller,
) -> Result<Response, Problem> {
    let prefix: String = caller.parameter("prefix")?.unwrap_or_default();
    let user = caller.grant.user;
    let (snapshot, is_complete) = services.lists()?.view(caller.list_query(&prefix)?, user).await?;
    let json = view_json(&snapshot, (!is_complete).then(|| r#""incomplete":true,"#.into()));
    encoded(JSON, services.hub.resources.responses.response(json, user)?, &caller).await
}

/// The snapshot with its cursor, and any `members` that say what a stream would in a ping.
fn view_json(snapshot: &Frame, members: Option<String>) -> Vec<u8> {
    let fields = snapshot.data.strip_prefix('{').unwrap_or_default();
    ["{\"cursor\":\"", &snapshot.cursor, "\",", &members.unwrap_or_default(), fields, "\n"]
        .concat()
        .into()
}

pub async fn node(
    State(hub): State<Arc<Hub>>,
    request: SessionRequest,
) -> Result<Response, Problem> {
    let (selection, key) =
        (request.caller.selection(Targets::ALL)?, request.key.unwrap_or_default());
    let holder = Holder::brief(request.caller.grant.user);
    let node = hub.open(&request.session, None, holder).await?.node(key, selection).await?;
    let missing = || Problem::new(StatusCode::NOT_FOUND, "the session has no node with this key");
    encoded(JSON, node.ok_or_else(missing)?, &request.caller).await
}

/// For an answer of a few members.
pub fn json_response(json: String) -> Response {
    typed_body(JSON, Bytes::from(json + "\n").into())
}

/// Compressed, if the caller takes that.
pub async fn encoded(
    media_type: &'static str,
    mut body: ResponseBody,
    caller: &Caller,
) -> Result<Response, Problem> {
    if caller.encoding == Encoding::Gzip {
        body.compress(caller.grant.user).await?;
    }
    Ok((caller.encoding.headers(), typed_body(media_type, body)).into_response())
}

fn typed_body(media_type: &'static str, body: ResponseBody) -> Response {
    let headers = [
        (header::CONTENT_TYPE, media_type),
        (header::CACHE_CONTROL, "no-store"),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    ];
    (headers, [(header::CONTENT_LENGTH, body.length)], stall::in_pieces(body)).into_response()
}
