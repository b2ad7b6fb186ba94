//! The session's state, as far as viewers may see it. ADK and its tools keep credentials there too.

use serde_json::{Map, Value, json};

use crate::{event::Body, ledger::Ledger};

/// These begin the keys that last for one run, and those that are ADK's own.
const PRIVATE_PREFIXES: [&str; 3] = ["temp:", "_", "adk_"];

/// The ends of names that hold a credential, in lower case and with only their letters. Each of ADK's own
/// credentials has an `authType`, under whatever key it is stored.
const SECRET_NAMES: [&str; 17] = [
    "authtype",
    "authorization",
    "credential",
    "credentials",
    "token",
    "tokencache",
    "secret",
    "secretkey",
    "password",
    "passphrase",
    "cookie",
    "cookies",
    "jwt",
    "accesskey",
    "apikey",
    "privatekey",
    "codeverifier",
];

/// Sets each key of the delta.
pub(super) fn update(delta: &Map<String, Value>, ledger: &mut Ledger<'_>) {
    let is_private = |key: &str| PRIVATE_PREFIXES.iter().any(|it| key.starts_with(it));
    let shown = delta.iter().filter(|(key, _)| !is_private(key) && !is_secret(key));
    let set = |(key, value): (&String, &Value)| {
        let path = format!("/{}", key.replace('~', "~0").replace('/', "~1"));
        // Null, so that the key's earlier value does not pass for the present one.
        json!({ "op": "add", "path": path, "value": (!holds_secret(value)).then_some(value) })
    };
    let patch: Vec<_> = shown.map(set).collect();
    if !patch.is_empty() {
        ledger.report(Body::StatePatch(&patch));
    }
}

fn is_secret(name: &str) -> bool {
    let letters: String = name.chars().filter(char::is_ascii_alphabetic).collect();
    let letters = letters.to_ascii_lowercase();
    SECRET_NAMES.iter().any(|end| letters.ends_with(end))
}

fn holds_secret(value: &Value) -> bool {
    match value {
        Value::Object(members) => {
            members.iter().any(|(name, it)| (is_secret(name) && !it.is_null()) || holds_secret(it))
        }
        Value::Array(items) => items.iter().any(holds_secret),
        // Google's libraries store a credential as JSON in a string.
        Value::String(text) if text.starts_with('{') => {
            serde_json::from_str(text).is_ok_and(|it| holds_secret(&it))
        }
        _ => false,
    }
}
