//! What a failed request to a store means.

use object_store::{
    RetryError,
    client::{HttpError, HttpErrorKind},
};
use tokio::time::error::Elapsed;

/// The library's errors quote most of their causes, so a chain of them would say everything twice.
pub fn describe(error: &anyhow::Error) -> String {
    let (text, root) = (error.to_string(), error.root_cause().to_string());
    if transport_fault(error) == Some(HttpErrorKind::InvalidRequest) {
        format!("{text}: {root} (an http:// endpoint needs AWS_ALLOW_HTTP=true)")
    } else if text.contains(&root) {
        text
    } else {
        format!("{text}: {root}")
    }
}

/// Whether the store may only be away, and has refused nothing.
pub fn is_passing(error: &anyhow::Error) -> bool {
    let status = error.chain().find_map(|cause| cause.downcast_ref().and_then(RetryError::status));
    error.is::<Elapsed>()
        || matches!(status.map(|status| status.as_u16()), Some(429 | 500 | 502..=504))
        || transport_fault(error).is_some_and(|kind| kind != HttpErrorKind::InvalidRequest)
}

fn transport_fault(error: &anyhow::Error) -> Option<HttpErrorKind> {
    error.chain().find_map(|cause| cause.downcast_ref().map(HttpError::kind))
}
