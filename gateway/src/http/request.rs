//! Reads a request's path and parameters, and holds them against the request's grant.

use std::{collections::HashMap, fmt::Display, str::FromStr, sync::Arc, time::Duration};

use axum::{
    extract::{FromRequestParts, Path, Query},
    http::{StatusCode, request::Parts as RequestParts},
};
use foldgate_projection::{Parts, Selection, Target, Targets, Window, driver::writer_name};
use serde_json::{Map, Value};

use super::{encoding::Encoding, problem::Problem};
use crate::{
    auth::Grant,
    hub::ViewQuery,
    index::{Filter, ListQuery},
    scope::Scope,
    session_id::SessionId,
};

/// A cadence is rounded up to one of these, so that viewers share groups and frames.
const CADENCES: [u64; 10] = [0, 8, 16, 33, 50, 100, 200, 250, 500, 1000];
const DEFAULT_CADENCE: u64 = 33;
const DEFAULT_WINDOW: usize = 50;

/// A request's query parameters and what it is allowed.
pub struct Caller {
    pub grant: Arc<Grant>,
    pub encoding: Encoding,
    parameters: Vec<(String, String)>,
    last_event_id: Option<String>,
}

impl<S: Sync> FromRequestParts<S> for Caller {
    type Rejection = Problem;

    async fn from_request_parts(request: &mut RequestParts, _: &S) -> Result<Self, Problem> {
        let grant = request
            .extensions
            .remove()
            .ok_or_else(|| Problem::new(StatusCode::UNAUTHORIZED, "a token is needed"))?;
        let Query(parameters) = Query::try_from_uri(&request.uri).map_err(Problem::bad_request)?;
        let header = request.headers.get("last-event-id").filter(|id| !id.is_empty());
        let last_event_id = header.map(|id| String::from_utf8_lossy(id.as_bytes()).into());
        Ok(Self {
            grant,
            encoding: Encoding::accepted(&request.headers),
            parameters,
            last_event_id,
        })
    }
}

impl Caller {
    /// With an object's members for parameters. A list of names stands for them with commas between.
    pub fn from_json(members: &Map<String, Value>, grant: Arc<Grant>) -> Self {
        let text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), Into::into);
        let parameter = |(name, value): (&String, &Value)| match value {
            Value::Null => None,
            Value::Array(items) => {
                Some((name.clone(), Vec::from_iter(items.iter().map(text)).join(",")))
            }
            value => Some((name.clone(), text(value))),
        };
        Self {
            grant,
            encoding: Encoding::Plain,
            parameters: members.iter().filter_map(parameter).collect(),
            last_event_id: None,
        }
    }

    pub fn check_may_publish(&self) -> Result<(), Problem> {
        let refusal = || Problem::forbidden("the token does not allow publishing");
        self.grant.publish.then_some(()).ok_or_else(refusal)
    }

    pub fn check_may_erase(&self) -> Result<(), Problem> {
        let refusal = || Problem::forbidden("the token does not allow erasing");
        self.grant.erase.then_some(()).ok_or_else(refusal)
    }

    /// The grant's sessions that have this prefix, or with an empty one, all of them.
    pub fn scope_under(&self, prefix: &str) -> Result<Scope, Problem> {
        let scope = self.grant.sessions.under(prefix);
        if scope.is_empty() && !prefix.is_empty() {
            return Err(Problem::forbidden("the token allows no session with this prefix"));
        }
        Ok(scope)
    }

    /// For what is only ever given whole. `what` names it.
    pub fn check_hides_nothing(&self, what: &str) -> Result<(), Problem> {
        if self.grant.hide != Parts::NONE {
            return Err(Problem::forbidden(format!("{what} needs a token that hides no part")));
        }
        if self.parameter("hide")?.is_some_and(|hide: Parts| hide != Parts::NONE) {
            return Err(Problem::bad_request(format!("parameter `hide` does not apply to {what}")));
        }
        Ok(())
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

    /// Refuses any other parameter, and one that is repeated.
    pub fn check_parameters(&self, known: &[&str]) -> Result<(), Problem> {
        if let Some((name, _)) = self.parameters.iter().find(|(name, _)| !known.contains(&&**name))
        {
            return Err(Problem::bad_request(format!("this route has no parameter `{name}`")));
        }
        known.iter().try_for_each(|name| self.parameter::<String>(name).map(drop))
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

/// What a stream or a view is asked to show.
impl Caller {
    pub fn session(&self, id: &str) -> Result<SessionId, Problem> {
        let session = id.parse().map_err(Problem::bad_request)?;
        let refusal = || Problem::forbidden("the token does not allow this session");
        self.grant.sessions.covers(&session).then_some(session).ok_or_else(refusal)
    }

    /// Some proxies hold a compressed stream back, so a stream's caller must ask for one.
    pub fn stream_encoding(&self) -> Result<Encoding, Problem> {
        Ok(if self.parameter("compress")? == Some(true) { self.encoding } else { Encoding::Plain })
    }

    pub fn view_query(&self) -> Result<ViewQuery, Problem> {
        let window = self.window()?;
        let cadence = self.parameter("cadence")?.unwrap_or(DEFAULT_CADENCE);
        let cadence = CADENCES.into_iter().find(|step| *step >= cadence);
        let cadence = cadence
            .ok_or_else(|| Problem::bad_request("parameter `cadence` must be from 0 to 1000"))?;
        Ok(ViewQuery {
            cursor: self.cursor()?,
            selection: self.selection(Selection::default().targets)?,
            window,
            cadence: Duration::from_millis(cadence),
        })
    }

    /// For the sessions with this prefix, of those that the grant covers.
    pub fn list_query(&self, prefix: &str) -> Result<ListQuery, Problem> {
        if !prefix.is_empty() && (!prefix.ends_with(':') || prefix.parse::<SessionId>().is_err()) {
            return Err(Problem::bad_request(
                "a prefix is the start of a session id, and ends in `:`",
            ));
        }
        let (filter, window, cursor) = (self.filter()?, self.window()?, self.cursor()?);
        // A title is from the chat, and the rest from the status.
        if ![Target::Chat, Target::Status].into_iter().all(|it| self.grant.targets.contains(it)) {
            return Err(Problem::forbidden(
                "a list needs a token with the targets chat and status",
            ));
        }
        Ok(ListQuery { scope: self.scope_under(prefix)?, filter, window, cursor })
    }

    fn filter(&self) -> Result<Arc<Filter>, Problem> {
        Ok(Arc::new(Filter {
            states: self.parameter("state")?.unwrap_or_default(),
            labels: self.parameter("label")?.unwrap_or_default(),
            words: self.parameter("q")?.unwrap_or_default(),
        }))
    }

    fn window(&self) -> Result<Window, Problem> {
        match self.parameter::<String>("window")?.as_deref() {
            None => Ok(Window::Newest(DEFAULT_WINDOW)),
            Some("all") => Ok(Window::All),
            Some(count) => count.parse().map(Window::Newest).map_err(|_| {
                Problem::bad_request("parameter `window` must be a whole number or `all`")
            }),
        }
    }

    fn cursor(&self) -> Result<Option<String>, Problem> {
        Ok(self.last_event_id.clone().or(self.parameter("cursor")?).filter(|it| !it.is_empty()))
    }
}

/// A request about one session that its grant covers.
pub struct SessionRequest {
    pub session: SessionId,
    pub caller: Caller,
    /// A node's key or a file's hash, on their routes.
    pub key: Option<String>,
}

impl<S: Send + Sync> FromRequestParts<S> for SessionRequest {
    type Rejection = Problem;

    async fn from_request_parts(request: &mut RequestParts, state: &S) -> Result<Self, Problem> {
        let caller = Caller::from_request_parts(request, state).await?;
        let path = Path::<HashMap<String, String>>::from_request_parts(request, state).await;
        let Path(mut path) = path.map_err(Problem::bad_request)?;
        let session = caller.session(&path.remove("id").unwrap_or_default())?;
        Ok(Self { session, caller, key: path.remove("key").or(path.remove("hash")) })
    }
}
