//! From a producer's events to the typed ones. A vocabulary decodes an event, which needs no memory
//! and may fail, and then tells the ledger what it says.

mod acp;
mod ag_ui;
mod ai_sdk;
mod anthropic;
mod arguments;
mod blocks;
mod chat_completions;
mod claude_code;
mod content;
mod decoder;
mod json;
mod layout;
mod loose;
mod losses;
mod native;
mod recent;
mod requests;
mod responses;
mod scanner;
mod tagged;
mod think;
mod translator;
mod vocabulary;

pub(crate) use self::{
    chat_completions::{REASONING_FIELD, TEXT_FIELD},
    decoder::{Bad, Decoder, Line, Reading},
    json::Millis,
    translator::{Saved, Translated, Translator},
};
pub use self::{losses::Losses, vocabulary::Vocabulary};

/// Reads the built-in vocabularies. An event is offered to the last of them first.
pub(crate) fn built_in() -> Decoder {
    Decoder::new(native::members)
        .with(requests::Requests)
        .with(chat_completions::ChatCompletions)
        .with(acp::Acp)
        .with(claude_code::ClaudeCode)
        .with(responses::Responses)
        .with(anthropic::Anthropic)
        .with_unnumbered(ai_sdk::AiSdk)
        .with_unnumbered(ag_ui::AgUi)
        .with(native::Native)
        .passing_over(passed_over)
}

/// How many of them, from the last, are sure to decline an event of this type. Not offering them the
/// tokens of the others saves up to a tenth of the fold.
fn passed_over(name: &str) -> usize {
    match name {
        _ if name.starts_with(|first: char| first.is_ascii_uppercase()) => 1,
        "text-delta" | "reasoning-delta" | "tool-input-delta" => 2,
        "content_block_delta" | "" => 3,
        _ if name.starts_with("response.") => 4,
        "stream_event" => 5,
        _ => 0,
    }
}
