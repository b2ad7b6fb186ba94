//! `POST /events`: appends to a log, for backends that have no Redis client.

use std::{fmt::Display, sync::Arc};

use axum::{
    body::Body,
    extract::State,
    http::{HeaderMap, StatusCode},
    response::{IntoResponse, Response},
};
use bytes::Bytes;
use foldgate_projection::{Fault, Limits, Registry, driver::mend_numbers};
use serde::Deserialize;
use serde_json::{json, value::RawValue};

use super::{
    body::{check_type, receive},
    problem::Problem,
    request::SessionRequest,
    view::json_response,
};
use crate::{
    hub::Hub,
    log::{NewEvent, RawEntry},
    offload::{LARGE, offload_if},
    settings::{Settings, bytes},
};

const NO_FIELDS: &str = r#"is not {"event":…,"fields":[name,value,…]}, as parameter `fields` says"#;
const TAKEN_NAME: &str = "has a field with the name of its event, of its number, or `opens`";

pub async fn append(
    State(hub): State<Arc<Hub>>,
    request: SessionRequest,
    headers: HeaderMap,
    body: Body,
) -> Result<Response, Problem> {
    request.caller.check_may_publish()?;
    let _admission = hub.admit()?;
    check_type(&headers, &["application/x-ndjson", "application/json"])?;
    let (writer, first) = match (request.caller.writer()?, request.caller.parameter("seq")?) {
        (Some(_), Some(_)) => {
            return Err(Problem::bad_request("parameter `seq` cannot be given with `writer`"));
        }
        (Some((writer, index)), None) => (Some(writer), Some(index)),
        (None, seq) => (None, seq),
    };
    let opens = request.caller.parameter("opens")?.unwrap_or(false);
    let has_fields = request.caller.parameter("fields")?.unwrap_or(false);
    let (settings, registry) = (hub.settings.clone(), hub.registry());
    let limit = || format!("the `max-request-size` of {}", settings.max_request_size);
    let user = request.caller.grant.user;
    let (body, _memory) =
        receive(body, bytes(settings.max_request_size), limit, &hub, user).await?;
    let mut events = offload_if(body.len() > LARGE, move || {
        parse(&body, writer, first, has_fields, &settings, &registry)
    })
    .await?;
    events.iter_mut().take(1).for_each(|first| first.opens = opens);
    let last = hub.log.streams().append(&request.session, &events).await?;
    let body = json_response(json!({ "appended": events.len() }).to_string());
    Ok(([("foldgate-last-entry", last.to_string())], body).into_response())
}

/// Takes JSON Lines, and also what a JSON client would send: one indented event, or an array.
fn parse(
    body: &[u8],
    writer: Option<Arc<str>>,
    first: Option<u64>,
    has_fields: bool,
    settings: &Settings,
    registry: &Registry,
) -> Result<Vec<NewEvent>, Problem> {
    let (limits, most) = (settings.limits(), settings.max_request_events.get());
    // The events cannot be told apart while Python's `NaN` is among them.
    let mended = str::from_utf8(body).map(mend_numbers);
    let body = mended.as_ref().map_or(body, |text| text.as_bytes());
    let not_json = |error: serde_json::Error| {
        Problem::bad_request(format!("line {} is not JSON; nothing was appended", error.line()))
    };
    let mut events = Vec::new();
    for value in serde_json::Deserializer::from_slice(body).into_iter::<&RawValue>() {
        let value = value.map_err(not_json)?;
        for event in serde_json::from_str(value.get()).unwrap_or_else(|_| vec![value]) {
            if events.len() == most {
                let detail = format!("the body is over the `max-request-events` of {most}");
                return Err(Problem::new(StatusCode::PAYLOAD_TOO_LARGE, detail));
            }
            let offset = event.get().as_ptr().addr() - body.as_ptr().addr();
            let refuse = |status, problem: &dyn Display| {
                let line = body[..offset].iter().filter(|byte| **byte == b'\n').count() + 1;
                let detail = format!("the event on line {line} {problem}; nothing was appended");
                Problem::new(status, detail)
            };
            let (event, fields) = match has_fields {
                true => split(event).ok_or_else(|| refuse(StatusCode::BAD_REQUEST, &NO_FIELDS))?,
                false => (event, Vec::new()),
            };
            let event = event.get().as_bytes();
            registry.check(event, &limits).map_err(|fault| {
                let status = if matches!(fault, Fault::TooLarge(_)) {
                    StatusCode::PAYLOAD_TOO_LARGE
                } else {
                    StatusCode::BAD_REQUEST
                };
                refuse(status, &fault)
            })?;
            let mut new = NewEvent {
                event: event.into(),
                number: first.map(|first| first.saturating_add(events.len() as u64)),
                writer: writer.clone(),
                ..NewEvent::default()
            };
            if !new.add_fields(&fields, &settings.event_field) {
                return Err(refuse(StatusCode::BAD_REQUEST, &TAKEN_NAME));
            }
            events.push(new);
        }
    }
    match events.last() {
        None => Err(Problem::bad_request("the body holds no event")),
        Some(last) if last.number >= Some(Limits::SEQ_END) => {
            let name = if writer.is_some() { "index" } else { "seq" };
            Err(Problem::bad_request(format!(
                "parameter `{name}` must keep every number below 2^53"
            )))
        }
        Some(_) => Ok(events),
    }
}

/// An event, and the further fields of its entry.
fn split(item: &RawValue) -> Option<(&RawValue, Vec<Bytes>)> {
    #[derive(Deserialize)]
    #[serde(deny_unknown_fields)]
    struct Item<'a> {
        #[serde(borrow)]
        event: &'a RawValue,
        #[serde(borrow)]
        fields: Vec<&'a RawValue>,
    }
    let Item { event, fields } = serde_json::from_str(item.get()).ok()?;
    Some((event, RawEntry::read_fields(&fields, Bytes::copy_from_slice)?))
}
