//! `POST /copy`: makes a new session from what a chat shows.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use axum::{
    body::Body,
    extract::State,
    http::{HeaderMap, StatusCode},
};
use serde::Deserialize;
use tokio::time::sleep;

use super::{
    body::{check_type, receive},
    problem::Problem,
    request::SessionRequest,
};
use crate::{
    folding::FreshFold,
    hub::Hub,
    log::{self, EntryId, NewEvent},
    refusal::Refusal,
    session_id::SessionId,
    settings::{Settings, bytes},
    user::User,
};

const MOST_BYTES: usize = 64 << 10;
/// How soon it looks again whether a hole has closed. Each look is a load, so the wait doubles.
const FIRST_PAUSE: Duration = Duration::from_millis(50);

/// A `through` that is misspelt must not share the whole chat.
#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "an object with `to`")]
struct Wanted {
    to: String,
    through: Option<String>,
}

pub async fn copy(
    State(hub): State<Arc<Hub>>,
    SessionRequest { caller, session, .. }: SessionRequest,
    headers: HeaderMap,
    body: Body,
) -> Result<StatusCode, Problem> {
    caller.check_may_publish()?;
    // A copy has every part, and some other token may read it.
    caller.check_hides_nothing("a copy")?;
    let (user, _admission) = (caller.grant.user, hub.admit()?);
    check_type(&headers, &["application/json"])?;
    let limit = || format!("{} KiB", MOST_BYTES >> 10);
    let (body, _memory) = receive(body, MOST_BYTES, limit, &hub, user).await?;
    let Wanted { to, through } = serde_json::from_slice(&body)
        .map_err(|error| Problem::bad_request(format!("the body is not valid: {error}")))?;
    let to = caller.session(&to).map_err(|problem| problem.about("`to`"))?;
    let taken = || Problem::new(StatusCode::CONFLICT, format!("the session {to} exists already"));
    if log::exists(&*hub.log, &to).await? {
        return Err(taken());
    }

    let source = load(&hub, &session, user).await?;
    let mut copy = source
        .settle(move |mut fold| {
            fold.skip_holes(u64::MAX);
            fold.into_copy(through.as_deref())
        })
        .await?;
    check_size(&copy.events, &hub.settings)?;
    copy.events.iter_mut().take(1).for_each(|first| first.opens = true);
    let is_made = log::begin(&*hub.log, &to, &copy.events).await?;
    is_made.then_some(StatusCode::CREATED).ok_or_else(taken)
}

/// A copy is never mended, so a hole in the log first gets its `gap-wait` to be filled.
async fn load<'a>(hub: &'a Hub, session: &SessionId, user: User) -> Result<FreshFold<'a>, Problem> {
    let (begun, mut pause) = (Instant::now(), FIRST_PAUSE);
    let Settings { gap_wait, request_timeout, .. } = *hub.settings;
    loop {
        let waited = begun.elapsed();
        let source = match FreshFold::load(&hub.resources.loader, session, user).await {
            // Not every fault of a log is worth a retry.
            Err(Refusal::Log(error)) => return Err(error.into()),
            source => source?,
        };
        match source.reader.last_id() {
            None => return Err(Problem::new(StatusCode::NOT_FOUND, "the session has no log")),
            // As a pattern, this constant sends the compiler round in a circle in a release build.
            Some(id) if id == EntryId::START => return Err(log::Error::NotAStream.into()),
            _ if source.fold().waiting_since().is_none() || waited >= gap_wait => {
                return Ok(source);
            }
            _ if waited >= request_timeout => return Err(Refusal::Hole.into()),
            _ => drop(source),
        }
        sleep(pause.min(gap_wait.min(request_timeout) - waited)).await;
        pause *= 2;
    }
}

/// Redis does nothing else while it writes a copy, so that is held to the limits of one append.
fn check_size(events: &[NewEvent], settings: &Settings) -> Result<(), Problem> {
    let Settings { max_request_size, max_request_events, .. } = settings;
    let limit = if events.len() > max_request_events.get() {
        format!("`max-request-events` of {max_request_events}")
    } else if events.iter().map(NewEvent::bytes).sum::<usize>() > bytes(*max_request_size) {
        format!("`max-request-size` of {max_request_size}")
    } else {
        return Ok(());
    };
    Err(Problem::new(StatusCode::UNPROCESSABLE_ENTITY, format!("the copy is over the {limit}")))
}
