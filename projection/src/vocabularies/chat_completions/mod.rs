//! OpenAI's Chat Completions, and the servers that are compatible with it.

mod calls;
mod wire;

use serde::{Deserialize, Serialize};
use serde_json::Value;

pub(super) use self::calls::add_whole_calls;
use self::{
    calls::Calls,
    wire::{Change, Chunk, Content, given},
};
use super::{
    blocks::{Blocks, Sources},
    content::{attachment_or_mark, source, text_in, text_of},
    json::{self, as_text, filled, items},
    vocabulary::Vocabulary,
};
use crate::{
    entry::Fault,
    event::{TurnOutcome, Usage},
    ledger::{Ending, Ledger},
    run::Role,
};

pub(super) struct ChatCompletions;

/// The latest response.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct State {
    blocks: Blocks,
    calls: Calls,
    sources: Sources,
    /// It has begun, and has had no `finish_reason`.
    is_open: bool,
    was_streamed: bool,
    /// The latest chunk had a role, though it was not the first.
    repeats_role: bool,
    /// The run that it is in, and the count of prompts when it began.
    run: u64,
    exchange: u64,
    /// Names it in reports of its usage.
    request: u64,
}

impl Vocabulary for ChatCompletions {
    type State = State;
    type Event<'a> = Chunk<'a>;

    fn name(&self) -> &str {
        "Chat Completions"
    }

    fn decode<'a>(&self, name: &str, json: &'a str) -> Result<Option<Chunk<'a>>, Fault> {
        Ok(wire::decode(name, json)?)
    }

    fn translate(&self, state: &mut State, chunk: &Chunk<'_>, ledger: &mut Ledger<'_>) {
        let choice = chunk.choices.iter().find(|choice| choice.index.unwrap_or_default() == 0);
        let delta = choice.and_then(|choice| choice.delta.as_ref());
        let whole = choice.and_then(|choice| choice.message.as_deref()).filter(|_| delta.is_none());
        let finish_reason = choice.and_then(|choice| given(&choice.finish_reason));
        let is_same = given(&chunk.id).is_none_or(|id| Some(id) == state.blocks.message_id());
        if whole.is_some() && is_same && given(&chunk.id).is_some() && state.was_streamed {
            // A backend may log the completion that its SDK has put together, after the stream.
            return;
        }
        let change = delta.or(whole);
        if whole.is_some()
            || state.is_another_response(is_same, change, finish_reason.is_some(), ledger)
        {
            state.start(chunk, ledger);
            state.was_streamed = whole.is_none();
        } else if let Some(change) = change {
            state.repeats_role = given(&change.role).is_some();
        }
        change.into_iter().for_each(|change| state.write(change, ledger));
        // Every chunk may list them, and they belong below the text.
        if finish_reason.is_some() || state.blocks.latest().is_some_and(|block| !block.reasoning) {
            let lists = [&chunk.search_results, &chunk.citations].into_iter().flatten();
            lists.flat_map(|list| items(list)).for_each(|citation| state.cite(citation, ledger));
        }
        if let Some(counts) = chunk.usage.as_ref().filter(|_| state.run == ledger.turn_id()) {
            ledger.revise_usage(Some(state.request), usage(counts));
        }
        if let Some(error) = &chunk.error {
            let code = Some(&error["code"]).filter(|code| !code.is_null()).map(as_text);
            state.is_open = false;
            ledger.fail_response(filled(&error["message"]), code.as_deref());
        } else if finish_reason.is_some() || whole.is_some() {
            state.finish(finish_reason.unwrap_or("stop"), ledger);
        }
    }

    fn is_token(&self, chunk: &Chunk<'_>) -> bool {
        chunk.error.is_none()
            && matches!(&chunk.choices[..], [it] if it.delta.is_some() && given(&it.finish_reason).is_none())
    }

    fn role<'e>(&self, chunk: &'e Chunk<'_>) -> Role<'e> {
        let change =
            chunk.choices.first().and_then(|it| it.delta.as_ref().or(it.message.as_deref()));
        change.and_then(|change| given(&change.role)).map_or(Role::Output, |_| Role::Start(None))
    }
}

impl State {
    /// No chunk says that it is the first. A new id does, but some servers have no ids or only one.
    fn is_another_response(
        &self,
        has_same_id: bool,
        change: Option<&Change<'_>>,
        finishes: bool,
        ledger: &Ledger<'_>,
    ) -> bool {
        let Some(change) = change else { return finishes && !has_same_id && !self.is_open };
        let (has_words, has_calls) = (change.has_words(), !change.calls().is_empty());
        let has_role = given(&change.role).is_some();
        if !has_same_id {
            return has_words || has_calls || has_role || (finishes && !self.is_open);
        }
        if self.is_open && ledger.is_late_response() {
            // Only a first chunk has a role, unless all do. With no id either, a prompt must decide.
            let is_first = has_role && !self.repeats_role;
            let is_prompted =
                self.blocks.message_id().is_none() && self.exchange != ledger.exchange();
            is_first || (is_prompted && (has_words || has_calls))
        } else if self.is_open {
            !ledger.is_responding() && (has_words || has_calls || has_role)
        } else {
            // A server may give a `finish_reason` with each call, and the role again with the usage.
            has_words || (has_calls && (has_role || !ledger.is_between_responses()))
        }
    }

    fn start(&mut self, chunk: &Chunk<'_>, ledger: &mut Ledger<'_>) {
        ledger.start_response();
        *self = Self {
            blocks: Blocks::of_message(given(&chunk.id)),
            is_open: true,
            run: ledger.turn_id(),
            exchange: ledger.exchange(),
            request: ledger.position(),
            ..Self::default()
        };
        ledger.report_model(given(&chunk.model));
    }

    fn write(&mut self, change: &Change<'_>, ledger: &mut Ledger<'_>) {
        // A server that has both names for reasoning gives the same text under each.
        let reasoning = [&change.reasoning_content, &change.reasoning].into_iter().flatten();
        if let Some(delta) = reasoning.into_iter().find(|delta| !delta.is_empty()) {
            self.blocks.append(true, delta, ledger);
        }
        match &change.content {
            Some(Content::Text(delta)) => self.blocks.append(false, delta, ledger),
            Some(Content::Parts(parts)) => {
                parts.iter().for_each(|part| self.add_part(part, ledger))
            }
            None => {}
        }
        change.refusal.iter().for_each(|delta| self.blocks.append(false, delta, ledger));
        change.images.iter().flatten().for_each(|image| self.add_part(image, ledger));
        change.annotations.iter().flatten().for_each(|citation| self.cite(citation, ledger));
        self.calls.add_all(change.calls(), &mut self.blocks, ledger);
    }

    fn add_part(&mut self, part: &Value, ledger: &mut Ledger<'_>) {
        if part["type"] == "thinking" {
            self.blocks.append(true, &text_of(&part["thinking"], "").as_str().into(), ledger);
        } else if let Some(text) = text_in(part) {
            self.blocks.append(false, &text.into(), ledger);
        } else if let Some(attachment) = attachment_or_mark(part) {
            self.blocks.attach(&attachment, false, ledger);
        }
    }

    fn cite(&mut self, citation: &Value, ledger: &mut Ledger<'_>) {
        let source = source(citation);
        if self.is_open && self.sources.insert(&source) {
            self.blocks.attach(&source, false, ledger);
        }
    }

    fn finish(&mut self, reason: &str, ledger: &mut Ledger<'_>) {
        let outcome = match reason {
            "stop" | "tool_calls" | "function_call" | "eos" => TurnOutcome::Completed,
            "length" | "model_length" => TurnOutcome::MaxTokens,
            "content_filter" => TurnOutcome::Blocked,
            "error" | "insufficient_system_resource" => TurnOutcome::Error,
            _ => TurnOutcome::Unknown,
        };
        let is_whole = matches!(outcome, TurnOutcome::Completed | TurnOutcome::Unknown);
        if is_whole {
            self.calls.dispatch(ledger);
        }
        if !std::mem::take(&mut self.is_open) {
            return;
        }
        // Some servers say `stop` after a call, so the calls decide and not the reason.
        let goes_on = is_whole && ledger.leaves_work();
        ledger.end_response((!goes_on).then(|| Ending::new(outcome)));
    }
}

fn usage(counts: &Value) -> Usage {
    let count = |value| json::count(value).unwrap_or_default();
    let (prompt, completion) =
        (count(&counts["prompt_tokens"]), count(&counts["completion_tokens"]));
    let cache_read_tokens = count(&counts["prompt_tokens_details"]["cached_tokens"]);
    let cache_write_tokens = count(&counts["prompt_tokens_details"]["cache_write_tokens"]);
    let reasoning_tokens = count(&counts["completion_tokens_details"]["reasoning_tokens"]);
    // xAI leaves reasoning out of the completion, which shows in the total.
    let with_reasoning = completion.saturating_add(reasoning_tokens);
    let is_apart = prompt.saturating_add(with_reasoning) == count(&counts["total_tokens"]);
    Usage {
        input_tokens: prompt.saturating_sub(cache_read_tokens).saturating_sub(cache_write_tokens),
        output_tokens: if is_apart { with_reasoning } else { completion },
        cache_read_tokens,
        cache_write_tokens,
        reasoning_tokens,
    }
}
