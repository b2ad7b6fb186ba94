//! Reads a session route's path and parameters, and holds them against the request's grant.

use std::{collections::HashMap, fmt::Display, str::FromStr, sync::Arc, time::Duration};

use axum::{
    extract::{FromRequestParts, Path, Query},
    http::{StatusCode, request::Parts as RequestParts},
};
use foldgate_projection::{Parts, Selection, Targets, Window, driver::writer_name};

use super::problem::Problem;
use crate::{auth::Grant, hub::Wish, session_id::SessionId};

/// A cadence is rounded up to one of these, so that viewers share lanes and frames.
const CADENCES: [u64; 10] = [0, 8, 16, 33, 50, 100, 200, 250, 500, 1000];
const DEFAULT_CADENCE: u64 = 33;
const DEFAULT_WINDOW: usize = 50;

/// A request's query parameters and what it is allowed.
pub struct Caller {
    pub grant: Arc<Grant>,
    parameters: Vec<(String, String)>,
}

impl<S: Sync> FromRequestParts<S> for Caller {
    type Rejection = Problem;

    async fn from_request_parts(request: &mut RequestParts, _: &S) -> Result<Self, Problem> {
        let grant = request
            .extensions
            .remove()
            .ok_or_else(|| Problem::new(StatusCode::UNAUTHORIZED, "a token is needed"))?;
        let Query(parameters) = Query::try_from_uri(&request.uri).map_err(Problem::bad_request)?;
        Ok(Self { grant, parameters })
    }
}

impl Caller {
    pub fn check_may_publish(&self) -> Result<(), Problem> {
        let refusal = || Problem::forbidden("the token does not allow publishing");
        self.grant.publish.then_some(()).ok_or_else(refusal)
    }

    pub fn parameter<T: FromStr<Err: Display>>(&self, name: &str) -> Result<Option<T>, Problem> {
        let mut values =
            self.parameters.iter().filter(|(key, _)| key == name).map(|(_, value)| value);
        let value = values.next().map(|value| value.parse());
        if values.next().is_some() {
            return Err(Problem::bad_request(format!(
                "parameter `{name}` is given more than once"
            )));
        }
        value
            .transpose()
            .map_err(|error| Problem::bad_request(format!("parameter `{name}`: {error}")))
    }

    /// The parameters `writer` and `index`.
    pub fn writer(&self) -> Result<Option<(Arc<str>, u64)>, Problem> {
        match (self.parameter::<String>("writer")?, self.parameter("index")?) {
            (None, None) => Ok(None),
            (Some(name), Some(index)) => match writer_name(name.as_bytes()) {
                Ok(name) => Ok(Some((name.into(), index))),
                Err(fault) => Err(Problem::bad_request(format!("the request {fault}"))),
            },
            _ => Err(Problem::bad_request("parameters `writer` and `index` only go together")),
        }
    }

    /// Without a `targets` parameter: as much of `default` as the grant allows.
    pub fn selection(&self, default: Targets) -> Result<Selection, Problem> {
        let forbidden = Targets::ALL.without(self.grant.targets);
        let allowed = Some(default.without(forbidden)).filter(|allowed| *allowed != Targets::NONE);
        let targets = self.parameter("targets")?.or(allowed).unwrap_or(default);
        if targets == Targets::NONE {
            return Err(Problem::bad_request("parameter `targets` names no target"));
        }
        let refused = targets.without(self.grant.targets);
        if refused != Targets::NONE {
            return Err(Problem::forbidden(format!(
                "the token does not allow the targets {refused}"
            )));
        }
        Ok(Selection::new(
            targets,
            self.parameter("hide")?.unwrap_or(Parts::NONE).union(self.grant.hide),
        ))
    }
}

/// A request about one session that its grant covers.
pub struct SessionRequest {
    pub session: SessionId,
    pub caller: Caller,
    /// The node route's key.
    pub key: Option<String>,
    last_event_id: Option<String>,
}

impl<S: Send + Sync> FromRequestParts<S> for SessionRequest {
    type Rejection = Problem;

    async fn from_request_parts(request: &mut RequestParts, state: &S) -> Result<Self, Problem> {
        let caller = Caller::from_request_parts(request, state).await?;
        let path = Path::<HashMap<String, String>>::from_request_parts(request, state).await;
        let Path(mut path) = path.map_err(Problem::bad_request)?;
        let session =
            path.remove("id").unwrap_or_default().parse().map_err(Problem::bad_request)?;
        if !caller.grant.covers(&session) {
            return Err(Problem::forbidden("the token does not allow this session"));
        }
        let header = request.headers.get("last-event-id").filter(|id| !id.is_empty());
        let last_event_id = header.map(|id| String::from_utf8_lossy(id.as_bytes()).into());
        Ok(Self { session, caller, key: path.remove("key"), last_event_id })
    }
}

impl SessionRequest {
    pub fn wish(&self) -> Result<Wish, Problem> {
        let caller = &self.caller;
        let window = match caller.parameter::<String>("window")?.as_deref() {
            None => Window::Newest(DEFAULT_WINDOW),
            Some("all") => Window::All,
            Some(count) => Window::Newest(count.parse().map_err(|_| {
                Problem::bad_request("parameter `window` must be a whole number or `all`")
            })?),
        };
        let cadence = caller.parameter("cadence")?.unwrap_or(DEFAULT_CADENCE);
        let cadence = CADENCES.into_iter().find(|step| *step >= cadence);
        let cadence = cadence
            .ok_or_else(|| Problem::bad_request("parameter `cadence` must be from 0 to 1000"))?;
        let cursor = self
            .last_event_id
            .clone()
            .or(caller.parameter("cursor")?)
            .filter(|cursor| !cursor.is_empty());
        Ok(Wish {
            selection: caller.selection(Selection::default().targets)?,
            window,
            cadence: Duration::from_millis(cadence),
            cursor,
        })
    }
}
