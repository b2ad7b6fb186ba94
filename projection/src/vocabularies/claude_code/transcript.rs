//! The tree that `parentUuid` makes of a transcript's lines.
//!
//! Parallel calls and hooks fork it all the time, and that means nothing. The conversation branches
//! only where a person types below something other than the latest message. Lines that are no prompt
//! or reply are often written late or early, so each stands for the end of its exchange.

use std::{collections::BTreeMap, ops::Range};

use foldhash::HashMap;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use xxhash_rust::xxh3::xxh3_64;

use super::wire::Line;
use crate::{
    event::{Body, RowId},
    ledger::Ledger,
    vocabularies::{content::text_of, losses::Losses},
};

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Transcript {
    /// By a hash of each line's `uuid`.
    #[serde(serialize_with = "crate::stored::sorted")]
    places: HashMap<u64, Place>,
    /// The prompts, commands and messages of every branch.
    links: BTreeMap<Link, Entry>,
    /// Those of the current branch.
    branch: Vec<Link>,
    /// Those of them that a person typed.
    typed: Vec<Link>,
    /// The link that the line being read is part of, or comes below.
    current: Link,
    /// Whether the line being read is part of that link, and whether its parent is only below it.
    is_message: bool,
    is_below_aside: bool,
    session: Option<String>,
    /// The calls whose subagents have shown no line yet, by a hash of their prompts.
    #[serde(with = "crate::stored::pairs")]
    unmatched: BTreeMap<(u64, u64), String>,
    /// The file is one subagent's, so its sidechain is the conversation.
    is_sidechain_file: bool,
}

/// Names an entry of the branch. Later ones are greater, and the default is the root.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
struct Link(u64);

#[derive(Clone, Copy, Serialize, Deserialize)]
struct Entry {
    parent: Link,
    /// Its rows are those from this one up to the first of the next link, on whichever branch.
    first_row: RowId,
    is_typed: bool,
}

#[derive(Serialize, Deserialize)]
enum Place {
    Message(Link),
    /// Any other line of the conversation, such as a result, a hook or an error.
    Aside(Link),
    Sidechain(Box<str>),
}

fn hash(text: &str) -> u64 {
    xxh3_64(text.as_bytes())
}

impl Transcript {
    /// A resumed session may write its history again.
    pub fn has_read<M>(&self, line: &Line<'_, M>) -> bool {
        let uuid = line.uuid.as_deref().filter(|_| line.is_from_transcript());
        uuid.is_some_and(|uuid| self.places.contains_key(&hash(uuid)))
    }

    /// Begins a line, whose `content` is given if it is a user's. Gives its subagent, if it has one.
    pub fn enter<M>(
        &mut self,
        line: &Line<'_, M>,
        content: Option<&Value>,
        ledger: &Ledger<'_>,
    ) -> Option<Box<str>> {
        let parent = line.parent_uuid.as_deref().and_then(|uuid| self.places.get(&hash(uuid)));
        self.current = match parent {
            Some(Place::Message(link) | Place::Aside(link)) => *link,
            _ => self.tip(),
        };
        (self.is_message, self.is_below_aside) = (false, matches!(parent, Some(Place::Aside(_))));
        if line.is_sidechain != Some(true) {
            return None;
        }
        self.is_sidechain_file |= ledger.turn_id() == 0;
        if self.is_sidechain_file {
            return None;
        } else if let Some(Place::Sidechain(subagent)) = parent {
            return Some(subagent.clone());
        }
        // A sidechain names no call, but it begins with that call's prompt.
        let prompt = hash(&text_of(content.unwrap_or(&Value::Null), "\n"));
        let key =
            self.unmatched.range((prompt, 0)..=(prompt, u64::MAX)).next().map(|(key, _)| *key);
        let call = key.and_then(|key| self.unmatched.remove(&key));
        Some(call.as_deref().or(line.agent_id.as_deref()).unwrap_or("sidechain").into())
    }

    /// Ends a line, so that others can name it.
    pub fn leave<M>(&mut self, line: &Line<'_, M>, subagent: Option<Box<str>>) {
        if let Some(uuid) = line.uuid.as_deref().filter(|_| line.is_from_transcript()) {
            let main = if self.is_message { Place::Message } else { Place::Aside };
            let place = subagent.map_or(main(self.current), Place::Sidechain);
            self.places.insert(hash(uuid), place);
        }
    }

    pub fn forget(&mut self, losses: &Losses<'_>) {
        self.unmatched.retain(|_, call| losses.is_call_kept(call));
    }

    pub fn expect_sidechain(&mut self, call_id: &str, prompt: &str, ledger: &Ledger<'_>) {
        self.unmatched.insert((hash(prompt), ledger.position()), call_id.into());
    }

    /// Takes a line of the CLI's own, which never goes back to an earlier exchange. Says whether
    /// messages have come since its parent.
    pub fn catch_up(&mut self) -> bool {
        let is_late = self.current != self.tip();
        if self.branch.binary_search(&self.current).is_err() {
            self.current = self.tip();
        }
        self.current = self.current.max(self.typed.last().copied().unwrap_or_default());
        is_late
    }

    /// Takes a line that a person typed, and sets aside whatever came between its parent and it.
    pub fn add_typed<M>(&mut self, line: &Line<'_, M>, ledger: &mut Ledger<'_>) {
        self.branch_off(line, ledger);
        self.extend(ledger);
        self.typed.push(self.current);
        self.links.entry(self.current).and_modify(|entry| entry.is_typed = true);
    }

    fn branch_off<M>(&mut self, line: &Line<'_, M>, ledger: &mut Ledger<'_>) {
        let session = line.session_id.as_deref().map(String::from);
        let is_same_session = std::mem::replace(&mut self.session, session) == self.session;
        let parent = match line.parent_uuid {
            None if is_same_session && self.session.is_some() => Link::default(),
            _ => self.current,
        };
        if parent != Link::default()
            && self.branch.binary_search(&parent).is_err()
            && !self.return_to(parent, ledger)
        {
            let text = "The conversation went back to a branch that is no longer kept. The model no \
                        longer sees all that is above, and that branch is not shown.";
            ledger.report(Body::Advisory { text });
            return;
        }
        let kept = self.branch.partition_point(|link| *link <= parent);
        let kept_typed = self.typed.partition_point(|link| *link <= parent);
        let kept = match self.typed.get(kept_typed) {
            _ if !self.is_below_aside => kept,
            Some(next) => self.branch.partition_point(|link| link < next),
            None => return,
        };
        if let Some(first) = self.branch.get(kept).and_then(|link| self.links.get(link)) {
            ledger.rewind_since(first.first_row);
            self.branch.truncate(kept);
            self.typed.truncate(kept_typed);
        }
    }

    /// Switches to a branch that was left, and that has this link. Says whether it is still kept.
    fn return_to(&mut self, link: Link, ledger: &mut Ledger<'_>) -> bool {
        // A command has no rows, so the nearest link above that has any stands for it.
        let mut rows = self.way_to(link).into_iter().rev().map(|link| self.rows_of(link));
        if !rows.find(|rows| !rows.is_empty()).is_some_and(|rows| ledger.return_to(rows)) {
            return false;
        }
        // The version may go on below the link.
        let is_shown = |link: &Link| ledger.shows_any(self.rows_of(*link));
        let mut below = self.links.range(link..).rev().map(|(link, _)| *link).filter(is_shown);
        let way = below.next().map(|tip| self.way_to(tip)).filter(|way| way.contains(&link));
        let way = way.unwrap_or_else(|| self.way_to(link));
        let shared = self.links.get(&way[0]).map_or(Link::default(), |first| first.parent);
        self.branch.truncate(self.branch.partition_point(|link| *link <= shared));
        self.typed.truncate(self.typed.partition_point(|link| *link <= shared));
        self.typed
            .extend(way.iter().filter(|link| self.links.get(link).is_some_and(|it| it.is_typed)));
        self.branch.extend(way);
        true
    }

    /// The links from the current branch down to this one.
    fn way_to(&self, link: Link) -> Vec<Link> {
        let parent =
            |link: &Link| Some(self.links.get(link)?.parent).filter(|parent| parent < link);
        let is_left =
            |link: &Link| *link != Link::default() && self.branch.binary_search(link).is_err();
        let mut way: Vec<_> =
            std::iter::successors(Some(link), parent).take_while(is_left).collect();
        way.reverse();
        way
    }

    fn rows_of(&self, link: Link) -> Range<RowId> {
        let mut firsts = self.links.range(link..).map(|(_, entry)| entry.first_row);
        firsts.next().unwrap_or(RowId::DISCARDED)..firsts.next().unwrap_or(RowId::DISCARDED)
    }

    /// Makes the line being read a new entry of the branch.
    pub fn extend(&mut self, ledger: &Ledger<'_>) {
        (self.current, self.is_message) = (Link(ledger.position() + 1), true);
        let entry = Entry { parent: self.tip(), first_row: ledger.next_row(), is_typed: false };
        self.links.insert(self.current, entry);
        self.branch.push(self.current);
    }

    /// Makes the line being read part of the latest entry.
    pub fn join(&mut self) {
        (self.current, self.is_message) = (self.tip(), true);
    }

    fn tip(&self) -> Link {
        self.branch.last().copied().unwrap_or_default()
    }
}
