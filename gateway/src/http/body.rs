//! A request's body, within limits of size, time and memory.

use std::sync::Arc;

use axum::{
    body::Body,
    http::{HeaderMap, StatusCode, header},
};
use bytes::Bytes;
use http_body_util::BodyExt;
use hyper::body::Body as _;
use tokio::{sync::Notify, time::sleep};

use super::problem::Problem;
use crate::{
    budget::{Holder, Share},
    hub::Hub,
    refusal::Refusal,
    user::User,
};

/// For a request that writes. A page on another origin can send no type of JSON without asking first.
pub fn check_type(headers: &HeaderMap, accepted: &[&str]) -> Result<(), Problem> {
    let media_type =
        headers.get(header::CONTENT_TYPE).and_then(|value| value.to_str().ok()?.split(';').next());
    if media_type.is_some_and(|name| accepted.contains(&&*name.trim().to_ascii_lowercase())) {
        return Ok(());
    }
    let detail = format!("Content-Type must be {}", accepted.join(" or "));
    Err(Problem::new(StatusCode::UNSUPPORTED_MEDIA_TYPE, detail))
}

/// It drops a byte order mark. `name` gives the limit in words. The share is to be kept for as long
/// as the body, or whatever is made from it.
pub async fn receive(
    mut body: Body,
    limit: usize,
    name: impl Fn() -> String,
    hub: &Hub,
    user: User,
) -> Result<(Bytes, Share), Problem> {
    let too_large =
        || Problem::new(StatusCode::PAYLOAD_TOO_LARGE, format!("the body is over {}", name()));
    if body.size_hint().lower() > limit as u64 {
        return Err(too_large());
    }
    let ended = Arc::new(Notify::new());
    let bell = ended.clone();
    let share = hub.resources.requests.take(Holder::new(user, move |_| bell.notify_one()), 0)?;
    let read = async {
        let mut bytes = Vec::new();
        while let Some(frame) = body.frame().await {
            let frame = frame.map_err(|_| Problem::bad_request("the body ended early"))?;
            let data = frame.into_data().unwrap_or_default();
            if bytes.len() + data.len() > limit {
                return Err(too_large());
            }
            share.change(|amount| amount + data.len());
            share.claim()?;
            bytes.extend_from_slice(&data);
        }
        Ok(Bytes::from(bytes))
    };
    let body = tokio::select! {
        body = read => body?,
        () = ended.notified() => return Err(Refusal::RequestBodies.into()),
        () = sleep(hub.settings.request_timeout) => {
            let detail = "the body did not arrive within the `request-timeout`";
            return Err(Problem::new(StatusCode::REQUEST_TIMEOUT, detail));
        }
    };
    Ok((body.slice_ref(body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&body)), share))
}
