//! Responses that are streams, and the routes whose stream has one watch.

use std::{
    convert::Infallible,
    sync::Arc,
    time::{Duration, Instant},
};

use axum::{
    body::Body,
    extract::{FromRequestParts, State},
    http::{HeaderName, Version, header, request::Parts},
    response::{AppendHeaders, IntoResponse, Response},
};
use foldgate_projection::driver::End;

use super::{
    encoding::Encoding,
    handover::Handover,
    open_stream::OpenStream,
    problem::Problem,
    request::{Caller, SessionRequest},
    services::Services,
    stall,
    watch::Watch,
};
use crate::{
    clock::unix_millis,
    hub::Hub,
    outlet::{Event, Framing, Tag},
    refusal::Refusal,
    telemetry::METRICS,
};

const FURTHEST_EXPIRY: Duration = Duration::from_secs(365 * 24 * 60 * 60);

pub async fn session(
    State(hub): State<Arc<Hub>>,
    connection: ClientConnection,
    request: SessionRequest,
) -> Result<Response, Problem> {
    let watch = Watch::Session(request.session, request.caller.view_query()?);
    connection.follow(&hub, &request.caller, watch).await
}

pub async fn summaries(
    State(services): State<Services>,
    connection: ClientConnection,
    caller: Caller,
) -> Result<Response, Problem> {
    let prefix: String = caller.parameter("prefix")?.unwrap_or_default();
    let watch = Watch::List(services.lists()?, caller.list_query(&prefix)?);
    connection.follow(&services.hub, &caller, watch).await
}

/// What a request came in on.
pub struct ClientConnection {
    version: Version,
    /// `None` for HTTP/2.
    handover: Option<Handover>,
}

impl<S: Sync> FromRequestParts<S> for ClientConnection {
    type Rejection = Infallible;

    async fn from_request_parts(request: &mut Parts, _: &S) -> Result<Self, Infallible> {
        Ok(Self { version: request.version, handover: request.extensions.remove() })
    }
}

impl ClientConnection {
    /// A stream with a watch for each of `tags`, which `open` starts.
    pub async fn respond(
        self,
        hub: &Arc<Hub>,
        caller: &Caller,
        tags: Vec<Option<Tag>>,
        open: impl AsyncFnOnce(&mut OpenStream) -> Result<(), Refusal>,
    ) -> Result<Response, Problem> {
        let Self { version, handover } = self;
        let (grant, encoding) = (&caller.grant, caller.stream_encoding()?);
        let framing = Framing {
            is_chunked: version == Version::HTTP_11,
            is_gzip: encoding == Encoding::Gzip,
        };
        let left = |expires: u64| Duration::from_millis(expires.saturating_sub(unix_millis()));
        let expires =
            grant.expires.map(|expires| Instant::now() + left(expires).min(FURTHEST_EXPIRY));
        let mut stream = OpenStream::new(hub.clone(), grant.user, framing, tags, expires);
        let opened = async {
            let claim = handover.map(|it| it.claim(stream.holder())).transpose()?;
            open(&mut stream).await.map(|()| claim)
        };
        let claim = match opened.await {
            Ok(claim) => claim,
            Err(refusal) => {
                // That counts the close, unless a limit has ended the stream already.
                stream.outlet(0).end(&refusal.to_end());
                return Ok(only_end(version, &refusal.to_end()));
            }
        };
        stream.begin();
        let body = match claim {
            Some(claim) => claim.body(stream),
            None => polled_body(stream),
        };
        Ok((encoding.headers(), event_stream(version, body)).into_response())
    }

    async fn follow(
        self,
        hub: &Arc<Hub>,
        caller: &Caller,
        watch: Watch,
    ) -> Result<Response, Problem> {
        self.respond(hub, caller, vec![None], async |stream| {
            let opening = watch.open(hub.clone(), stream.outlet(0));
            if hub.resources.loader.is_crowded() {
                // A connection takes far less memory once its response has begun.
                stream.open_later(0, opening);
                return Ok(());
            }
            stream.open(0, opening).await
        })
        .await
    }
}

/// `EventSource` gives up for good on any status but 200, so a refusal that will pass is a frame.
pub fn turn_away(version: Version, end: &End) -> Response {
    METRICS.close(end.reason);
    only_end(version, end)
}

fn only_end(version: Version, end: &End) -> Response {
    event_stream(version, Event::end(end).to_bytes(false).into())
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
        let progress = stall::WriteProgress::of_this_task();
        stream.heed(progress.clone());
        while let Some(piece) = stream.next_piece().await {
            progress.offer();
            yield Ok::<_, Infallible>(piece);
            progress.taken();
        }
    })
}
