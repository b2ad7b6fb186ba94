//! One writer for each format. To add one, write its file and list it in [`HistoryFormat::ALL`].

mod ag_ui;
mod ai_sdk;
mod anthropic;
mod bedrock;
mod chat_completions;
mod gemini;
mod langchain;
mod responses;

use std::{fmt, str::FromStr};

use super::{message::Messages, output::Output};
use crate::{event::Format, selection::UnknownName};

/// A provider's or an SDK's way of writing messages. It is parsed from its name, such as `anthropic`.
#[derive(Clone, Copy, Debug)]
pub struct HistoryFormat {
    name: &'static str,
    /// The notes that it is given.
    pub(super) own: Format,
    /// It goes to an agent's framework, and not straight to a model.
    pub(super) is_for_agent: bool,
    pub(super) write: fn(Messages<'_, '_>, &mut Output),
}

impl HistoryFormat {
    /// Every format.
    pub const ALL: &[Self] = &[
        Self { name: "ai-sdk", own: Format::AiSdk, is_for_agent: true, write: ai_sdk::write },
        Self { name: "ag-ui", own: Format::AgUi, is_for_agent: true, write: ag_ui::write },
        Self {
            name: "anthropic",
            own: Format::Anthropic,
            is_for_agent: false,
            write: anthropic::write,
        },
        Self {
            name: "openai-responses",
            own: Format::Responses,
            is_for_agent: false,
            write: responses::write,
        },
        Self {
            name: "openai-chat",
            own: Format::Chat,
            is_for_agent: false,
            write: chat_completions::write,
        },
        Self { name: "gemini", own: Format::Gemini, is_for_agent: false, write: gemini::write },
        Self { name: "bedrock", own: Format::Bedrock, is_for_agent: false, write: bedrock::write },
        Self {
            name: "langchain",
            own: Format::LangChain,
            is_for_agent: true,
            write: langchain::write,
        },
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
