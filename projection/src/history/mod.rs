//! The conversation as a model's next request should have it.

use std::{fmt, str::FromStr};

use serde::Serialize;
use serde_json::Value;

use crate::{assembler::Store, ledger::LedgerState, selection::UnknownName};

/// A provider's or an SDK's way of writing messages.
#[derive(Clone, Copy, Debug)]
pub struct HistoryFormat {
    name: &'static str,
}

impl HistoryFormat {
    /// Every format.
    pub const ALL: &[Self] = &[
        Self { name: "ai-sdk" },
        Self { name: "ag-ui" },
        Self { name: "anthropic" },
        Self { name: "openai-responses" },
        Self { name: "openai-chat" },
    ];
}

impl fmt::Display for HistoryFormat {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name)
    }
}

impl FromStr for HistoryFormat {
    type Err = UnknownName;

    fn from_str(name: &str) -> Result<Self, UnknownName> {
        Self::ALL.iter().copied().find(|format| format.name == name).ok_or_else(|| {
            let names: Vec<_> = Self::ALL.iter().map(|format| format.name).collect();
            UnknownName { name: name.into(), expected: names.join(",") }
        })
    }
}

/// A session's messages in one format.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct History {
    /// The count of events folded.
    pub position: u64,
    /// They can be sent as they are.
    pub messages: Vec<Value>,
    /// Whether a gap, a trim or a bad entry may have taken something from them.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub incomplete: bool,
}

impl History {
    pub(crate) fn of(_: HistoryFormat, position: u64, _: &Store, _: &LedgerState) -> Self {
        Self { position, messages: Vec::new(), incomplete: false }
    }
}
