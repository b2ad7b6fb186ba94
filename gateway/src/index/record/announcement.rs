//! An entry of the activity stream.

use std::collections::BTreeMap;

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
    pub bill: Option<Bill>,
}

/// The tokens on an entry.
pub struct Bill {
    /// A consumer knows a repeat by this.
    pub receipt: String,
    by_model: BTreeMap<Option<Box<str>>, Tokens>,
}

impl Bill {
    pub fn new(receipt: String) -> Self {
        Self { receipt, by_model: BTreeMap::new() }
    }

    pub fn add(&mut self, model: Option<&str>, tokens: Tokens) {
        let sum = self.by_model.entry(model.map(Into::into)).or_default();
        *sum = *sum + tokens;
    }

    pub fn total(&self) -> Tokens {
        self.by_model.values().copied().sum()
    }

    /// Each model's share, unless the entry's own `model` has it all. That has the tokens that name none.
    fn shares(&self, own: &str) -> Option<Value> {
        let mut shares = BTreeMap::<_, Tokens>::new();
        for (model, tokens) in &self.by_model {
            let sum = shares.entry(model.as_deref().unwrap_or(own)).or_default();
            *sum = *sum + *tokens;
        }
        shares.retain(|_, tokens| !tokens.is_empty());
        let has_others = shares.keys().any(|model| *model != own);
        has_others.then(|| shares.into_iter().map(|(model, it)| (model, it.to_json())).collect())
    }
}

impl Announcement {
    /// Each name and value is a string.
    pub fn fields(&self) -> impl Iterator<Item = Value> {
        let Self { session, change, turn, position, entry, outcome, model, bill } = self;
        let shares =
            bill.as_ref().and_then(|bill| bill.shares(model.as_deref().unwrap_or_default()));
        let fields = [
            ("session", Some(json!(session))),
            ("change", Some(json!(change))),
            ("turn", Some(json!(turn.map(|turn| turn.to_string()).unwrap_or_default()))),
            ("position", Some(json!(position.to_string()))),
            ("entry", Some(json!(entry.to_string()))),
            ("outcome", outcome.map(|outcome| json!(outcome))),
            ("model", model.as_ref().map(|model| json!(model))),
            ("usage", bill.as_ref().map(|bill| json!(bill.total().to_json().to_string()))),
            ("models", shares.map(|shares| json!(shares.to_string()))),
            ("receipt", bill.as_ref().map(|bill| json!(bill.receipt))),
        ];
        fields.into_iter().filter_map(|(name, value)| Some([json!(name), value?])).flatten()
    }
}
