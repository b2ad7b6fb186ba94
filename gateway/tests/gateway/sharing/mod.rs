//! One user cannot use up what the others need. Ann takes all that she can, and Bob needs little.

mod budgets;
mod loads;

use serde_json::{Value, json};

use crate::support::{Gateway, Watches, tokens::sign};

/// For the sessions whose ids begin with this name and a colon.
fn token_of(user: &str) -> String {
    let sessions = [format!("{user}:*"), "shared".into()];
    sign(json!({ "sub": user, "sessions": sessions, "publish": true, "inspect": true }))
}

fn query_of(user: &str) -> String {
    format!("token={}", token_of(user))
}

/// A request's `watch`, with a tag for each.
fn tagged(watches: impl IntoIterator<Item = Value>) -> Value {
    let tag = |(nth, mut watch): (usize, Value)| {
        watch["tag"] = nth.to_string().into();
        watch
    };
    watches.into_iter().enumerate().map(tag).collect()
}

/// Waits until each of the watches has had a snapshot or an `end`.
async fn open_all(gateway: &Gateway, token: &str, wanted: &Value) -> Watches {
    let mut watches = Watches::open(gateway.watching(wanted).bearer_auth(token)).await;
    while watches.views.len() < wanted.as_array().unwrap().len() {
        watches.next().await.expect("the connection ended");
    }
    watches
}
