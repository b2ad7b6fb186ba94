//! Errors as `application/problem+json`.

use axum::{
    http::{StatusCode, header},
    response::{IntoResponse, Response},
};
use foldgate_projection::{
    Fault,
    driver::{End, EndReason, NotSettled},
};
use serde_json::json;

use crate::{folding::SettleError, log, refusal::Refusal};

/// RFC 6750 wants a parameter after the scheme, and Swift's `URLSession` on Linux crashes without one.
const CHALLENGE: &str = r#"Bearer realm="foldgate""#;

#[derive(Debug)]
pub struct Problem {
    status: StatusCode,
    detail: String,
}

impl Problem {
    pub fn new(status: StatusCode, detail: impl ToString) -> Self {
        Self { status, detail: detail.to_string() }
    }

    pub fn bad_request(detail: impl ToString) -> Self {
        Self::new(StatusCode::BAD_REQUEST, detail)
    }

    pub fn forbidden(detail: impl ToString) -> Self {
        Self::new(StatusCode::FORBIDDEN, detail)
    }

    /// Names the part of the request that is at fault.
    pub fn about(self, part: &str) -> Self {
        Self { detail: format!("{part}: {}", self.detail), ..self }
    }

    /// For a fault in one of a connection's watches, which has no status of its own to give.
    pub fn into_end(self) -> End {
        let reason = match self.status {
            StatusCode::FORBIDDEN => EndReason::Forbidden,
            status if status.is_client_error() => EndReason::Invalid,
            _ => EndReason::Unavailable,
        };
        End::new(reason, Some(self.detail))
    }
}

impl From<log::Error> for Problem {
    fn from(error: log::Error) -> Self {
        let status = match error {
            log::Error::Unreachable
            | log::Error::Refused(_)
            | log::Error::Changing
            | log::Error::Deferred
            | log::Error::Panicked
            | log::Error::Unreplicated
            | log::Error::Rearranged
            | log::Error::WrongStore(_)
            | log::Error::ArchiveAway
            | log::Error::ArchiveDamaged(_) => StatusCode::SERVICE_UNAVAILABLE,
            log::Error::NotAStream
            | log::Error::NeedsArchive
            | log::Error::GroupBehind
            | log::Error::TooFewIds => StatusCode::CONFLICT,
            log::Error::AfterIsGone | log::Error::AfterIsAmbiguous => StatusCode::CONFLICT,
            log::Error::Full => StatusCode::INSUFFICIENT_STORAGE,
            log::Error::BadPage => StatusCode::BAD_REQUEST,
        };
        Self::new(status, error)
    }
}

impl From<Refusal> for Problem {
    fn from(refusal: Refusal) -> Self {
        Self::new(StatusCode::SERVICE_UNAVAILABLE, refusal)
    }
}

impl From<SettleError> for Problem {
    fn from(error: SettleError) -> Self {
        match error {
            SettleError::Refused(refusal) => refusal.into(),
            SettleError::NotSettled(NotSettled::UnknownMessage) => {
                Self::new(StatusCode::NOT_FOUND, "the chat shows no message with this id")
            }
            SettleError::NotSettled(NotSettled::OverLimit(fault)) => {
                let is_deep = matches!(fault, Fault::TooDeep(_));
                let limit = if is_deep { "max-nesting" } else { "max-event-size" };
                let detail = format!("an entry of the settled log {fault}; raise `{limit}`");
                Self::new(StatusCode::UNPROCESSABLE_ENTITY, detail)
            }
            SettleError::NotSettled(differs) => {
                Self::new(StatusCode::INTERNAL_SERVER_ERROR, differs)
            }
        }
    }
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        let Self { status, detail } = self;
        let body = json!({ "type": "about:blank", "title": status.canonical_reason(), "status": status.as_u16(), "detail": detail });
        let headers = [
            (header::CONTENT_TYPE, "application/problem+json"),
            (header::CACHE_CONTROL, "no-store"),
        ];
        let advice = match status {
            StatusCode::SERVICE_UNAVAILABLE => Some([(header::RETRY_AFTER, "1")]),
            StatusCode::UNAUTHORIZED => Some([(header::WWW_AUTHENTICATE, CHALLENGE)]),
            _ => None,
        };
        (status, headers, advice, format!("{body}\n")).into_response()
    }
}
