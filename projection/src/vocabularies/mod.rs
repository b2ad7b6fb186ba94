//! From a producer's events to the typed ones. A vocabulary decodes an event, which needs no memory
//! and may fail, and then tells the ledger what it says.

mod acp;
mod adk;
mod ag_ui;
mod ai_sdk;
mod anthropic;
mod arguments;
mod bedrock;
mod blocks;
mod chat_completions;
mod claude_code;
mod content;
mod decoder;
mod gemini;
mod json;
mod keyed;
mod langgraph;
mod layout;
mod loose;
mod losses;
mod native;
mod openai_agents;
mod overlap;
mod recent;
mod requests;
mod responses;
mod scanner;
mod tagged;
mod think;
mod translator;
mod vocabulary;

use self::json::mentions;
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
        .with(gemini::Gemini)
        .with(adk::Adk)
        .with(bedrock::Bedrock)
        .with(langgraph::LangGraph)
        .with(openai_agents::OpenAiAgents)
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
fn passed_over(name: &str, json: &str) -> usize {
    match name {
        "AIMessageChunk" => 9,
        _ if name.starts_with(|first: char| first.is_ascii_uppercase()) => 1,
        "text-delta" | "reasoning-delta" | "tool-input-delta" => 2,
        "content_block_delta" => 3,
        _ if name.starts_with("response.") => 4,
        "stream_event" => 5,
        "raw_response_event" | "raw_model_stream_event" => 8,
        "messages" | "event" => 9,
        // With no type, the first key has to tell.
        "" if json.starts_with(r#"{"event""#) => 9,
        "" if json.starts_with(r#"{"contentBlock"#) || json.starts_with(r#"{"modelStream"#) => 10,
        "" if json.starts_with(r#"{"model"#) && !mentions!(json, r#""choices""#) => 11,
        "" if json.starts_with(r#"{"candidates""#) || json.starts_with(r#"{"sdk"#) => 12,
        "" => 3,
        _ => 0,
    }
}
