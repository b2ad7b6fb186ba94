//! Notices two responses that are written at once. Their events name no message, so they cannot be
//! told apart, and a start that cuts a response off is usually just a retry. Only an event that the
//! latest response cannot have sent shows that the earlier one goes on.

use serde::{Deserialize, Serialize};

use super::wire::{Event, Kind};
use crate::ledger::Ledger;

#[derive(Default, Serialize, Deserialize)]
pub(in crate::vocabularies) struct Overlap {
    latest: Option<Progress>,
    /// How far a response had got when a later start cut it off.
    cut_off: Option<Progress>,
    is_proven: bool,
}

/// Blocks are bits, by index. For those beyond the last bit, the response's end has to tell.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
struct Progress {
    begun: u64,
    stopped: u64,
    has_reason: bool,
    /// The count of prompts, and the turn, when it stopped.
    ended_in: Option<(u64, u64)>,
}

impl Overlap {
    /// Whether a response that was cut off may yet go on.
    pub fn is_possible(&self) -> bool {
        self.cut_off.is_some()
    }

    pub fn is_proven(&self) -> bool {
        self.is_proven
    }

    /// Takes each event before its stream does, and says whether it is the first proof.
    #[inline]
    pub fn is_proven_by(&mut self, event: &Event<'_>, ledger: &Ledger<'_>) -> bool {
        (event.kind != Kind::ContentBlockDelta || self.is_possible()) && self.follow(event, ledger)
    }

    fn follow(&mut self, event: &Event<'_>, ledger: &Ledger<'_>) -> bool {
        let is_start = event.kind == Kind::MessageStart;
        if let Some(then) = self.latest.and_then(|latest| latest.ended_in) {
            // A retry must not make a flaw in some later turn look like an overlap.
            let has_moved_on = then != now(ledger);
            if (is_start && (has_moved_on || !ledger.is_turn_open()))
                || (has_moved_on && !self.is_proven)
            {
                *self = Self::default();
            }
        }
        if is_start {
            let earlier = self.latest.replace(Progress::default());
            self.cut_off = earlier.filter(|it| it.ended_in.is_none()).or(self.cut_off);
            return false;
        }
        let Some(latest) = &mut self.latest else { return false };
        let is_proof = self.cut_off.is_some_and(|earlier| latest.rules_out(event, earlier))
            && !ledger.is_late_response();
        latest.take(event, ledger);
        is_proof && !std::mem::replace(&mut self.is_proven, true)
    }
}

impl Progress {
    /// Whether the event is rather the `earlier` response's than this one's.
    fn rules_out(&self, event: &Event<'_>, earlier: Self) -> bool {
        let has = |blocks: u64| blocks & bit(event) != 0;
        match event.kind {
            Kind::MessageStart | Kind::Other => false,
            _ if self.ended_in.is_some() => true,
            Kind::ContentBlockStart => has(self.begun & !earlier.begun),
            Kind::ContentBlockDelta | Kind::ContentBlockStop => {
                has(self.stopped | (earlier.begun & !earlier.stopped & !self.begun))
            }
            Kind::MessageDelta => self.has_reason && gives_reason(event),
            Kind::MessageStop => false,
        }
    }

    fn take(&mut self, event: &Event<'_>, ledger: &Ledger<'_>) {
        match event.kind {
            Kind::ContentBlockStart => {
                self.begun |= bit(event);
                self.stopped &= !bit(event);
            }
            Kind::ContentBlockStop => self.stopped |= bit(event),
            Kind::MessageDelta => self.has_reason |= gives_reason(event),
            Kind::MessageStop => self.ended_in = Some(now(ledger)),
            _ => {}
        }
    }
}

fn now(ledger: &Ledger<'_>) -> (u64, u64) {
    (ledger.exchange(), ledger.turn_id())
}

fn bit(event: &Event<'_>) -> u64 {
    let index = u32::try_from(event.index.unwrap_or_default()).ok();
    index.and_then(|index| 1_u64.checked_shl(index)).unwrap_or_default()
}

/// Some servers send the usage in a `message_delta` of its own.
fn gives_reason(event: &Event<'_>) -> bool {
    event.delta.as_ref().is_some_and(|delta| delta.stop_reason.is_some())
}
