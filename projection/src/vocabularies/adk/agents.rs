//! The responses that agents are writing. Parallel agents each have one open, and none of them ends
//! the turn unless it falls short.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::{session::hash, wire::Event};
use crate::{
    event::{TurnOutcome, Usage},
    ledger::{Ending, Ledger},
    vocabularies::{
        gemini::{Counts, Reply, given},
        losses::Losses,
    },
};

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Agents {
    /// By [`key`]. Those of the turn before stay, so that the rest of them is known as late.
    open: BTreeMap<u64, Response>,
    /// The turn of the latest response, how many of its responses are open, and a hash of its invocation.
    turn: u64,
    writing: usize,
    invocation: u64,
    /// How one fell short while others went on: the outcome, the error and its code.
    shortfall: Option<(TurnOutcome, Option<String>, Option<String>)>,
    /// The latest counts, and whose they are. ADK may give a response's words in one event and the rest
    /// in another, each with them all.
    counted: Option<(u64, Usage)>,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Response {
    reply: Reply,
    turn: u64,
    /// The `seq` of its first entry.
    seq: u64,
}

/// Names an agent at work.
pub(super) fn key(event: &Event<'_>) -> u64 {
    let names = [&*event.author, event.branch.as_deref().unwrap_or_default()];
    names.iter().fold(hash(&event.invocation_id), |key, it| xxh3_64_with_seed(it.as_bytes(), key))
}

impl Agents {
    /// Whether the event is more of a response. Older versions give each of its events another id.
    pub fn is_open(&self, key: u64, event: &Event<'_>, ledger: &Ledger<'_>) -> bool {
        self.open.get(&key).is_some_and(|it| {
            (it.turn == ledger.turn_id() && ledger.is_turn_open())
                || it.reply.message_id() == given(&event.id)
        })
    }

    /// Whether the event is the rest of a run that was rewound.
    pub fn is_rewound(&self, event: &Event<'_>, ledger: &Ledger<'_>) -> bool {
        ledger.is_rewound() && self.invocation == hash(&event.invocation_id)
    }

    pub fn start(&mut self, key: u64, event: &Event<'_>, ledger: &mut Ledger<'_>) {
        let invocation = hash(&event.invocation_id);
        if std::mem::replace(&mut self.invocation, invocation) == invocation {
            ledger.resume_responses();
        }
        let is_prompted = ledger.unanswered_prompt().is_some();
        // The time of its first event is not that of its request.
        let time = ledger.entry.time.take();
        ledger.start_agents_response();
        ledger.set_time(time);
        if is_prompted {
            ledger.presume_answers();
        }
        let turn = ledger.turn_id();
        if self.turn != turn {
            self.open.retain(|_, response| response.turn == self.turn);
            (self.turn, self.writing, self.shortfall, self.counted) = (turn, 0, None, None);
        }
        ledger.report_model(given(&event.model_version));
        let reply = Reply::draft(given(&event.id), Some(&event.author));
        let replaced = self.open.insert(key, Response { reply, turn, seq: ledger.seq() });
        self.writing += usize::from(replaced.is_none_or(|it| it.turn != turn));
    }

    /// Takes a partial event of a response that is open.
    pub fn write(&mut self, key: u64, event: &Event<'_>, ledger: &mut Ledger<'_>) {
        if let Some(Response { reply, .. }) =
            self.open.get_mut(&key).filter(|it| it.is_shown(ledger))
        {
            ledger.switch_response();
            event.parts().iter().for_each(|part| reply.write(part, ledger));
        }
    }

    /// Takes the whole event of a response that is open, and gives the `seq` of its first entry.
    pub fn finish(&mut self, key: u64, event: &Event<'_>, ledger: &mut Ledger<'_>) -> Option<u64> {
        let response = self.open.remove(&key)?;
        self.writing = self.writing.saturating_sub(usize::from(response.turn == self.turn));
        let Response { mut reply, seq, .. } = Some(response).filter(|it| it.is_shown(ledger))?;
        ledger.switch_response();
        if !event.parts().is_empty() {
            reply.restate(given(&event.id), event.parts(), ledger);
        }
        reply.cite([&event.grounding_metadata, &event.citation_metadata], ledger);
        ledger.report_model(given(&event.model_version));
        self.count(key, event, ledger);
        // ADK runs the calls of a response, however that ended.
        let has_calls = !event.parts().is_empty() && !reply.calls().is_empty();
        let shortfall = event.shortfall().filter(|_| !has_calls);
        let is_cut = |it: &Ending| !it.hands_over;
        if !shortfall.as_ref().is_some_and(is_cut) {
            reply.end(ledger);
        }
        if event.parts().is_empty() || shortfall.as_ref().is_some_and(is_cut) {
            ledger.cut_off_rows(&reply.open_rows());
        }
        self.end(shortfall, ledger);
        Some(seq)
    }

    /// Ends a response, and with the last that is open, a turn that has fallen short. A later agent, or
    /// another attempt, opens that again.
    pub fn end(&mut self, shortfall: Option<Ending>, ledger: &mut Ledger<'_>) {
        if let Some(Ending { outcome, error, error_code, .. }) = shortfall {
            self.shortfall = Some((outcome, error, error_code));
        }
        let is_stop = matches!(self.shortfall, Some((TurnOutcome::Aborted, ..)));
        if self.writing == 0 || is_stop {
            let ending = self.take_shortfall();
            ledger.end_response(ending.map(|ending| Ending { may_resume: !is_stop, ..ending }));
        }
    }

    pub fn take_shortfall(&mut self) -> Option<Ending> {
        let (outcome, error, error_code) = self.shortfall.take()?;
        Some(Ending { error, error_code, ..Ending::new(outcome) })
    }

    pub fn count(&mut self, key: u64, event: &Event<'_>, ledger: &mut Ledger<'_>) {
        let Some(usage) = event.usage_metadata.and_then(Counts::usage) else { return };
        let is_same = self.counted.replace((key, usage)) == Some((key, usage));
        if !is_same || event.parts().iter().any(|part| !part.words().is_empty()) {
            ledger.revise_usage(Some(ledger.position()), usage);
        }
    }

    /// Says that the model has been given something, so its next counts are another request's.
    pub fn hear_input(&mut self) {
        self.counted = None;
    }

    pub fn forget(&mut self, losses: &Losses<'_>) {
        self.open.values_mut().for_each(|response| response.reply.forget(losses));
        self.shortfall.take_if(|_| losses.touch(self.turn, None));
    }
}

impl Response {
    /// Whether more of it may show. After its turn has been stopped, it still completes its rows.
    fn is_shown(&self, ledger: &Ledger<'_>) -> bool {
        self.turn == ledger.turn_id() && (ledger.is_turn_open() || ledger.is_late_response())
    }
}
