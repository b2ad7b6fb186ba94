//! How turns begin and end.

use serde_json::Value;

use super::state::State;
use crate::{
    event::{TurnOutcome, Usage, WorkStatus},
    ledger::{Ending, Ledger, Prompt, SUBAGENT_PROMPT},
    vocabularies::{
        json::{self, as_text, field, filled, items},
        layout::Content,
    },
};

impl State {
    /// Takes `session/prompt`, which `waits` if it is for after the open turn. Gives its session if
    /// that is a subagent.
    pub(super) fn prompt<'p>(
        &mut self,
        params: &'p Value,
        waits: bool,
        ledger: &mut Ledger<'_>,
    ) -> Option<&'p str> {
        let (session, content) = (filled(&params["sessionId"]), &params["prompt"]);
        ledger.end_unmarked_turn();
        let subagent = self.sessions.enter(session, ledger);
        let content = Content::of(content);
        let prompt = content.prompt(filled(&params["messageId"]));
        if subagent.is_some() {
            ledger.add_input(&Prompt { source: Some(SUBAGENT_PROMPT), ..prompt });
            return subagent;
        }
        if !waits && ledger.is_turn_open() && ledger.marks_turn() {
            self.end_turn(Ending::new(TurnOutcome::Interrupted), ledger);
        }
        ledger.add_prompt(&prompt);
        if !waits || !ledger.is_turn_open() {
            self.turn.start(ledger);
        }
        None
    }

    /// Opens a turn if output needs one, and gives its session if that is a subagent.
    pub(super) fn begin_output<'s>(
        &mut self,
        session: Option<&'s str>,
        is_text: bool,
        ledger: &mut Ledger<'_>,
    ) -> Option<&'s str> {
        let subagent = self.sessions.enter(session, ledger);
        if !ledger.is_turn_open() && subagent.is_none() && !self.turn.is_late(is_text, ledger) {
            let is_replayed = self.messages.is_last_prompt_replayed(ledger);
            let is_asked = ledger.unanswered_prompt().is_some()
                || (is_replayed && self.requests.load.is_some());
            // No response would end a turn for a greeting, or for other text that nobody asked for.
            if is_text && self.requests.has_client && !is_asked {
                return None;
            }
            // History that is replayed has no `stopReason` between its turns.
            if is_replayed {
                ledger.ensure_unmarked_turn();
            } else {
                ledger.ensure_turn();
            }
        }
        subagent
    }

    /// Takes a prompt's response, or the idle state that stands for one in version 2.
    pub(super) fn stop(&mut self, subagent: Option<&str>, end: &Value, ledger: &mut Ledger<'_>) {
        let ending = match end["stopReason"].as_str() {
            Some("end_turn") | None => Ending::new(TurnOutcome::Completed),
            Some("max_tokens" | "max_turn_requests") => Ending::new(TurnOutcome::MaxTokens),
            Some("refusal") => Ending::new(TurnOutcome::Blocked),
            Some("cancelled") => Ending::new(TurnOutcome::Aborted),
            Some("error") => failure(&end["error"]),
            Some(_) => Ending::new(TurnOutcome::Unknown),
        };
        let is_news = !end["stopReason"].is_null() && !self.turn.is_late(true, ledger);
        let usage = usage(&end["usage"]).or_else(|| quota(&end["_meta"]["quota"]));
        self.finish(subagent, ending, usage, is_news, ledger);
    }

    /// Ends a subagent's work, or the turn. One that has shown nothing still ends if that `is_news`.
    pub(super) fn finish(
        &mut self,
        subagent: Option<&str>,
        ending: Ending,
        usage: Option<Usage>,
        is_news: bool,
        ledger: &mut Ledger<'_>,
    ) {
        if let Some(id) = subagent {
            let status = match ending.outcome {
                TurnOutcome::Aborted => WorkStatus::Cancelled,
                TurnOutcome::Error => WorkStatus::Failed,
                _ => WorkStatus::Completed,
            };
            if ending.hands_over {
                self.messages.seal(subagent, ledger);
            }
            return self.sessions.report(id, status, ending.error.as_deref(), ledger);
        }
        if !ledger.is_late_ending(ending.outcome == TurnOutcome::Error) && is_news {
            ledger.ensure_turn();
        }
        if ledger.is_turn_open() {
            usage.into_iter().for_each(|usage| ledger.revise_usage(None, usage));
            self.end_turn(ending, ledger);
        }
    }

    pub(super) fn end_turn(&mut self, mut ending: Ending, ledger: &mut Ledger<'_>) {
        // Agents answer a cancel with `end_turn` too, or not before the next prompt.
        let is_vague = matches!(ending.outcome, TurnOutcome::Completed | TurnOutcome::Interrupted);
        if is_vague && self.turn.cancelled == Some(ledger.turn_id()) {
            ending = Ending::new(TurnOutcome::Aborted);
        }
        if ending.outcome == TurnOutcome::Aborted {
            self.turn.cancel(ledger);
        } else if ending.hands_over {
            ledger.presume_all_answers();
        }
        ledger.close_turn(ending);
        self.turn.ended_at = Some(ledger.exchange());
    }
}

pub(super) fn failure(error: &Value) -> Ending {
    // The message is often just "Internal error", with the cause beside it.
    let data = &error["data"];
    let cause = [data, &data["details"], &data["message"]].into_iter().find_map(filled);
    let text = match (filled(&error["message"]), cause) {
        (Some(message), Some(cause)) if !message.contains(cause) => {
            Some(format!("{message}: {cause}"))
        }
        (message, cause) => message.or(cause).map(Into::into),
    };
    Ending::failure(text.as_deref(), error.get("code").map(as_text).as_deref())
}

/// Some agents give their counts only here: for the whole turn, or for each of its models.
fn quota(quota: &Value) -> Option<Usage> {
    let of = |holder| usage(field(holder, "tokenCount")?);
    let models = items(field(quota, "modelUsage").unwrap_or(&Value::Null));
    let add = |mut sum: Usage, more| {
        sum += more;
        sum
    };
    of(quota).or_else(|| models.iter().filter_map(of).reduce(add))
}

/// Agents differ on whether input includes the cache, and output the thoughts. The total tells.
fn usage(counts: &Value) -> Option<Usage> {
    let given = |name: &str| json::count(field(counts, name)?);
    let count = |names: &[&str]| names.iter().copied().find_map(given).unwrap_or_default();
    let (input, output) = (given("inputTokens")?, count(&["outputTokens"]));
    let read = count(&["cachedReadTokens", "cachedInputTokens"]);
    let written = count(&["cachedWriteTokens"]);
    let thoughts = count(&["thoughtTokens", "reasoningOutputTokens"]);
    let cached = read.saturating_add(written);
    let rest = given("totalTokens").and_then(|total| total.checked_sub(input)?.checked_sub(output));
    let has_cache = rest.is_some_and(|rest| rest < cached);
    let has_thoughts = rest.is_none_or(|rest| rest == 0 || rest == cached);
    Some(Usage {
        input_tokens: if has_cache { input.saturating_sub(cached) } else { input },
        output_tokens: if has_thoughts { output } else { output.saturating_add(thoughts) },
        cache_read_tokens: read,
        cache_write_tokens: written,
        reasoning_tokens: thoughts,
    })
}
