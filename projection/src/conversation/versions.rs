//! What edits have replaced.
//!
//! A *fork* is a place in the chat where a prompt has been edited or answered again. Each of its
//! *versions* is all that the chat showed from that place on. One shows, and each of the others is a
//! list of its rows and nodes:
//!
//! ```text
//! fork ─┬─ "Plan my trip" ─┬─ answer, next prompt, answer      set aside
//!       │                  └─ answer                           set aside
//!       └─ "Plan my week" ──── answer, next prompt, answer     shown
//! ```
//!
//! A later prompt in such a list may have a fork of its own, which makes a tree. Two versions share
//! what came before the edit that parted them, so a part is kept for as long as any version lists it.

use std::{collections::BTreeMap, fmt, str::FromStr};

use foldhash::HashMap;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use crate::event::{RowId, VersionList, VersionLists};

/// How many edits of a prompt are kept, and how many answers to each.
pub(crate) const MOST_LISTED: usize = 100;

/// A hash of a prompt's id, and a count of the ids that have been made from that hash. A count of all
/// versions would shift if the log were trimmed, and a logged switch would then mean another.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct VersionId(u32, u64);

impl fmt::Display for VersionId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:x}-{}", self.0, self.1)
    }
}

impl FromStr for VersionId {
    type Err = std::num::ParseIntError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (hash, count) = text.split_once('-').unwrap_or_default();
        Ok(Self(u32::from_str_radix(hash, 16)?, count.parse()?))
    }
}

/// One thing in a version.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(crate) enum Part {
    Row(RowId),
    /// A node that is no row, by its anchor.
    Node(u64),
}

impl Part {
    pub fn row(self) -> Option<RowId> {
        if let Self::Row(row) = self { Some(row) } else { None }
    }
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Version {
    pub id: VersionId,
    /// The id of its prompt in the list of edits. Versions that answer the same prompt share it.
    pub edit: VersionId,
    pub prompt: RowId,
    /// What sorts after this anchor is its own.
    pub began: u64,
    /// The higher this is, the more recently it was shown.
    pub recency: u64,
    /// In order. It is empty while the version shows.
    pub parts: Vec<Part>,
    /// It was left with nothing of its own, so it goes once its prompt has another.
    pub is_blank: bool,
}

/// Names a fork by the first prompt that stood there.
pub(crate) type ForkId = RowId;

#[derive(Serialize, Deserialize)]
pub(crate) struct Fork {
    /// Where its versions begin: in the chat, and among the rows that only the model sees.
    pub anchor: u64,
    pub first_row: RowId,
    /// Oldest first, with those of one edit together. It is never empty.
    pub versions: Vec<Version>,
}

impl Fork {
    /// The most recently shown of the versions that fit.
    pub fn latest(&self, fits: impl Fn(&Version) -> bool) -> Option<&Version> {
        self.versions.iter().filter(|it| fits(it)).max_by_key(|it| it.recency)
    }

    pub fn current(&self) -> Option<&Version> {
        self.latest(|_| true)
    }

    fn edits(&self) -> Vec<VersionId> {
        let mut edits: Vec<_> = self.versions.iter().map(|it| it.edit).collect();
        edits.dedup();
        edits
    }

    fn answers(&self, edit: VersionId) -> Vec<VersionId> {
        self.versions.iter().filter(|it| it.edit == edit).map(|it| it.id).collect()
    }

    /// What the node of the current prompt shows.
    pub fn lists(&self) -> Option<VersionLists> {
        let list = |ids: Vec<VersionId>, shown| {
            let shown = ids.iter().position(|id| *id == shown).filter(|_| ids.len() > 1)?;
            Some(VersionList { ids: ids.iter().map(VersionId::to_string).collect(), shown })
        };
        let Version { id, edit, .. } = *self.current()?;
        let (prompt, answer) = (list(self.edits(), edit), list(self.answers(edit), id));
        (prompt.is_some() || answer.is_some()).then_some(VersionLists { prompt, answer })
    }
}

/// Each method that drops versions gives their parts, for [`release`](Self::release).
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Versions {
    pub forks: BTreeMap<ForkId, Fork>,
    /// The fork whose prompt has been rewound. None of its versions shows, and the next prompt joins it.
    pub waiting: Option<ForkId>,
    /// How many ids each hash has had, so that none is given twice.
    pub counts: BTreeMap<u32, u64>,
    by_prompt: HashMap<RowId, ForkId>,
    by_id: HashMap<VersionId, ForkId>,
    /// How many versions list each part, and the fork of the last to do so.
    holders: HashMap<Part, (u32, ForkId)>,
    listed: usize,
}

impl Versions {
    pub fn fork_of(&self, prompt: RowId) -> Option<ForkId> {
        self.by_prompt.get(&prompt).copied()
    }

    /// The version that an id stands for. That of an edit means the answer that it last had.
    pub fn find(&self, id: VersionId) -> Option<(ForkId, VersionId)> {
        let fork = *self.by_id.get(&id)?;
        Some((fork, self.forks.get(&fork)?.latest(|it| it.id == id || it.edit == id)?.id))
    }

    /// The most recently shown version that lists this row.
    pub fn holder_of(&self, row: RowId) -> Option<(ForkId, VersionId)> {
        let (_, fork) = *self.holders.get(&Part::Row(row))?;
        let lists_it = |it: &Version| it.parts.binary_search(&Part::Row(row)).is_ok();
        Some((fork, self.forks.get(&fork)?.latest(lists_it)?.id))
    }

    pub fn is_held(&self, part: Part) -> bool {
        self.holders.contains_key(&part)
    }

    fn new_id(&mut self, prompt_id: &str) -> VersionId {
        let hash = xxh3_64(prompt_id.as_bytes()) as u32;
        let count = self.counts.entry(hash).or_default();
        *count = count.saturating_add(1);
        VersionId(hash, *count)
    }

    /// Begins a version, which shows from now on. With no `edit`, its prompt is a new one.
    pub fn begin(
        &mut self,
        fork: ForkId,
        (prompt, prompt_id): (RowId, &str),
        edit: Option<VersionId>,
        began: u64,
    ) -> Vec<Part> {
        let edit = edit.unwrap_or_else(|| self.new_id(prompt_id));
        let (id, parts) = (self.new_id(prompt_id), Vec::new());
        self.insert(fork, Version { id, edit, prompt, began, recency: 0, parts, is_blank: false });
        self.show(fork, id)
    }

    /// Adds a version as it is, and its fork if that is new.
    pub fn insert(&mut self, id: ForkId, version: Version) {
        self.by_prompt.insert(version.prompt, id);
        self.by_id.extend([(version.id, id), (version.edit, id)]);
        self.hold(id, &version.parts);
        let new =
            || Fork { anchor: version.began, first_row: version.prompt, versions: Vec::new() };
        let versions = &mut self.forks.entry(id).or_insert_with(new).versions;
        let last = versions.iter().rposition(|it| it.edit == version.edit);
        versions.insert(last.map_or(versions.len(), |last| last + 1), version);
    }

    /// Records what the current version has, since it is about to be set aside.
    pub fn leave(&mut self, id: ForkId, parts: Vec<Part>, is_blank: bool) {
        self.hold(id, &parts);
        let versions = self.forks.get_mut(&id).into_iter().flat_map(|fork| &mut fork.versions);
        if let Some(current) = versions.max_by_key(|it| it.recency) {
            (current.parts, current.is_blank) = (parts, is_blank);
        }
    }

    /// Makes a version the current one. It gives that one's parts too, which need no list any more.
    pub fn show(&mut self, id: ForkId, shown: VersionId) -> Vec<Part> {
        let Some(fork) = self.forks.get_mut(&id) else { return Vec::new() };
        let recency = fork.current().map_or(0, |it| it.recency).saturating_add(1);
        let Some(version) = fork.versions.iter_mut().find(|it| it.id == shown) else {
            return Vec::new();
        };
        (version.recency, version.is_blank) = (recency, false);
        let (edit, mut parts) = (version.edit, std::mem::take(&mut version.parts));
        self.waiting.take_if(|waiting| *waiting == id);

        let is_spare = |it: &&Version| it.is_blank && fork.answers(it.edit).len() > 1;
        let blank: Vec<_> = fork.versions.iter().filter(is_spare).map(|it| it.id).collect();
        let mut answers = fork.answers(edit);
        answers.retain(|answer| !blank.contains(answer));
        let [answer, edit] =
            [answers, fork.edits()].map(|ids| (ids.len() > MOST_LISTED).then(|| ids[0]));
        let is_dropped = |it: &Version| {
            it.id != shown
                && (blank.contains(&it.id) || Some(it.id) == answer || Some(it.edit) == edit)
        };
        parts.extend(self.drop_versions(id, is_dropped));
        parts
    }

    pub fn drop_fork(&mut self, id: ForkId) -> Vec<Part> {
        self.drop_versions(id, |_| true)
    }

    /// Drops the versions of a prompt that is gone for good. If the lists were on its node, no version
    /// of its fork can be reached any more.
    pub fn drop_prompt(&mut self, prompt: RowId) -> Vec<Part> {
        let Some(id) = self.fork_of(prompt) else { return Vec::new() };
        let current = self.forks.get(&id).and_then(Fork::current).map(|it| it.prompt);
        let has_lists = current == Some(prompt) && self.waiting != Some(id);
        self.drop_versions(id, |it| has_lists || it.prompt == prompt)
    }

    fn drop_versions(&mut self, id: ForkId, is_dropped: impl Fn(&Version) -> bool) -> Vec<Part> {
        let Some(fork) = self.forks.get_mut(&id) else { return Vec::new() };
        let dropped: Vec<_> = fork.versions.extract_if(.., |it| is_dropped(it)).collect();
        for version in &dropped {
            self.by_id.remove(&version.id);
            if fork.versions.iter().all(|it| it.edit != version.edit) {
                self.by_id.remove(&version.edit);
            }
            if fork.versions.iter().all(|it| it.prompt != version.prompt) {
                self.by_prompt.remove(&version.prompt);
            }
        }
        if fork.versions.is_empty() {
            self.forks.remove(&id);
            self.waiting.take_if(|waiting| *waiting == id);
        }
        dropped.into_iter().flat_map(|it| it.parts).collect()
    }

    fn hold(&mut self, fork: ForkId, parts: &[Part]) {
        self.listed += parts.len();
        for part in parts {
            let holder = self.holders.entry(*part).or_default();
            *holder = (holder.0 + 1, fork);
        }
    }

    /// Notes that one version less lists the part, and says whether none does now.
    pub fn release(&mut self, part: Part) -> bool {
        let Some((count, _)) = self.holders.get_mut(&part) else { return true };
        (*count, self.listed) = (*count - 1, self.listed - 1);
        *count == 0 && self.holders.remove(&part).is_some()
    }

    /// An estimate of its memory.
    pub fn bytes(&self) -> usize {
        self.by_id.len() * 2 * size_of::<Version>()
            + self.listed * size_of::<Part>()
            + self.holders.capacity() * size_of::<(Part, (u32, ForkId))>()
    }
}
