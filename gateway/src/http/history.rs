//! The model's history, for a backend that is about to make its next request.

use std::{sync::Arc, time::Instant};

use axum::{extract::State, response::Response};
use foldgate_projection::HistoryFormat;

use super::{
    problem::Problem,
    request::{Caller, SessionRequest},
    view::{JSON, encoded},
};
use crate::{budget::Holder, hub::Hub, telemetry::METRICS};

pub async fn history(
    State(hub): State<Arc<Hub>>,
    SessionRequest { caller, session, .. }: SessionRequest,
) -> Result<Response, Problem> {
    check_access(&caller)?;
    let format = caller.parameter("format")?.ok_or_else(|| {
        let names = Vec::from_iter(HistoryFormat::ALL.iter().map(ToString::to_string)).join(", ");
        Problem::bad_request(format!("parameter `format` is needed: one of {names}"))
    })?;
    let begun = Instant::now();
    let handle = hub.open(&session, None, Holder::brief(caller.grant.user)).await?;
    let history = handle.history(format).await?;
    METRICS.history.record(begun.elapsed());
    encoded(JSON, history, &caller).await
}

/// A provider takes a history only whole, so nothing can be hidden in one.
fn check_access(caller: &Caller) -> Result<(), Problem> {
    if !caller.grant.publish && !caller.grant.inspect {
        return Err(Problem::forbidden("a history needs a token with `publish` or `inspect`"));
    }
    caller.check_hides_nothing("a history")
}
