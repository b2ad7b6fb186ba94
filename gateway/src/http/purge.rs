//! `POST /purge`: replaces a session's log with its settled form, which has nothing that was deleted.

use axum::{extract::State, http::StatusCode};

use super::{problem::Problem, request::SessionRequest, services::Services};
use crate::{
    folding::{self, PurgeError, Purged},
    log,
    telemetry::METRICS,
};

pub async fn purge(
    State(Services { hub, index, .. }): State<Services>,
    SessionRequest { caller, session, .. }: SessionRequest,
) -> Result<StatusCode, Problem> {
    if !caller.grant.erase {
        return Err(Problem::forbidden("a purge needs a token with `erase`"));
    }
    let (admission, user) = (hub.admit()?, caller.grant.user);
    // In a task of its own, so that a client that hangs up does not leave it half done.
    let purge = tokio::spawn(async move {
        let _admission = admission;
        match folding::purge(&hub.resources.loader, &session, user).await {
            Ok(Some(Purged { at, title })) => {
                METRICS.purged.increment(1);
                index.retitle(&session, at, title).await?;
            }
            Ok(None) => {}
            Err(PurgeError::Log(error)) => return Err(error.into()),
            Err(PurgeError::Failed(error)) => return Err(error.into()),
            Err(unfinished) => return Err(Problem::new(StatusCode::CONFLICT, unfinished)),
        }
        Ok(StatusCode::NO_CONTENT)
    });
    purge.await.unwrap_or_else(|_| Err(log::Error::Panicked.into()))
}
