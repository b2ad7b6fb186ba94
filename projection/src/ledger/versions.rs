//! When a version begins and goes, and the switch from one to another.

use std::{collections::BTreeSet, ops::Range};

use super::{Ledger, Tense};
use crate::{
    conversation::{
        Kind, Place, Row, RunId,
        versions::{Fork, ForkId, Part, Version, VersionId},
    },
    event::{Body, RowId},
};

impl Ledger<'_> {
    /// Shows the version with this id in place of the present one, and ends the runs that are open.
    pub(crate) fn switch(&mut self, id: &str) {
        if let Some(version) = id.parse().ok().and_then(|id| self.conversation.versions.find(id)) {
            if self.is_lane() {
                self.runs.switch_to(RunId::MAIN);
            }
            self.switch_to(version);
        }
    }

    /// Switches to a version that has the first of these rows which is still kept, unless that shows.
    /// Says whether there is such a row.
    pub(crate) fn return_to(&mut self, rows: Range<RowId>) -> bool {
        let mut rows = (rows.start.0..rows.end.min(self.next_row()).0).map(RowId);
        let Some(row) = rows.find(|row| self.conversation.kept_row(*row).is_some()) else {
            return false;
        };
        let is_aside = self.row(row).is_none() && !self.is_lane();
        if let Some(version) = self.conversation.versions.holder_of(row).filter(|_| is_aside) {
            self.switch_to(version);
        }
        self.row(row).is_some()
    }

    pub(crate) fn shows_any(&self, rows: Range<RowId>) -> bool {
        self.conversation.rows.between(rows.start, rows.end.min(self.next_row())).next().is_some()
    }

    fn switch_to(&mut self, version: (ForkId, VersionId)) {
        let Some(way) = self.way_to(version).filter(|way| !way.is_empty()) else { return };
        self.end_for_rewind();
        self.end_others_for_rewind();
        if self.conversation.versions.waiting != way.last().map(|(fork, _)| *fork) {
            self.drop_waiting_fork();
        }
        way.into_iter().rev().for_each(|(fork, version)| self.show_version(fork, version));
    }

    /// The versions that must be shown, last first. The fork of one may itself have been set aside.
    fn way_to(&self, mut next: (ForkId, VersionId)) -> Option<Vec<(ForkId, VersionId)>> {
        let (versions, mut way) = (&self.conversation.versions, Vec::new());
        for _ in 0..versions.forks.len() {
            let current = versions.forks.get(&next.0)?.current()?;
            let is_waiting = versions.waiting == Some(next.0);
            way.extend((is_waiting || current.id != next.1).then_some(next));
            if is_waiting {
                // With no prompt of their own, answers that have come since could not be kept.
                let mut rows =
                    self.parts_of(next.0).into_iter().filter_map(|it| self.row(it.row()?));
                return (!rows.any(Row::is_answer)).then_some(way);
            } else if self.row(current.prompt).is_some() {
                return Some(way);
            }
            next = versions.holder_of(current.prompt)?;
        }
        None
    }

    fn show_version(&mut self, id: ForkId, version: VersionId) {
        let is_kept = |fork: &Fork| fork.versions.iter().any(|it| it.id == version);
        if !self.fork(id).is_some_and(is_kept) {
            return;
        }
        let mut gone = self.parts_of(id);
        if self.conversation.versions.waiting != Some(id) {
            self.leave_version(id, gone.clone());
        }
        let wanted = self.fork(id).and_then(|fork| fork.latest(|it| it.id == version));
        let wanted = wanted.map(|it| it.parts.clone()).unwrap_or_default();
        gone.retain(|part| wanted.binary_search(part).is_err());
        self.set_aside(&gone);
        self.restore(&wanted);
        gone.extend(self.conversation.versions.show(id, version));
        self.discard_unheld(gone);
        wanted.iter().filter_map(|part| part.row()).for_each(|row| self.tell_versions(row));
    }

    /// Takes `gone` out of the chat, which was cut at the anchor `cut`. With `keeps`, the chat as it
    /// was stays as a version, provided that there is a prompt to list it.
    pub(super) fn replace_version(&mut self, gone: Vec<Part>, cut: u64, keeps: bool) {
        self.drop_waiting_fork();
        let prompt = keeps.then(|| self.prompt_at(cut)).flatten();
        let Some((prompt, fork)) = prompt.and_then(|it| Some((it, self.fork_at(it, &gone)?)))
        else {
            self.set_aside(&gone);
            return if keeps { self.discard_unheld(gone) } else { self.discard(gone) };
        };
        self.leave_version(fork, self.parts_of(fork));
        self.set_aside(&gone);
        if self.row(prompt).is_some() {
            let edit = self.fork(fork).and_then(Fork::current).map(|it| it.edit);
            let began = self.order().last();
            self.begin_version(fork, prompt, edit, began);
        } else {
            self.conversation.versions.waiting = Some(fork);
        }
        self.discard_unheld(gone);
    }

    /// The prompt that a cut replaces, or whose answer it does.
    fn prompt_at(&self, cut: u64) -> Option<RowId> {
        let order = self.order();
        let row = |(_, place): (u64, Place)| place.row().and_then(|id| Some((id, self.row(id)?)));
        let is_prompt = |(_, row): &(RowId, &Row)| row.is_prompt();
        let later = || order.within(cut..).filter_map(row);
        let first =
            later().take_while(|(_, row)| matches!(row.kind, Kind::Input(_))).find(is_prompt);
        let earlier = || order.within(..cut).rev().filter_map(row).find(is_prompt);
        first.or_else(earlier).or_else(|| later().find(is_prompt)).map(|(id, _)| id)
    }

    /// The prompt's fork, which is made to begin early enough to have all that is `gone`.
    fn fork_at(&mut self, prompt: RowId, gone: &[Part]) -> Option<ForkId> {
        let anchor = self.anchor(prompt)?;
        if self.conversation.versions.fork_of(prompt).is_none() {
            self.begin_version(prompt, prompt, None, anchor);
        }
        let id = self.conversation.versions.fork_of(prompt)?;
        let start = self.fork(id).map(|fork| (fork.anchor, fork.first_row))?;
        let anchors = gone.iter().filter_map(|part| self.anchor_of(*part));
        let anchor = anchors.fold(anchor.min(start.0), u64::min);
        let first_row = gone.iter().filter_map(|part| part.row()).fold(start.1, Ord::min);
        if (anchor, first_row) != start {
            let had = self.with_unshown(self.parts_from(start.0), start.1);
            let mut gains = self.with_unshown(self.parts_from(anchor), first_row);
            gains.retain(|part| had.binary_search(part).is_err());
            self.conversation.versions.widen(id, (anchor, first_row), &gains);
        }
        Some(id)
    }

    /// Makes a prompt that has just been added take the place of one that was rewound, if any was.
    pub(super) fn join_waiting_fork(&mut self, prompt: RowId) {
        let Some(id) = self.conversation.versions.waiting else { return };
        let (Some(fork), Some(new), Some(anchor)) =
            (self.fork(id), self.row(prompt), self.anchor(prompt))
        else {
            return;
        };
        let namesake =
            |it: &Version| self.conversation.kept_row(it.prompt).filter(|it| it.id == new.id);
        // A list of messages may have prompts from before the log began.
        if self.entry.tense == Tense::Past && fork.latest(|it| namesake(it).is_some()).is_none() {
            return;
        }
        let is_same = |it: &Version| match (namesake(it).map(|old| &old.kind), &new.kind) {
            (Some(Kind::Input(old)), Kind::Input(new)) => {
                (old.text, old.files) == (new.text, new.files)
            }
            _ => false,
        };
        let same = fork.latest(is_same);
        let meta = same.and_then(|it| self.conversation.rows.aside.get(&it.prompt)?.meta.clone());
        let (edit, meta) = (same.map(|it| it.edit), new.message.clone().zip(meta));
        self.begin_version(id, prompt, edit, anchor);
        meta.into_iter().for_each(|(message, meta)| self.set_meta(&message, Some(meta)));
    }

    fn begin_version(&mut self, fork: ForkId, prompt: RowId, edit: Option<VersionId>, began: u64) {
        let Some(row) = self.conversation.rows.get(prompt) else { return };
        let dropped = self.conversation.versions.begin(fork, (prompt, &row.id), edit, began);
        self.discard_unheld(dropped);
        self.tell_versions(prompt);
    }

    fn leave_version(&mut self, id: ForkId, parts: Vec<Part>) {
        let began = self.fork(id).and_then(Fork::current).map(|it| it.began);
        let says_something = |part: &Part| {
            let row = part.row().and_then(|row| self.row(row));
            row.is_none_or(|row| {
                row.is_prompt() || !matches!(row.kind, Kind::Input(_) | Kind::Footer)
            })
        };
        let is_blank = !parts.iter().any(|it| self.anchor_of(*it) > began && says_something(it));
        self.conversation.versions.leave(id, parts, is_blank);
    }

    /// All that the chat has from the fork on, in order.
    fn parts_of(&self, id: ForkId) -> Vec<Part> {
        let Some(fork) = self.fork(id) else { return Vec::new() };
        // A list of messages may have moved the prompt up.
        let prompt = fork.current().and_then(|it| self.anchor(it.prompt));
        let parts = self.parts_from(prompt.map_or(fork.anchor, |it| it.min(fork.anchor)));
        self.with_unshown(parts, fork.first_row)
    }

    /// The rows and other nodes that sort at this anchor or later. Notices about the log are neither.
    pub(super) fn parts_from(&self, anchor: u64) -> BTreeSet<Part> {
        let part = |(anchor, place)| match place {
            Place::Row(row) => Some(Part::Row(row)),
            Place::Node { .. } => Some(Part::Node(anchor)),
            Place::Flaw => None,
        };
        self.order().within(anchor..).filter_map(part).collect()
    }

    /// Adds what has no anchor: the calls nested in these, and whatever only the model sees from the
    /// row `first` on, such as a compaction. That goes by when it was logged.
    pub(super) fn with_unshown(&self, mut parts: BTreeSet<Part>, first: RowId) -> Vec<Part> {
        let rows = parts.iter().filter_map(|part| self.row(part.row()?));
        let dependents = rows.flat_map(|row| &row.dependents).filter(|it| self.row(**it).is_some());
        let more: Vec<_> =
            dependents.chain(self.conversation.rows.unshown.range(first..)).collect();
        parts.extend(more.into_iter().copied().map(Part::Row));
        parts.into_iter().collect()
    }

    fn anchor_of(&self, part: Part) -> Option<u64> {
        match part {
            Part::Row(row) => self.anchor(row),
            Part::Node(anchor) => Some(anchor),
        }
    }

    fn fork(&self, id: ForkId) -> Option<&Fork> {
        self.conversation.versions.forks.get(&id)
    }

    pub(super) fn has_versions(&self, prompt: RowId) -> bool {
        self.conversation.versions.fork_of(prompt).is_some()
    }

    /// Brings the lists on a prompt's node up to date.
    fn tell_versions(&self, prompt: RowId) {
        if let Some(fork) = self.conversation.versions.fork_of(prompt).and_then(|id| self.fork(id))
        {
            let lists = fork.lists();
            self.tell(prompt, |id| Body::PromptVersions { id, versions: lists.as_ref() });
        }
    }

    /// Once the chat has changed in another way, no prompt can take the place of one that was rewound.
    fn drop_waiting_fork(&mut self) {
        if let Some(id) = self.conversation.versions.waiting {
            let dropped = self.conversation.versions.drop_fork(id);
            self.discard_unheld(dropped);
        }
    }

    /// Drops the versions of a prompt that is gone for good.
    pub(super) fn drop_versions_of(&mut self, prompt: RowId) {
        let parts = self.take_versions_of(prompt);
        self.discard(parts);
    }

    /// The same, but it only gives the parts that are to be discarded.
    pub(super) fn take_versions_of(&mut self, prompt: RowId) -> Vec<Part> {
        let Some(id) = self.conversation.versions.fork_of(prompt) else { return Vec::new() };
        let mut parts = self.conversation.versions.drop_prompt(prompt);
        parts.retain(|part| !self.conversation.versions.is_held(*part));
        self.fork(id)
            .and_then(Fork::current)
            .into_iter()
            .for_each(|it| self.tell_versions(it.prompt));
        parts
    }

    fn discard_unheld(&mut self, mut parts: Vec<Part>) {
        parts.retain(|part| !self.conversation.versions.is_held(*part));
        self.discard(parts);
    }
}
