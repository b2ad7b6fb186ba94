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

use std::{
    collections::{BTreeMap, btree_map::Entry},
    fmt,
    str::FromStr,
};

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

impl Version {
    pub fn has(&self, part: Part) -> bool {
        self.parts.binary_search(&part).is_ok()
    }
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

/// Each method that drops versions gives their parts, to be discarded unless another [holds](Self::is_held) them.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Versions {
    pub forks: BTreeMap<ForkId, Fork>,
    /// The fork whose prompt has been rewound. None of its versions shows, and the next prompt joins it.
    pub waiting: Option<ForkId>,
    /// How many ids each hash has had, so that none is given twice.
    pub counts: BTreeMap<u32, u64>,
    by_prompt: HashMap<RowId, ForkId>,
    by_id: HashMap<VersionId, ForkId>,
    /// How many versions of each fork list each part.
    holders: BTreeMap<(Part, ForkId), u32>,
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

    /// The most recently shown version that keeps this row, in the outermost fork that does.
    pub fn holder_of(&self, row: RowId) -> Option<(ForkId, VersionId)> {
        let fork = self.holders_of(Part::Row(row)).next()?;
        Some((fork, self.forks.get(&fork)?.latest(|it| it.has(Part::Row(row)))?.id))
    }

    pub fn is_held(&self, part: Part) -> bool {
        self.holders_of(part).next().is_some()
    }

    /// The forks that keep the part. One cannot keep the prompt that has its lists, since only that
    /// prompt leads to it.
    fn holders_of(&self, part: Part) -> impl Iterator<Item = ForkId> {
        let holders = self.holders.range((part, RowId::default())..=(part, RowId::DISCARDED));
        let is_own = move |id| part.row().is_some_and(|row| self.has_lists(row, id));
        holders.map(|((_, id), _)| *id).filter(move |id| !is_own(*id))
    }

    fn has_lists(&self, prompt: RowId, id: ForkId) -> bool {
        let current = || self.forks.get(&id)?.current();
        self.fork_of(prompt) == Some(id)
            && self.waiting != Some(id)
            && current().is_some_and(|it| it.prompt == prompt)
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

    /// Has a fork begin earlier. The parts that it `gains` came before each of its versions.
    pub fn widen(&mut self, id: ForkId, (anchor, first_row): (u64, RowId), gains: &[Part]) {
        let Some(fork) = self.forks.get_mut(&id) else { return };
        (fork.anchor, fork.first_row) = (anchor, first_row);
        let mut added = Vec::new();
        for version in fork.versions.iter_mut().filter(|it| !it.parts.is_empty()) {
            let new: Vec<_> = gains.iter().filter(|part| !version.has(**part)).collect();
            added.extend(new.iter().copied());
            version.parts.extend(new);
            version.parts.sort();
        }
        self.hold(id, &added);
    }

    /// Makes a version the current one, which needs no list of its parts.
    pub fn show(&mut self, id: ForkId, shown: VersionId) -> Vec<Part> {
        let Some(fork) = self.forks.get_mut(&id) else { return Vec::new() };
        let recency = fork.current().map_or(0, |it| it.recency).saturating_add(1);
        let Some(version) = fork.versions.iter_mut().find(|it| it.id == shown) else {
            return Vec::new();
        };
        (version.recency, version.is_blank) = (recency, false);
        let (edit, parts) = (version.edit, std::mem::take(&mut version.parts));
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
        self.release(id, &parts);
        self.drop_versions(id, is_dropped)
    }

    pub fn drop_fork(&mut self, id: ForkId) -> Vec<Part> {
        self.drop_versions(id, |_| true)
    }

    /// Drops the versions of a prompt that is gone for good. If the lists were on its node, no version
    /// of its fork can be reached any more.
    pub fn drop_prompt(&mut self, prompt: RowId) -> Vec<Part> {
        let Some(id) = self.fork_of(prompt) else { return Vec::new() };
        let has_lists = self.has_lists(prompt, id);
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
        let parts: Vec<_> = dropped.into_iter().flat_map(|it| it.parts).collect();
        self.release(id, &parts);
        parts
    }

    fn hold(&mut self, fork: ForkId, parts: &[Part]) {
        self.listed += parts.len();
        parts.iter().for_each(|part| *self.holders.entry((*part, fork)).or_default() += 1);
    }

    /// Takes the parts of a list that has been dropped.
    fn release(&mut self, fork: ForkId, parts: &[Part]) {
        self.listed -= parts.len();
        for part in parts {
            match self.holders.entry((*part, fork)) {
                Entry::Occupied(mut count) if *count.get() > 1 => *count.get_mut() -= 1,
                Entry::Occupied(count) => _ = count.remove(),
                Entry::Vacant(_) => {}
            }
        }
    }

    /// An estimate of its memory.
    pub fn bytes(&self) -> usize {
        /// With its entries in the maps, and the room that its list of versions begins with.
        const BYTES_PER_FORK: usize = 500;
        self.forks.len() * BYTES_PER_FORK
            + self.counts.len() * 2 * size_of::<(u32, u64)>()
            + self.by_id.len() * 2 * size_of::<Version>()
            + self.listed * size_of::<Part>()
            + self.holders.len() * 2 * size_of::<((Part, ForkId), u32)>()
    }
}
