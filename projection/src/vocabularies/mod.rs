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
mod typed;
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

/// The same vocabularies, in the order in which they are offered an event.
enum Place {
    Native,
    AgUi,
    AiSdk,
    Anthropic,
    Responses,
    ClaudeCode,
    _Acp,
    _ChatCompletions,
    OpenAiAgents,
    LangGraph,
    Bedrock,
    Adk,
    Gemini,
}

/// How many of them are sure to decline an event of this type. Not offering them the tokens of the
/// others saves up to a tenth of the fold.
fn passed_over(name: &str, json: &str) -> usize {
    // Matching a name against "" calls `memcmp` on no memory, which some processors take long over.
    let first = if name.is_empty() { first_for_start(json) } else { first_for_type(name) };
    first as usize
}

fn first_for_type(name: &str) -> Place {
    match name {
        "AIMessageChunk" | "messages" | "event" => Place::LangGraph,
        _ if name.starts_with(|first: char| first.is_ascii_uppercase()) => Place::AgUi,
        "text-delta" | "reasoning-delta" | "tool-input-delta" => Place::AiSdk,
        "content_block_delta" => Place::Anthropic,
        _ if name.starts_with("response.") => Place::Responses,
        "stream_event" => Place::ClaudeCode,
        "raw_response_event" | "raw_model_stream_event" => Place::OpenAiAgents,
        _ => Place::Native,
    }
}

/// With no type, only a start that no other vocabulary's event has can tell.
fn first_for_start(json: &str) -> Place {
    let begins = |start| json.starts_with(start);
    if begins(r#"{"contentBlockDelta""#) {
        Place::Bedrock
    } else if begins(r#"{"event":"on_"#) || begins(r#"{"event": "on_"#) {
        Place::LangGraph
    } else if begins(r#"{"candidates""#) || begins(r#"{"sdkHttp"#) || begins(r#"{"sdk_http"#) {
        Place::Gemini
    } else if (begins(r#"{"modelVersion""#) || begins(r#"{"model_version""#))
        && !mentions!(json, r#""choices""#)
    {
        Place::Adk
    } else {
        Place::Anthropic
    }
}
