//! `GET /stream`: one viewer's frames, for as long as it stays.

use std::{
    convert::Infallible,
    sync::Arc,
    time::{Duration, Instant},
};

use axum::{
    Extension,
    body::Body,
    extract::State,
    http::{HeaderName, Version, header},
    response::{AppendHeaders, IntoResponse, Response},
};
use foldgate_projection::driver::{End, EndReason};

use super::{
    handover::Handover, open_stream::OpenStream, problem::Problem, request::SessionRequest, stall,
};
use crate::{
    clock::unix_millis,
    hub::{Hub, Refusal},
    outlet::{Event, Outlet},
    telemetry::METRICS,
};

pub const ROUTE: &str = "/v1/sessions/{id}/stream";
const FURTHEST_EXPIRY: Duration = Duration::from_secs(365 * 24 * 60 * 60);

pub async fn stream(
    State(hub): State<Arc<Hub>>,
    version: Version,
    handover: Option<Extension<Handover>>,
    request: SessionRequest,
) -> Result<Response, Problem> {
    let wish = request.wish()?;
    let left = |expires: u64| Duration::from_millis(expires.saturating_sub(unix_millis()));
    let expires = request
        .caller
        .grant
        .expires
        .map(|expires| Instant::now() + left(expires).min(FURTHEST_EXPIRY));
    let claim = match handover.map(|Extension(handover)| handover.claim()).transpose() {
        Ok(claim) => claim,
        Err(shortage) => return Ok(turn_away(version, EndReason::Unavailable, shortage)),
    };
    let stream =
        match hub.seat(&request.session, wish, Outlet::new(version == Version::HTTP_11)).await {
            Ok(seat) => OpenStream::new(hub, seat, expires),
            Err(refusal @ Refusal::Draining) => {
                return Ok(turn_away(version, EndReason::Draining, refusal));
            }
            Err(refusal) => return Ok(turn_away(version, EndReason::Unavailable, refusal)),
        };
    Ok(event_stream(
        version,
        match claim {
            Some(claim) => claim.body(stream),
            None => polled_body(stream),
        },
    ))
}

/// `EventSource` gives up for good on any status but 200, so a refusal that will pass is a frame.
pub fn turn_away(version: Version, reason: EndReason, cause: impl ToString) -> Response {
    METRICS.close(reason);
    event_stream(
        version,
        Event::end(&End::new(reason, Some(cause.to_string()))).to_bytes(false).into(),
    )
}

fn event_stream(version: Version, body: Body) -> Response {
    let headers = [
        (header::CONTENT_TYPE, "text/event-stream"),
        (header::CACHE_CONTROL, "no-cache, no-store, no-transform"),
        (HeaderName::from_static("x-accel-buffering"), "no"),
    ];
    // A socket that has been handed over does not come back, and one that is turned away may be needed.
    let close = (version < Version::HTTP_2).then_some((header::CONNECTION, "close"));
    (headers, AppendHeaders(close), body).into_response()
}

/// For HTTP/2, whose connection polls the body when it can take more.
fn polled_body(mut stream: OpenStream) -> Body {
    Body::from_stream(async_stream::stream! {
        let progress = stall::Progress::of_this_task();
        stream.watch(progress.clone());
        while let Some(piece) = stream.next_piece().await {
            progress.offer();
            yield Ok::<_, Infallible>(piece);
            progress.taken();
        }
    })
}
