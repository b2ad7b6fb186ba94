//! The little of a session that a list of sessions shows, and the moments that are worth announcing.

use super::{Fold, charges::Charge};
use crate::{
    definitions::{RunStatus, Session, User},
    entry::Origin,
    event::{RunState, Tags, TurnOutcome},
};

const TITLE_CHARS: usize = 200;
/// A prompt is no title, so less of it is shown.
const PROMPT_CHARS: usize = 80;
/// How much of a text is searched for its first words.
const START_BYTES: usize = 4 << 10;

/// How a session stands.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Outline {
    /// The session's own title, or else the start of its first prompt, on one line.
    pub title: Option<String>,
    /// As in the `session` node.
    pub tags: Tags,
    /// As in the `run` node.
    pub state: RunState,
    /// The turn under way.
    pub turn: Option<u64>,
    /// How many approvals wait for a person.
    pub pending_approvals: usize,
    /// The entry of the last prompt or change of state, or else the first entry.
    pub updated: Option<Origin>,
}

/// A moment at which the agent stopped working. No edit of the conversation takes one back.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Milestone {
    /// `Idle` if it finished, or else `Waiting` or `Failed`.
    pub state: RunState,
    /// How the turn ended, if that is what happened.
    pub outcome: Option<TurnOutcome>,
    /// The turn that it happened in.
    pub turn: Option<u64>,
    /// The count of events folded, up to and including the one that caused it.
    pub position: u64,
    /// That event's entry.
    pub origin: Origin,
}

impl Fold {
    /// How the session stands, in few enough words for a list.
    pub fn outline(&self) -> Outline {
        let store = &self.state.view.assembler.store;
        let run = store.last_state::<RunStatus>();
        let own = store.last_state::<Session>().and_then(|session| session.title.as_deref());
        let mut prompts = store.chat.values().filter_map(|id| store.state::<User>(*id));
        Outline {
            title: own
                .and_then(|title| line_of(title, TITLE_CHARS))
                .or_else(|| prompts.find_map(|prompt| line_of(prompt.text(), PROMPT_CHARS))),
            tags: self.state.translator.state.conversation.tags.clone(),
            state: run.map(|run| run.state()).unwrap_or_default(),
            turn: run.and_then(|run| run.turn()),
            pending_approvals: run.map_or(0, |run| run.pending_approvals()),
            updated: self.state.bookkeeping.origins.updated,
        }
    }

    /// Every milestone of the log, oldest first. A checkpoint keeps them.
    pub fn milestones(&self) -> impl Iterator<Item = Milestone> {
        let run = self.state.view.assembler.store.last_state::<RunStatus>();
        let halts = run.into_iter().flat_map(|run| &run.halts);
        halts.zip(&self.state.bookkeeping.origins.halts).map(|(halt, origin)| Milestone {
            state: halt.state,
            outcome: halt.outcome,
            turn: halt.turn,
            position: halt.position + 1,
            origin: *origin,
        })
    }

    /// Every charge of the log, oldest first. While no turn is at work they add up to the tokens of the
    /// `usage` node, less those of imported entries. A checkpoint and a purge keep them, and a copy has none.
    pub fn charges(&self) -> &[Charge] {
        &self.state.bookkeeping.charges.list
    }

    /// Whether that turn may be about to get a count of tokens, even if it has ended or waits for a person.
    pub fn awaits_usage(&self, turn: u64) -> bool {
        let mut turns = self.state.translator.state.runs.all().map(|run| &run.turn);
        turns.any(|it| it.number == turn && (it.awaits_usage || it.response.is_some()))
    }

    /// The entry that the charges are counted from: the log's first, or its first before any purge.
    pub fn charged_since(&self) -> Option<Origin> {
        self.state.bookkeeping.charges.since
    }
}

/// The first words of `text`, with one space between them. `None` if it has none.
fn line_of(text: &str, most_chars: usize) -> Option<String> {
    let start = &text[..text.floor_char_boundary(START_BYTES)];
    let words = start.split(|c: char| c.is_whitespace() || c.is_control());
    let mut chars =
        words.filter(|word| !word.is_empty()).flat_map(|word| " ".chars().chain(word.chars()));
    let line: String = chars.by_ref().skip(1).take(most_chars).collect();
    let mark = if chars.next().is_some() { "…" } else { "" };
    (!line.is_empty()).then(|| [line.trim_end(), mark].concat())
}
