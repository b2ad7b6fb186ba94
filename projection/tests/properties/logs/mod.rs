//! Generated logs. Each is a list of short scenes, drawn with few ids and with events left out, so
//! that scenes collide, overlap and break off.

mod acp;
mod adk;
mod ag_ui;
mod ai_sdk;
mod anthropic;
mod bedrock;
mod claude_code;
mod edits;
mod gemini;
mod langgraph;
mod native;
mod openai;
mod openai_agents;
pub mod turns;
mod writer;

use fastrand::Rng;
use proptest::{collection::vec, prelude::*};

pub use self::writer::{Event, MARKERS, NEVER_SHOWN, Writer};

type Scene = fn(&mut Writer);

pub static VOCABULARIES: [&[Scene]; 16] = [
    &[native::scene],
    &[ag_ui::scene],
    &[ai_sdk::scene],
    &[anthropic::scene],
    &[claude_code::scene],
    &[claude_code::transcript],
    &[openai::responses],
    &[openai::chat_completions],
    &[acp::scene],
    &[langgraph::scene],
    &[openai_agents::scene],
    &[gemini::scene],
    &[adk::scene],
    &[bedrock::scene],
    &[native::scene, native::scene, ag_ui::scene, ag_ui::scene, ai_sdk::scene, native::plugin],
    &[
        native::scene,
        ag_ui::scene,
        ai_sdk::scene,
        anthropic::scene,
        claude_code::scene,
        claude_code::transcript,
        openai::responses,
        openai::chat_completions,
        acp::scene,
        langgraph::scene,
        openai_agents::scene,
        gemini::scene,
        adk::scene,
        bedrock::scene,
    ],
];

/// A failing log shrinks by dropping scenes.
pub fn logs() -> impl Strategy<Value = Vec<Event>> {
    (0..VOCABULARIES.len(), vec(any::<u64>().no_shrink(), 1..30))
        .prop_map(|(vocabulary, seeds)| log(VOCABULARIES[vocabulary], seeds))
}

pub fn log(scenes: &[Scene], seeds: impl IntoIterator<Item = u64>) -> Vec<Event> {
    let mut writer = Writer { rng: Rng::with_seed(0), events: Vec::new() };
    for seed in seeds {
        writer.rng.seed(seed);
        let scene = match writer.rng.u8(..8) {
            0 => edits::scene,
            1 => edits::versions,
            _ => writer.pick(scenes),
        };
        scene(&mut writer);
    }
    writer.events
}
