//! One thing that a stream follows: a session, or a list of them.

use std::sync::Arc;

use futures_util::FutureExt;
use serde_json::{Map, Value};
use tokio::sync::Semaphore;

use super::{open_stream::Opening, problem::Problem, request::Caller, services::Services};
use crate::{
    auth::Grant,
    hub::{Hub, ViewQuery},
    index::{ListQuery, Lists},
    outlet::{FrameSource, Outlet},
    refusal::Refusal,
    session_id::SessionId,
};

#[derive(Clone)]
pub enum Watch {
    Session(SessionId, ViewQuery),
    List(Arc<Lists>, ListQuery),
}

impl Watch {
    /// From an item of a request's `watch`, whose members stand for a single stream's parameters.
    pub fn from_json(
        members: &Map<String, Value>,
        grant: &Arc<Grant>,
        services: &Services,
    ) -> Result<Self, Problem> {
        let caller = Caller::from_json(members, grant.clone());
        let given = |name| members.get(name).filter(|value| !value.is_null());
        match (given("session"), given("summaries")) {
            (Some(Value::String(id)), None) => {
                Ok(Self::Session(caller.session(id)?, caller.view_query()?))
            }
            (None, Some(Value::String(prefix))) => {
                check_filters(members)?;
                Ok(Self::List(services.lists()?, caller.list_query(prefix)?))
            }
            _ => Err(Problem::bad_request(
                "a watch needs either `session` or `summaries`, as a string",
            )),
        }
    }

    /// For one of many. They all ask for their loads at once, so one that finds no turn among them
    /// tries again when `retries` lets it.
    pub fn open_among_others(
        self,
        hub: Arc<Hub>,
        outlet: Outlet,
        retries: Arc<Semaphore>,
    ) -> Opening {
        async move {
            match self.clone().open(hub.clone(), outlet.clone()).await {
                Err(Refusal::Limit(Refusal::COLD_LOADS)) => {
                    let _turn = retries.acquire().await;
                    self.open(hub, outlet).await
                }
                opened => opened,
            }
        }
        .boxed()
    }

    pub fn open(self, hub: Arc<Hub>, outlet: Outlet) -> Opening {
        async move {
            match self {
                Self::Session(id, query) => {
                    Ok(Box::new(hub.watch(&id, query, outlet).await?) as Box<dyn FrameSource>)
                }
                Self::List(lists, query) => lists.watch(query, outlet).await,
            }
        }
        .boxed()
    }
}

/// Refuses what would come to mean another filter once it is the text of a parameter.
fn check_filters(members: &Map<String, Value>) -> Result<(), Problem> {
    let is_one = |item: &Value| item.as_str().is_some_and(|it| !it.is_empty() && !it.contains(','));
    match members.get("label") {
        None | Some(Value::Null | Value::String(_)) => {}
        Some(Value::Array(items)) if items.iter().all(is_one) => {}
        _ => {
            return Err(Problem::bad_request(
                "`label` must be a string, or a list of labels that are not empty and have no comma",
            ));
        }
    }
    match members.get("q") {
        None | Some(Value::Null | Value::String(_)) => Ok(()),
        _ => Err(Problem::bad_request("`q` must be a string")),
    }
}
