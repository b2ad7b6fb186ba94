//! Notices two responses that are written at once. Their events name no message, so they cannot be
//! told apart, and a start that cuts a response off is usually just a retry. Only an event that the
//! latest response cannot have sent shows that the earlier one goes on.

use serde::{Deserialize, Serialize};

use crate::ledger::Ledger;

/// What an event says of how far its response has got. A block is given by its index.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Sign {
    Start,
    BlockStart(u64),
    /// More of a block that must have begun.
    Within(u64),
    /// The same for a block that needs no start.
    StartOrWithin(u64),
    BlockStop(u64),
    /// The reason for its end, where that comes before the stop.
    Reason,
    /// Any other news of the whole response, which must come before its stop.
    News,
    Stop,
    Nothing,
}

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Overlap {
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
    pub fn is_proven_by(&mut self, sign: Sign, ledger: &Ledger<'_>) -> bool {
        let is_delta = matches!(sign, Sign::Within(_) | Sign::StartOrWithin(_));
        (!is_delta || self.is_possible()) && self.follow(sign, ledger)
    }

    fn follow(&mut self, sign: Sign, ledger: &Ledger<'_>) -> bool {
        let is_start = sign == Sign::Start;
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
        let is_proof = self.cut_off.is_some_and(|earlier| latest.rules_out(sign, earlier))
            && !ledger.is_late_response();
        latest.take(sign, ledger);
        is_proof && !std::mem::replace(&mut self.is_proven, true)
    }
}

impl Progress {
    /// Whether the event is rather the `earlier` response's than this one's.
    fn rules_out(&self, sign: Sign, earlier: Self) -> bool {
        let has = |blocks: u64, index| blocks & bit(index) != 0;
        match sign {
            Sign::Start | Sign::Nothing => false,
            _ if self.ended_in.is_some() => true,
            Sign::BlockStart(index) => has(self.begun & !earlier.begun, index),
            Sign::Within(index) | Sign::BlockStop(index) => {
                has(self.stopped | (earlier.begun & !earlier.stopped & !self.begun), index)
            }
            Sign::StartOrWithin(index) => has(self.stopped, index),
            Sign::Reason => self.has_reason,
            Sign::News | Sign::Stop => false,
        }
    }

    fn take(&mut self, sign: Sign, ledger: &Ledger<'_>) {
        match sign {
            Sign::BlockStart(index) => {
                self.begun |= bit(index);
                self.stopped &= !bit(index);
            }
            Sign::StartOrWithin(index) => self.begun |= bit(index),
            Sign::BlockStop(index) => self.stopped |= bit(index),
            Sign::Reason => self.has_reason = true,
            Sign::Stop => self.ended_in = Some(now(ledger)),
            _ => {}
        }
    }
}

fn now(ledger: &Ledger<'_>) -> (u64, u64) {
    (ledger.exchange(), ledger.turn_id())
}

fn bit(index: u64) -> u64 {
    u32::try_from(index).ok().and_then(|index| 1_u64.checked_shl(index)).unwrap_or_default()
}
