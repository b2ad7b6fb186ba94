//! Makes a history one that a provider accepts, whatever point its log stopped at.
//!
//! Some models bind a signature to all that precedes it, and prompt caches go by the same. So a repair
//! follows only from its own call, and its words never change.

use foldhash::{HashMap, HashSet};

use super::{
    files::file_in,
    message::{Call, Content, Message, Part, Role, is_blank},
};
use crate::event::{ApprovalStatus, ToolStatus};

const NO_RESULT: &str = "This call has no result. It was cut off, or its result was not logged.";
const DENIED: &str = "This call was not allowed to run.";
const FAILED: &str = "This call failed.";

/// Repairs one exchange at a time, so that a long history needs no more working memory than a short one.
///
/// A provider needs each result in the very next message. With `is_for_agent`, the history goes to an agent,
/// which itself runs the calls that wait, and tells its model of a refusal.
pub(super) fn repair<'a>(
    mut messages: impl Iterator<Item = Message<'a>>,
    is_for_agent: bool,
) -> impl Iterator<Item = Message<'a>> {
    let exchanges = std::iter::from_fn(move || {
        let mut exchange = Vec::new();
        while exchange.last().is_none_or(|last: &Message<'_>| last.role == Role::Assistant) {
            let Some(message) = messages.next() else { break };
            exchange.push(message);
        }
        (!exchange.is_empty()).then(|| repair_exchange(exchange, is_for_agent))
    });
    exchanges.flatten()
}

/// Takes some responses, with the input that follows them if there is one.
fn repair_exchange(mut messages: Vec<Message<'_>>, is_for_agent: bool) -> Vec<Message<'_>> {
    let (mut is_last, mut is_passed) = (true, false);
    let mut answered = HashSet::default();
    let mut last_turns = HashMap::default();
    for message in messages.iter_mut().rev() {
        // An agent that has begun another turn has had the client's results, though the log has not.
        let has_gone_on =
            *last_turns.entry(message.turn.side_run).or_insert(message.turn.id) != message.turn.id;
        // Nothing can be done with half of a call that the model is still writing.
        let is_half =
            |call: &Call<'_>| call.status == ToolStatus::Preparing && !call.has_whole_input();
        message.parts.retain(|part| is_passed || !part.call().is_some_and(is_half));
        for part in message.parts.iter_mut().rev() {
            match &mut part.content {
                Content::AnswerTo(call) => _ = answered.insert(*call),
                Content::Call(call) => {
                    call.is_answered_in_place = answered.contains(&part.row);
                    call.is_waiting &= !is_passed;
                    let may_wait = call.is_waiting
                        && match is_for_agent {
                            true => {
                                call.approval.is_some()
                                    || if message.is_own { !has_gone_on } else { is_last }
                            }
                            false => is_last && !is_refused(call),
                        };
                    call.repair = (!may_wait).then(|| repair_of(call)).flatten().map(Into::into);
                    part.is_cut =
                        matches!(call.status, ToolStatus::Preparing | ToolStatus::Abandoned)
                            && !may_wait;
                }
                Content::Question(question)
                    if question.status == ApprovalStatus::Pending && is_passed =>
                {
                    question.status = ApprovalStatus::Cancelled;
                }
                _ => {}
            }
        }
        drop_loose_reasoning(message);
        is_last &= !message
            .parts
            .iter()
            .any(|part| part.words().is_some() || !matches!(part.content, Content::Text(_)));
        is_passed |= message.role != Role::Assistant;
    }
    let mut whole = Vec::with_capacity(messages.len());
    messages.into_iter().for_each(|message| split_after_calls(message, &mut whole));
    whole
}

/// Reasoning that was cut off before it led to anything is of no use, and a provider that cannot read it
/// would be left with an empty message.
fn drop_loose_reasoning(message: &mut Message<'_>) {
    let is_answer = |part: &Part<'_>| {
        part.words().is_some() || part.call().is_some() || file_in(part).is_some()
    };
    let end_of_answer = message.parts.iter().rposition(is_answer).map_or(0, |last| last + 1);
    let is_only_reasoning = end_of_answer == 0 && !message.is_own;
    let is_loose = |part: &Part<'_>| match part.content {
        Content::Reasoning(_) => part.is_cut || is_only_reasoning,
        // Only its provider can read it, and it is reasoning unless it is a result or a summary.
        Content::Opaque => {
            part.is_cut && part.own.get("type").is_none_or(|kind| kind == "redacted_thinking")
        }
        _ => false,
    };
    message.parts.extract_if(end_of_answer.., |part| is_loose(part)).for_each(drop);
}

pub(super) fn is_refused(call: &Call<'_>) -> bool {
    let is_denied = call.approval.as_ref().is_some_and(|it| it.status == ApprovalStatus::Denied);
    call.status == ToolStatus::Denied || (is_denied && call.status.is_open())
}

fn repair_of(call: &Call<'_>) -> Option<String> {
    let result = call.result.as_ref().filter(|_| !call.status.is_open());
    let is_more_than_text = |part: &Part<'_>| match part.content {
        Content::Text(_) => false,
        Content::Quoted(_) => true,
        _ => file_in(part).is_some() || !part.own.is_empty(),
    };
    let says_anything =
        result.is_some_and(|it| !is_blank(it.text) || it.parts.iter().any(is_more_than_text));
    let answer = call.approval.as_ref().and_then(|approval| approval.answer);
    match call.status {
        ToolStatus::Completed if result.is_some() => None,
        ToolStatus::Failed | ToolStatus::Denied if says_anything => None,
        ToolStatus::Failed => Some(FAILED.into()),
        _ if is_refused(call) => {
            Some(answer.map_or(DENIED.into(), |why| format!("{DENIED} The reason given: {why}")))
        }
        _ => Some(NO_RESULT.into()),
    }
}

/// A provider runs its own tools in the middle of a response, and goes on from their results. Any other
/// takes those as ordinary calls, and must have their results before the text that they led to.
fn split_after_calls<'a>(mut message: Message<'a>, into: &mut Vec<Message<'a>>) {
    let (mut starts, mut has_calls) = (Vec::new(), false);
    for (at, part) in message.parts.iter().enumerate().filter(|_| !message.is_own) {
        match part.call() {
            Some(call) if call.is_waiting && call.repair.is_none() => break,
            Some(_) => has_calls = true,
            None if has_calls && part.words().is_some() => {
                starts.push(at);
                has_calls = false;
            }
            None => {}
        }
    }
    let mut later = Vec::new();
    for start in starts.into_iter().rev() {
        let parts = message.parts.split_off(start);
        later.push(Message { parts, metadata: None, ..message });
    }
    into.push(message);
    into.extend(later.into_iter().rev());
}
