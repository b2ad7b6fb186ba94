//! OpenAI's Chat Completions, and the servers that are compatible with it.

mod calls;
mod kept;
mod reply;
mod routing;
mod wire;
mod wrapped;

use serde::{Deserialize, Serialize};
use serde_json::Value;

pub(crate) use self::kept::{REASONING_FIELD, TEXT_FIELD};
pub(super) use self::{
    calls::add_whole_calls,
    wire::{Chunk, scan as scan_chunk},
};
use self::{
    routing::{Route, Signs, Stream},
    wire::{Change, given, has_substance},
};
use super::{
    json::{self, as_text, filled},
    losses::Losses,
    recent::{Phase, Recent},
    vocabulary::Vocabulary,
};
use crate::{
    entry::Fault,
    event::{Format, TurnOutcome, Usage},
    ledger::Ledger,
    run::Role,
};

pub(super) struct ChatCompletions;

#[derive(Default, Serialize, Deserialize)]
pub(super) struct State {
    recent: Recent<Stream>,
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
        ledger.entry.format = Some(Format::Chat);
        let signs = signs(chunk);
        let named =
            signs.id.and_then(|id| state.recent.list.iter().rposition(|it| it.is_called(id)));
        let was_streamed = named.is_some_and(|at| !state.recent.list[at].output.is_whole);
        // A backend may log the completion that its SDK has put together, after the stream.
        match (is_whole(chunk, signs, was_streamed), was_streamed) {
            (true, true) => {}
            (true, false) => state.take_whole(chunk, signs, ledger),
            (false, _) => state.take_chunk(chunk, signs, named, ledger),
        }
    }

    fn forget(&self, state: &mut State, losses: &Losses<'_>) {
        state.recent.forget(losses);
    }

    fn is_token(&self, chunk: &Chunk<'_>) -> bool {
        let Signs { has_output, has_reason, has_usage, .. } = signs(chunk);
        // Counts that come alone may end the response.
        let may_end = has_reason || chunk.error.is_some() || (has_usage && !has_output);
        !may_end
            && (chunk.has_other_choices || deltas(chunk).next().is_some())
            && chunk.choices.iter().all(|choice| choice.delta.is_some())
    }

    fn role<'e>(&self, chunk: &'e Chunk<'_>) -> Role<'e> {
        let change =
            chunk.choices.first().and_then(|it| it.delta.as_ref().or(it.message.as_deref()));
        if change.is_some_and(|change| change.has_role) { Role::Start(None) } else { Role::Output }
    }
}

fn deltas<'c, 'a>(chunk: &'c Chunk<'a>) -> impl Iterator<Item = &'c Change<'a>> {
    chunk.choices.iter().filter_map(|choice| choice.delta.as_ref())
}

fn messages<'c, 'a>(chunk: &'c Chunk<'a>) -> impl Iterator<Item = &'c Change<'a>> {
    chunk.choices.iter().filter_map(|choice| choice.message.as_deref())
}

fn finish_reason<'c>(chunk: &'c Chunk<'_>) -> Option<&'c str> {
    chunk.choices.iter().rev().find_map(|choice| given(&choice.finish_reason))
}

#[inline]
fn signs<'c>(chunk: &'c Chunk<'_>) -> Signs<'c> {
    Signs {
        id: given(&chunk.id),
        has_role: deltas(chunk).any(|delta| delta.has_role),
        has_output: deltas(chunk).any(Change::has_output),
        has_calls: deltas(chunk).any(|delta| !delta.calls.is_empty()),
        has_reason: finish_reason(chunk).is_some(),
        has_usage: chunk.usage.is_some(),
    }
}

/// Whether it is a completion that was not streamed. Some have an empty `delta` too.
fn is_whole(chunk: &Chunk<'_>, signs: Signs<'_>, was_streamed: bool) -> bool {
    if deltas(chunk).next().is_none() {
        return messages(chunk).next().is_some();
    }
    let stands_alone = signs.id.is_some() && !was_streamed && signs.has_reason;
    stands_alone && !signs.has_output && messages(chunk).any(Change::has_output)
}

impl State {
    fn take_whole(&mut self, chunk: &Chunk<'_>, signs: Signs<'_>, ledger: &mut Ledger<'_>) {
        let at = self.start(chunk, signs, ledger);
        self.recent.list[at].output.is_whole = true;
        self.write(chunk, messages(chunk), true, ledger);
        self.count(at, chunk, ledger);
        self.end(chunk, ledger);
    }

    fn take_chunk(
        &mut self,
        chunk: &Chunk<'_>,
        signs: Signs<'_>,
        named: Option<usize>,
        ledger: &mut Ledger<'_>,
    ) {
        let recent = &self.recent;
        let likeliest = || recent.latest(Phase::Open).or(recent.list.len().checked_sub(1));
        let known = if signs.id.is_some() { named } else { likeliest() };
        let route = match known.or_else(likeliest) {
            Some(at) if known.is_some() => routing::of_known(recent, at, signs, ledger),
            Some(at) => routing::of_unknown(recent, at, signs, ledger),
            None if signs.has_output || signs.has_role => Route::New,
            None if signs.has_reason && signs.id.is_some() => Route::New,
            None => Route::Nowhere,
        };
        let at = match route {
            Route::New => self.start(chunk, signs, ledger),
            Route::To(at) | Route::Mixed(at) => {
                let is_mixed = matches!(route, Route::Mixed(_));
                let goes_on =
                    (is_mixed || self.is_news(at, chunk, signs)) && self.recent.resume(at, ledger);
                let at = if goes_on { self.recent.list.len() - 1 } else { at };
                if is_mixed {
                    ledger.report_overlap();
                }
                self.recent.list[at].note(signs, named.is_some());
                if !goes_on {
                    self.count(at, chunk, ledger);
                    return fail(chunk, ledger);
                } else if signs.id.is_none() && signs.has_output {
                    self.recent.guess(ledger);
                }
                at
            }
            Route::Nowhere => {
                known.into_iter().for_each(|at| self.count(at, chunk, ledger));
                // The failure of a response that was left behind must not end the one that has followed.
                if named.is_none() || !ledger.is_responding() {
                    fail(chunk, ledger);
                }
                return;
            }
        };
        let ends = signs.has_reason || chunk.error.is_some() || self.closes(at, chunk, signs);
        self.write(chunk, deltas(chunk), ends, ledger);
        self.count(at, chunk, ledger);
        if ends {
            self.end(chunk, ledger);
            // OpenAI gives the count in a chunk of its own, after the one with the reason.
            if chunk.error.is_none() && !chunk.usage.as_ref().is_some_and(|it| has_substance(it)) {
                ledger.expect_usage();
            }
        }
    }

    /// Whether the chunk changes the response, and not only its usage.
    fn is_news(&self, at: usize, chunk: &Chunk<'_>, signs: Signs<'_>) -> bool {
        let response = &self.recent.list[at];
        match response.phase {
            _ if signs.has_output || chunk.error.is_some() => true,
            Phase::Open => true,
            Phase::CutOff => signs.has_reason || signs.has_usage,
            // Its usage was taken for its end, and the reason says more than that did.
            Phase::Ended => {
                !response.output.has_reason
                    && finish_reason(chunk).is_some_and(|it| outcome(it) != TurnOutcome::Completed)
            }
        }
    }

    /// Whether the chunk is the usage that closes a stream. Some servers count in every chunk.
    fn closes(&self, at: usize, chunk: &Chunk<'_>, signs: Signs<'_>) -> bool {
        let response = &self.recent.list[at];
        let Some(counts) = chunk.usage.as_ref().filter(|_| !signs.has_output) else { return false };
        let is_first_count = || !response.has_usage() && has_substance(counts);
        !chunk.has_other_choices
            && (chunk.choices.is_empty() || (response.output.has_output && is_first_count()))
    }

    /// Begins a response, and gives its place.
    fn start(&mut self, chunk: &Chunk<'_>, signs: Signs<'_>, ledger: &mut Ledger<'_>) -> usize {
        let stream = Stream::new(signs, self.recent.list.last().map(|it| &it.output));
        self.recent.start(signs.id, stream, ledger);
        // No chunk can name an earlier response with the same id any more.
        let started = self.recent.list.pop();
        self.recent.list.retain(|it| it.id.as_deref() != signs.id);
        self.recent.list.extend(started);
        ledger.report_model(given(&chunk.model));
        self.recent.list.len() - 1
    }

    fn write<'c, 'a: 'c>(
        &mut self,
        chunk: &Chunk<'_>,
        changes: impl Iterator<Item = &'c Change<'a>>,
        ends: bool,
        ledger: &mut Ledger<'_>,
    ) {
        let Some(response) = self.recent.list.last_mut() else { return };
        let reply = &mut response.output.reply;
        changes.for_each(|change| reply.write(change, ledger));
        if ends {
            reply.flush(ledger);
        }
        // Every chunk may list them, and they belong below the text.
        if !chunk.citations.is_empty() && (ends || reply.is_at_text()) {
            chunk.citations.iter().for_each(|citation| reply.cite(citation, ledger));
        }
    }

    fn count(&mut self, at: usize, chunk: &Chunk<'_>, ledger: &mut Ledger<'_>) {
        let (Some(counts), response) = (&chunk.usage, &self.recent.list[at]) else { return };
        let has_counts = counts.as_object().is_some_and(|counts| !counts.is_empty());
        let is_news = has_substance(counts) || (has_counts && !response.has_usage());
        if is_news && response.start.turn == ledger.turn_id() {
            self.recent.count(at, usage(counts), ledger);
        }
    }

    fn end(&mut self, chunk: &Chunk<'_>, ledger: &mut Ledger<'_>) {
        let Some(response) = self.recent.list.last_mut() else { return };
        if chunk.error.is_some() {
            // What comes under its id is the request made again.
            (response.phase, response.output.has_failed) = (Phase::Ended, true);
            return fail(chunk, ledger);
        }
        let reason = finish_reason(chunk);
        let outcome = reason.map_or(TurnOutcome::Completed, outcome);
        // Some servers say `stop` after a call, so the calls decide and not the reason.
        let is_whole = matches!(outcome, TurnOutcome::Completed | TurnOutcome::Unknown);
        response.output.has_reason = reason.is_some();
        response.output.reply.finish(is_whole, ledger);
        self.recent.end(Some(outcome), is_whole, ledger);
    }
}

fn outcome(reason: &str) -> TurnOutcome {
    match reason {
        "stop" | "tool_calls" | "function_call" | "eos" => TurnOutcome::Completed,
        "length" | "model_length" => TurnOutcome::MaxTokens,
        "content_filter" => TurnOutcome::Blocked,
        "error" | "insufficient_system_resource" => TurnOutcome::Error,
        _ => TurnOutcome::Unknown,
    }
}

/// Takes the chunk's error, if it has one.
fn fail(chunk: &Chunk<'_>, ledger: &mut Ledger<'_>) {
    if let Some(error) = &chunk.error {
        let code = Some(&error["code"]).filter(|code| !code.is_null()).map(as_text);
        ledger.fail_response(filled(&error["message"]).or(filled(error)), code.as_deref());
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
