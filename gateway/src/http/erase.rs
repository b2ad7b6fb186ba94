//! `DELETE` of a session: removes its log, archive, checkpoint and summary.

use axum::{extract::State, http::StatusCode};

use super::{problem::Problem, request::SessionRequest, services::Services};
use crate::{log, telemetry::METRICS};

pub async fn erase(
    State(Services { hub, index, .. }): State<Services>,
    SessionRequest { caller, session, .. }: SessionRequest,
) -> Result<StatusCode, Problem> {
    caller.check_may_erase()?;
    let admission = hub.admit()?;
    // In a task of its own, so that a client that hangs up does not leave it half done.
    let erasure = tokio::spawn(async move {
        let _admission = admission;
        hub.log.erase(&session).await?;
        METRICS.erased.increment(1);
        index.forget(&session).await?;
        Ok::<_, log::Error>(StatusCode::NO_CONTENT)
    });
    Ok(erasure.await.unwrap_or(Err(log::Error::Panicked))?)
}
