//! How each kind of agent spells an answer.
//!
//! All use the same ids for their text and their call, so only an entry's `writer` keeps it out of
//! another run.

use std::iter;

use fastrand::Rng;
use serde_json::{Value, json};

/// Short, so that a lost tail holds whole runs.
const STEP_TOKENS: usize = 5;
const ASK_ONE_IN: u8 = 2;

/// An event whose words are not chosen yet, so that it says others after a loss.
#[derive(Clone, Copy, PartialEq)]
pub enum Beat {
    Claim,
    /// A rewind from the prompt of its exchange.
    Edit,
    /// A rewind from the answer of its exchange.
    Regenerate,
    Prompt,
    Start,
    StartStep,
    TextStart,
    Token,
    TextEnd,
    /// A whole call. Other vocabularies write one in the three beats that follow.
    Call,
    CallStart,
    Arguments,
    CallEnd,
    StopForCall,
    Output,
    Ask,
    Decide,
    FinishStep,
    Finish,
    /// The `run/end` of a worker that has claimed its run.
    End,
    Fail,
    Stop,
    Title,
}

#[derive(Clone, Copy, Default)]
pub enum Vocabulary {
    #[default]
    AiSdk,
    Anthropic,
    AgUi,
}

impl Vocabulary {
    pub const ALL: [Self; 3] = [Self::AiSdk, Self::Anthropic, Self::AgUi];

    /// All but the end of an answer in two steps, of which the first calls a tool. Some have an
    /// approval pending all through the second, so that a pause often finds one waiting.
    pub fn answer(self, rng: &mut Rng) -> Vec<Beat> {
        use Beat::*;
        let mut text = vec![StartStep, TextStart];
        text.extend(iter::repeat_n(Token, STEP_TOKENS).chain([TextEnd]));
        let [before, between, after]: [&[Beat]; 3] = match self {
            Self::Anthropic => {
                [&[], &[CallStart, Arguments, CallEnd, StopForCall, FinishStep, Output], &[]]
            }
            Self::AiSdk if rng.u8(..ASK_ONE_IN) == 0 => {
                [&[Start], &[Call, Output, Ask, FinishStep], &[Decide, FinishStep]]
            }
            Self::AiSdk => [&[Start], &[Call, Output, FinishStep], &[FinishStep]],
            Self::AgUi => {
                [&[Start], &[CallStart, Arguments, CallEnd, Output, FinishStep], &[FinishStep]]
            }
        };
        [before, &text, between, &text, after].concat()
    }

    /// The event for a beat of an answer, which has the id `message` and is in its `step`.
    pub fn spell(self, beat: Beat, message: &str, step: usize, words: Value) -> Value {
        let of_step = format!("{message}.{step}");
        match self {
            Self::AiSdk => ai_sdk(beat, message, words),
            Self::Anthropic => anthropic(beat, &of_step, words),
            Self::AgUi => ag_ui(beat, &of_step, words),
        }
    }
}

fn ai_sdk(beat: Beat, message: &str, words: Value) -> Value {
    match beat {
        Beat::Start => json!({ "type": "start", "messageId": message }),
        Beat::StartStep => json!({ "type": "start-step" }),
        Beat::TextStart => json!({ "type": "text-start", "id": "0" }),
        Beat::Token => {
            json!({ "type": "text-delta", "id": "0", "delta": words })
        }
        Beat::TextEnd => json!({ "type": "text-end", "id": "0" }),
        Beat::Call => {
            let kind = "tool-input-available";
            json!({ "type": kind, "toolCallId": "c", "toolName": "find", "input": words })
        }
        Beat::Output => {
            json!({ "type": "tool-output-available", "toolCallId": "c", "output": words })
        }
        Beat::FinishStep => json!({ "type": "finish-step" }),
        Beat::Finish => {
            let usage = json!({ "inputTokens": 100, "outputTokens": STEP_TOKENS });
            json!({ "type": "finish", "messageMetadata": { "usage": usage, "model": "small" } })
        }
        _ => unreachable!("the AI SDK has no such event"),
    }
}

fn anthropic(beat: Beat, message: &str, words: Value) -> Value {
    let start = |index: u8, block: Value| json!({ "type": "content_block_start", "index": index, "content_block": block });
    match beat {
        Beat::StartStep => json!({ "type": "message_start", "message": { "id": message } }),
        Beat::TextStart => start(0, json!({ "type": "text", "text": "" })),
        Beat::Token => {
            let delta = json!({ "type": "text_delta", "text": words });
            json!({ "type": "content_block_delta", "index": 0, "delta": delta })
        }
        Beat::TextEnd => json!({ "type": "content_block_stop", "index": 0 }),
        Beat::CallStart => {
            start(1, json!({ "type": "tool_use", "id": "c", "name": "find", "input": {} }))
        }
        Beat::Arguments => {
            let delta = json!({ "type": "input_json_delta", "partial_json": words.to_string() });
            json!({ "type": "content_block_delta", "index": 1, "delta": delta })
        }
        Beat::CallEnd => json!({ "type": "content_block_stop", "index": 1 }),
        Beat::StopForCall => {
            let usage = json!({ "input_tokens": 7, "output_tokens": STEP_TOKENS });
            json!({ "type": "message_delta", "delta": { "stop_reason": "tool_use" }, "usage": usage })
        }
        Beat::Output => {
            let result = json!({ "type": "tool_result", "tool_use_id": "c", "content": words });
            json!({ "role": "user", "content": [result] })
        }
        Beat::FinishStep | Beat::Finish => json!({ "type": "message_stop" }),
        _ => unreachable!("Anthropic has no such event"),
    }
}

fn ag_ui(beat: Beat, message: &str, words: Value) -> Value {
    match beat {
        Beat::Start => json!({ "type": "RUN_STARTED" }),
        Beat::StartStep => json!({ "type": "STEP_STARTED", "stepName": "answer" }),
        Beat::TextStart => {
            json!({ "type": "TEXT_MESSAGE_START", "messageId": message, "role": "assistant" })
        }
        Beat::Token => {
            json!({ "type": "TEXT_MESSAGE_CONTENT", "messageId": message, "delta": words })
        }
        Beat::TextEnd => json!({ "type": "TEXT_MESSAGE_END", "messageId": message }),
        Beat::CallStart => {
            json!({ "type": "TOOL_CALL_START", "toolCallId": "c", "toolCallName": "find" })
        }
        Beat::Arguments => {
            json!({ "type": "TOOL_CALL_ARGS", "toolCallId": "c", "delta": words.to_string() })
        }
        Beat::CallEnd => json!({ "type": "TOOL_CALL_END", "toolCallId": "c" }),
        Beat::Output => json!({ "type": "TOOL_CALL_RESULT", "toolCallId": "c", "content": words }),
        Beat::FinishStep => json!({ "type": "STEP_FINISHED", "stepName": "answer" }),
        Beat::Finish => json!({ "type": "RUN_FINISHED" }),
        _ => unreachable!("AG-UI has no such event"),
    }
}
