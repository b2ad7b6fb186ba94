//! A file that a log holds inline, by the hash of its bytes.

mod presentation;

use std::{ops::Range, sync::Arc};

use axum::{
    extract::State,
    http::{HeaderMap, StatusCode, header},
    response::{IntoResponse, Response},
};
use foldgate_projection::{File, Targets};
use headers::{ETag, HeaderMapExt, IfNoneMatch, IfRange};
use http_range_header::parse_range_header;

use super::{problem::Problem, request::SessionRequest, stall};
use crate::{
    budget::Holder,
    hub::{Hub, Resources},
    refusal::Refusal,
    user::User,
};

/// A file that is opened in a tab gets no origin, runs nothing, and loads only itself. A browser's own
/// page for a picture or a player needs the last three.
const POLICY: &str =
    "sandbox; default-src 'none'; img-src 'self'; media-src 'self'; style-src 'unsafe-inline'";

/// How much of a file a request gets.
enum Extent {
    /// Its sender has the file already.
    Nothing,
    Whole,
    Part(Range<usize>),
    PastTheEnd,
}

pub async fn file(
    State(hub): State<Arc<Hub>>,
    SessionRequest { caller, session, key }: SessionRequest,
    headers: HeaderMap,
) -> Result<Response, Problem> {
    let not_found =
        || Problem::new(StatusCode::NOT_FOUND, "the session shows no file with this hash");
    let (selection, user) = (caller.selection(Targets::ALL)?, caller.grant.user);
    let hash = key.unwrap_or_default();
    let tag = tag_of(&hash).ok_or_else(not_found)?;
    // Even a 304 looks for the file, so that a browser stops showing one that has been deleted.
    let answer = move |file, resources: &Resources| respond(file, tag, &headers, resources, user);
    let handle = hub.open(&session, None, Holder::brief(user)).await?;
    handle.file(hash, selection, answer).await?.ok_or_else(not_found)
}

/// `None` for what is no SHA-256 in hex, which is not worth a session's load.
fn tag_of(hash: &str) -> Option<ETag> {
    let is_hash = hash.len() == 64 && hash.bytes().all(|byte| byte.is_ascii_hexdigit());
    is_hash.then(|| format!("\"{hash}\"").parse().ok())?
}

fn respond(
    file: File,
    tag: ETag,
    request: &HeaderMap,
    resources: &Resources,
    user: User,
) -> Result<Response, Refusal> {
    let size = file.bytes.len();
    let described = presentation::headers(&file.media_type, file.name.as_deref());
    let content = |bytes: Vec<u8>| {
        let length = [(header::CONTENT_LENGTH, bytes.len())];
        let body = stall::in_pieces(resources.responses.response(bytes, user)?);
        Ok::<_, Refusal>((described, length, body).into_response())
    };
    let mut response = match extent(request, &tag, size) {
        Extent::Nothing => StatusCode::NOT_MODIFIED.into_response(),
        Extent::Whole => content(file.bytes)?,
        Extent::Part(part) => {
            let range = format!("bytes {}-{}/{size}", part.start, part.end - 1);
            let content = content(file.bytes[part].to_vec())?;
            (StatusCode::PARTIAL_CONTENT, [(header::CONTENT_RANGE, range)], content).into_response()
        }
        Extent::PastTheEnd => {
            let detail = format!("the file has {size} bytes, and none of them in that range");
            let problem = Problem::new(StatusCode::RANGE_NOT_SATISFIABLE, detail);
            let range = [(header::CONTENT_RANGE, format!("bytes */{size}"))];
            return Ok((range, problem).into_response());
        }
    };
    response.headers_mut().typed_insert(tag);
    let headers = [
        (header::CACHE_CONTROL, "private, no-cache"),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::CONTENT_SECURITY_POLICY, POLICY),
        (header::ACCEPT_RANGES, "bytes"),
    ];
    Ok((headers, response).into_response())
}

/// RFC 9110 lets a server ignore a `Range`. This one does if it cannot read it, or it has several parts.
fn extent(request: &HeaderMap, tag: &ETag, size: usize) -> Extent {
    if request.typed_get::<IfNoneMatch>().is_some_and(|held| !held.precondition_passes(tag)) {
        return Extent::Nothing;
    }
    let is_same = |held: IfRange| !held.is_modified(Some(tag), None);
    if request.contains_key(header::IF_RANGE) && !request.typed_get().is_some_and(is_same) {
        return Extent::Whole;
    }
    let asked =
        request.get(header::RANGE).and_then(|it| parse_range_header(it.to_str().ok()?).ok());
    let Some(asked) = asked.filter(|asked| asked.len() == 1) else { return Extent::Whole };
    match asked.validate(size as u64).as_deref() {
        Ok([part]) => Extent::Part(*part.start() as usize..*part.end() as usize + 1),
        _ => Extent::PastTheEnd,
    }
}
