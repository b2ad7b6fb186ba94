//! `GET /stream`: one viewer's frames, for as long as it stays.

use std::{convert::Infallible, pin::pin, sync::Arc, time::Duration};

use axum::{
    body::Body,
    extract::State,
    http::{HeaderName, header},
    response::{IntoResponse, Response},
};
use bytes::Bytes;
use foldgate_projection::{
    Frame,
    driver::{End, EndReason, LogHealth},
};
use futures_util::Stream;
use tokio::time::{Instant, sleep_until};

use super::{problem::Problem, request::SessionRequest, sse, stall};
use crate::{
    clock::unix_millis,
    hub::{Hub, Refusal, Seat},
    telemetry::METRICS,
};

pub const ROUTE: &str = "/v1/sessions/{id}/stream";
/// A large frame goes out in pieces, so that a slow reader can be told from one that has stopped.
const PIECE: usize = 32 << 10;
const FURTHEST_EXPIRY: Duration = Duration::from_secs(365 * 24 * 60 * 60);

pub async fn stream(
    State(hub): State<Arc<Hub>>,
    request: SessionRequest,
) -> Result<Response, Problem> {
    let left = |expires: u64| Duration::from_millis(expires.saturating_sub(unix_millis()));
    let expires = request
        .caller
        .grant
        .expires
        .map(|expires| Instant::now() + left(expires).min(FURTHEST_EXPIRY));
    Ok(match Seat::take(&hub, &request.session, request.wish()?).await {
        Ok((seat, first)) => {
            event_stream(Body::from_stream(bytes_of(Outlet::new(hub, seat, expires), first)))
        }
        Err(refusal @ Refusal::Draining) => turn_away(EndReason::Draining, refusal),
        Err(refusal) => turn_away(EndReason::Unavailable, refusal),
    })
}

/// `EventSource` gives up for good on any status but 200, so a refusal that will pass is a frame.
pub fn turn_away(reason: EndReason, cause: impl ToString) -> Response {
    METRICS.close(reason);
    event_stream(sse::end(&End::new(reason, Some(cause.to_string()))).into())
}

fn event_stream(body: Body) -> Response {
    let headers = [
        (header::CONTENT_TYPE, "text/event-stream"),
        (header::CACHE_CONTROL, "no-cache, no-store, no-transform"),
        (HeaderName::from_static("x-accel-buffering"), "no"),
    ];
    (headers, body).into_response()
}

/// The body is only polled when the connection can take more. A slow viewer therefore asks later,
/// and gets one patch for all that happened meanwhile.
fn bytes_of(mut outlet: Outlet, first: Frame) -> impl Stream<Item = Result<Bytes, Infallible>> {
    async_stream::stream! {
        let mut first = Some(first);
        let mut alarm = pin!(sleep_until(Instant::now()));
        while outlet.ended.is_none() {
            let Some(mut bytes) = outlet.next(&mut first).await else {
                // Moving a timer for every frame would cost more than waking early now and then.
                if alarm.is_elapsed() || outlet.deadline() < alarm.deadline() {
                    alarm.as_mut().reset(outlet.deadline());
                }
                tokio::select! {
                    biased;
                    served = outlet.seat.woken() => outlet.wake(served),
                    () = &mut alarm => {}
                }
                continue;
            };
            METRICS.sent_bytes.increment(bytes.len() as u64);
            while !bytes.is_empty() {
                outlet.progress.offer();
                yield Ok(bytes.split_to(bytes.len().min(PIECE)));
                outlet.progress.taken();
            }
        }
    }
}

/// Decides what a stream sends next.
struct Outlet {
    hub: Arc<Hub>,
    seat: Seat,
    progress: stall::Progress,
    /// Whether the seat's lane has been woken since the seat was last polled.
    woken: bool,
    ping_due: Instant,
    health: Option<LogHealth>,
    closing: Option<(Instant, EndReason)>,
    /// Where in the grace period this stream ends, so that viewers do not all move at once.
    drain_share: f32,
    ended: Option<EndReason>,
}

impl Outlet {
    fn new(hub: Arc<Hub>, seat: Seat, expires: Option<Instant>) -> Self {
        Self {
            hub,
            seat,
            progress: stall::Progress::of_this_task(),
            woken: false,
            ping_due: Instant::now(),
            health: None,
            closing: expires.map(|expires| (expires, EndReason::TokenExpired)),
            drain_share: 0.1 + 0.8 * fastrand::f32(),
            ended: None,
        }
    }

    fn wake(&mut self, served: bool) {
        self.woken = true;
        if !served {
            self.closing = Some((Instant::now(), EndReason::Unavailable));
        }
    }

    async fn next(&mut self, first: &mut Option<Frame>) -> Option<Bytes> {
        let now = Instant::now();
        if let Some(since) = self.hub.draining_since() {
            let end = since + self.hub.settings.drain.mul_f32(self.drain_share);
            self.closing = self
                .closing
                .filter(|(sooner, _)| *sooner <= end)
                .or(Some((end, EndReason::Draining)));
        }
        if let Some((_, reason)) = self.closing.filter(|(end, _)| *end <= now) {
            self.ended = Some(reason);
            return Some(sse::end(&End::new(reason, None)));
        }
        if let Some(first) = first.take() {
            return Some(sse::frame(&first));
        }
        if self.health.is_some() && std::mem::take(&mut self.woken) {
            let (frame, health) = self.seat.poll().await;
            let changed = self.health != Some(health);
            if changed || frame.is_some() {
                self.ping_due = if changed { now } else { now + self.hub.settings.ping_interval };
            }
            if let Some(frame) = frame {
                return Some(sse::frame(&frame));
            }
        }
        (self.ping_due <= now).then(|| {
            let ping = self.seat.ping();
            (self.health, self.ping_due) = (Some(ping.log), now + self.hub.settings.ping_interval);
            sse::ping(ping)
        })
    }

    fn deadline(&self) -> Instant {
        self.closing.map_or(self.ping_due, |(end, _)| end.min(self.ping_due))
    }
}

impl Drop for Outlet {
    fn drop(&mut self) {
        match self.ended {
            Some(reason) => METRICS.close(reason),
            None => METRICS.close(if self.progress.has_stalled() { "stalled" } else { "client" }),
        }
    }
}
