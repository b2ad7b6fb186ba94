//! Which response a chunk belongs to. No chunk says that it is the first. A new id does, but some servers
//! have no ids, or one for all responses, or a new one for each chunk. So the role counts too, though
//! some give none and some give it always.

use serde::{Deserialize, Serialize};

use super::reply::Reply;
use crate::{
    ledger::{Ledger, OpenRow},
    vocabularies::recent::{Output, Phase, Recent, Response},
};

/// What a chunk shows of where it belongs.
#[derive(Clone, Copy)]
pub(super) struct Signs<'a> {
    pub id: Option<&'a str>,
    pub has_role: bool,
    /// It has words or calls.
    pub has_output: bool,
    pub has_calls: bool,
    pub has_reason: bool,
    pub has_usage: bool,
}

impl Signs<'_> {
    fn may_begin(self) -> bool {
        self.has_output || self.has_role
    }

    /// A role may come again with the usage or the reason, which begins nothing.
    fn announces(self) -> bool {
        self.has_role && !self.has_reason && (self.has_output || !self.has_usage)
    }
}

pub(super) enum Route {
    To(usize),
    /// The same, though it may well be another response's.
    Mixed(usize),
    New,
    /// It is the rest of a response that the conversation has left behind.
    Nowhere,
}

/// One response, and how its chunks have come.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Stream {
    pub reply: Reply,
    /// It was not streamed.
    pub is_whole: bool,
    pub has_failed: bool,
    pub has_output: bool,
    pub has_reason: bool,
    /// The latest id other than its first, and whether the first has come back since.
    other_id: String,
    has_returned: bool,
    began_with_role: bool,
    /// The latest chunk that said anything had a role, though it was not the first.
    repeats_role: bool,
    has_output_without_role: bool,
    /// How many chunks have looked like a first one, while it was open and since it ended.
    openings: u8,
    openings_since_end: u8,
}

impl Output for Stream {
    fn rows(&self) -> Vec<OpenRow> {
        self.reply.rows()
    }
}

impl Stream {
    pub fn new(signs: Signs<'_>, previous: Option<&Self>) -> Self {
        let openings = previous.map_or(0, |previous| previous.openings_since_end);
        let is_opening = signs.has_role && (openings == 0 || !signs.has_output);
        Self {
            reply: Reply::of_message(signs.id),
            has_output: signs.has_output,
            began_with_role: signs.has_role || openings > 0,
            has_output_without_role: signs.has_output && !signs.has_role,
            openings: openings.saturating_add(is_opening.into()),
            ..Self::default()
        }
    }

    fn changes_ids(&self) -> bool {
        !self.other_id.is_empty()
    }
}

impl Response<Stream> {
    pub(super) fn is_called(&self, id: &str) -> bool {
        self.id.as_deref() == Some(id) || self.output.other_id == id
    }

    /// Takes note of a chunk other than its first.
    pub(super) fn note(&mut self, signs: Signs<'_>, is_named: bool) {
        let stream = &mut self.output;
        match signs.id {
            // An empty chunk may be the first of the next response.
            Some(_) if !signs.has_output && !signs.has_reason => {}
            Some(id) if !is_named => {
                id.clone_into(&mut stream.other_id);
                stream.has_returned = false;
            }
            Some(id) if stream.changes_ids() => stream.has_returned |= id != stream.other_id,
            _ => {}
        }
        if self.phase == Phase::Ended {
            let count = &mut stream.openings_since_end;
            *count = count.saturating_add((signs.announces() && !stream.repeats_role).into());
        } else if signs.may_begin() {
            // Many servers give the role alone, and again with the first words.
            let is_opening = signs.announces() && (stream.has_output || !signs.has_output);
            stream.openings = stream.openings.saturating_add(is_opening.into());
            stream.repeats_role = signs.has_role;
            stream.has_output_without_role |= !signs.has_role;
            stream.has_output |= signs.has_output;
            stream.openings_since_end = 0;
        }
    }
}

/// For a chunk whose id is that of the response at `at`, or that has none.
pub(super) fn of_known(
    recent: &Recent<Stream>,
    at: usize,
    signs: Signs<'_>,
    ledger: &Ledger<'_>,
) -> Route {
    let (response, stream) = (&recent.list[at], &recent.list[at].output);
    if response.is_live(ledger) {
        // Two ids take turns, and the second was taken for more of the first.
        let alternates = stream.has_returned && signs.id == Some(&stream.other_id);
        return if alternates && !stream.began_with_role {
            Route::Mixed(at)
        } else {
            Route::To(at)
        };
    }
    let is_first = signs.has_role && !stream.repeats_role;
    let is_current = at + 1 == recent.list.len();
    let is_new = match response.phase {
        Phase::Ended => return after_end(response, at, signs, ledger),
        Phase::CutOff if ledger.may_reopen(&response.start) => false,
        _ if recent.is_late(at, ledger) => {
            // With no id, a prompt must decide.
            let is_prompted = response.id.is_none() && response.start.exchange != ledger.exchange();
            is_first || (is_prompted && signs.has_output)
        }
        // Of several responses, the one that has failed may be another.
        Phase::Open
            if ledger.may_reopen(&response.start)
                && recent.rival_of(at).is_some()
                && (signs.has_output || signs.has_reason) =>
        {
            is_first
        }
        Phase::Open if is_current && !ledger.is_responding() => {
            return if signs.may_begin() { Route::New } else { Route::Nowhere };
        }
        // Some servers have so few ids that an old one comes again.
        _ if is_first || (signs.has_role && !ledger.is_responding()) => true,
        _ if signs.id.is_none() && signs.has_output => true,
        _ => return Route::Nowhere,
    };
    if is_new { Route::New } else { Route::To(at) }
}

fn after_end(
    response: &Response<Stream>,
    at: usize,
    signs: Signs<'_>,
    ledger: &Ledger<'_>,
) -> Route {
    let stream = &response.output;
    let may_go_on = ledger.may_reopen(&response.start)
        && !ledger.has_input_since(&response.start)
        && !stream.is_whole
        && !stream.has_failed;
    let has_role = signs.has_role || stream.openings_since_end > 0;
    let ends_again = signs.has_reason && (!signs.has_usage || response.has_usage());
    let began_twice = stream.openings > 1 && stream.has_output_without_role;
    if may_go_on
        && began_twice
        && stream.has_reason
        && !has_role
        && (signs.has_output || ends_again)
    {
        return Route::Mixed(at);
    }
    let is_same = match response.id {
        _ if !stream.has_output => true,
        // In a log that has its prompts, another answer would have had one.
        Some(_) if ledger.exchange() > 0 && !stream.reply.has_calls() => true,
        Some(_) => !has_role || stream.repeats_role,
        // With no id, only the lack of a role can say so, or more calls after a reason for each.
        None => {
            !has_role && (stream.began_with_role || (signs.has_calls && stream.reply.has_calls()))
        }
    };
    if !signs.has_output || (may_go_on && is_same) { Route::To(at) } else { Route::New }
}

/// For a chunk with an id that no response has had. `at` is the likeliest one.
pub(super) fn of_unknown(
    recent: &Recent<Stream>,
    at: usize,
    signs: Signs<'_>,
    ledger: &Ledger<'_>,
) -> Route {
    let (response, stream) = (&recent.list[at], &recent.list[at].output);
    if signs.announces() || (signs.has_role && (signs.has_reason || !stream.changes_ids())) {
        return Route::New;
    } else if response.is_live(ledger) {
        let is_contested = recent.turn.has_forgotten
            || recent.rival_of(at).is_some_and(|rival| recent.list[rival].is_live(ledger));
        return if is_contested && signs.has_output { Route::Mixed(at) } else { Route::To(at) };
    }
    // Such a server gives each response a role, so this is the rest of one.
    let is_rest = stream.changes_ids() && stream.began_with_role;
    let says_more = signs.has_output || signs.has_reason;
    let rival = recent.rival_of(at).filter(|rival| ledger.may_reopen(&recent.list[*rival].start));
    match (response.phase, rival) {
        (Phase::Ended, Some(rival)) if says_more && (is_rest || recent.turn.has_forgotten) => {
            Route::Mixed(rival)
        }
        (Phase::Ended, _) if is_rest => after_end(response, at, signs, ledger),
        (Phase::Ended, _) if says_more => Route::New,
        (Phase::Ended, _) => Route::To(at),
        _ if recent.is_late(at, ledger) => {
            let is_unprompted = response.start.exchange == ledger.exchange();
            let goes_on = is_rest || (stream.changes_ids() && is_unprompted);
            if goes_on || !signs.has_output { Route::To(at) } else { Route::New }
        }
        _ if signs.has_output => Route::New,
        _ => Route::Nowhere,
    }
}
