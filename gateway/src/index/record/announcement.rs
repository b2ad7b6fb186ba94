//! An entry of the activity stream.

use foldgate_projection::event::{Tokens, TurnOutcome};
use serde_json::{Value, json};

use crate::{log::EntryId, session_id::SessionId};

pub struct Announcement {
    pub session: SessionId,
    pub change: &'static str,
    pub turn: Option<u64>,
    pub position: u64,
    pub entry: EntryId,
    pub outcome: Option<TurnOutcome>,
    pub model: Option<Box<str>>,
    /// With the receipt by which a consumer knows a repeat.
    pub usage: Option<(Tokens, String)>,
}

impl Announcement {
    /// Each name and value is a string.
    pub fn fields(&self) -> impl Iterator<Item = Value> {
        let Self { session, change, turn, position, entry, outcome, model, usage } = self;
        let fields = [
            ("session", Some(json!(session))),
            ("change", Some(json!(change))),
            ("turn", Some(json!(turn.map(|turn| turn.to_string()).unwrap_or_default()))),
            ("position", Some(json!(position.to_string()))),
            ("entry", Some(json!(entry.to_string()))),
            ("outcome", outcome.map(|outcome| json!(outcome))),
            ("model", model.as_ref().map(|model| json!(model))),
            ("usage", usage.as_ref().map(|(tokens, _)| json!(tokens.to_json().to_string()))),
            ("receipt", usage.as_ref().map(|(_, receipt)| json!(receipt))),
        ];
        fields.into_iter().filter_map(|(name, value)| Some([json!(name), value?])).flatten()
    }
}
