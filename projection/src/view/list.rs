//! A list of sessions as nodes and frames.

use std::{
    collections::{BTreeSet, HashMap},
    sync::Arc,
};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use xxhash_rust::xxh3::xxh3_64;

use super::frame::{Frame, FrameKind, Op, Patch, Reason, Snapshot, encode, encode_with, json};
use crate::{
    event::{RunState, Tags},
    node::{Location, Node, Visibility},
    selection::Target,
};

/// The cursor's format is `s1.<hash of the rows>.<floor's time>.<floor's key>`. It says nothing of
/// any session that the list does not show.
const VERSION: &str = "s1";
/// Events of other people's sessions would show in any count, so a list has none.
const POSITION: u64 = 0;

/// One session in a list. The node's `id` is the session's.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(rename = "SummaryData")]
#[non_exhaustive]
pub struct Summary {
    /// The session's own title, or else the start of its first prompt.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub title: Option<String>,
    /// What the agent is doing.
    pub state: RunState,
    /// How many approvals wait for a person.
    pub pending_approvals: usize,
    /// The run has logged nothing for the gateway's `stall-after`.
    pub stalled: bool,
    /// When the last prompt or change of state was logged, in Unix milliseconds.
    pub updated_at: u64,
    /// As in the `session` node.
    #[serde(flatten)]
    pub tags: Tags,
}

impl Summary {
    pub(crate) const KIND: &str = "summary";

    fn node(&self, session: &str) -> Node {
        Node {
            key: key(session),
            kind: Self::KIND.into(),
            id: session.into(),
            message_id: None,
            target: Target::Summaries,
            anchor_seq: self.updated_at,
            location: Location::default(),
            visibility: Visibility::Visible,
            label: None,
            at: None,
            meta: None,
            truncated: Default::default(),
            data: json!(self),
        }
    }
}

/// `|` is not safe in a URL. `~` is in no id, and sorts after all else that is, as `|` does.
fn key(session: &str) -> String {
    format!("{}:{}", Summary::KIND, session.replace('|', "~"))
}

/// Where a session sorts in a list: by its `updatedAt`, and then by its id.
pub type Rank = (u64, String);

/// The rows that the viewer of a list holds, which are all those from its floor on.
#[derive(Default)]
pub struct ListViewer {
    rows: HashMap<String, Summary>,
    ranks: BTreeSet<Rank>,
    /// The hashes of the rows, combined so that their order does not matter.
    hash: u64,
    /// The length of the rows' ids, titles, labels and `meta`.
    text_bytes: usize,
    /// The sessions whose rows have changed since the last frame, as the viewer has them.
    changed: HashMap<String, Option<Summary>>,
    /// Whether there are rows before these.
    pub has_earlier: bool,
    said_has_earlier: bool,
}

impl ListViewer {
    /// The floor of the viewer that was given this cursor, if it is a list's and that had rows.
    pub fn floor_in(cursor: &str) -> Option<Rank> {
        let (_, floor) = cursor.strip_prefix(VERSION)?.strip_prefix('.')?.split_once('.')?;
        let (time, key) = floor.split_once('.')?;
        let session = key.strip_prefix(Summary::KIND)?.strip_prefix(':')?.replace('~', "|");
        Some((u64::from_str_radix(time, 16).ok()?, session))
    }

    /// The ranks of the rows, oldest first.
    pub fn ranks(&self) -> &BTreeSet<Rank> {
        &self.ranks
    }

    /// How much text it holds for its rows.
    pub fn text_bytes(&self) -> usize {
        self.text_bytes
    }

    /// Adds or replaces the session's row, or with `None` removes it.
    pub fn set(&mut self, session: &str, summary: Option<Summary>) {
        if self.rows.get(session) == summary.as_ref() {
            return;
        }
        let hash = |row: &Summary| xxh3_64(encode(&(session, row)).as_bytes());
        let text = |row: &Summary| {
            2 * session.len() + row.title.as_ref().map_or(0, String::len) + row.tags.heap_bytes()
        };
        let old = self.rows.remove(session);
        if let Some(old) = &old {
            self.ranks.remove(&(old.updated_at, session.into()));
            self.hash ^= hash(old);
            self.text_bytes -= text(old);
        }
        if let Some(new) = summary {
            self.ranks.insert((new.updated_at, session.into()));
            self.hash ^= hash(&new);
            self.text_bytes += text(&new);
            self.rows.insert(session.into(), new);
        }
        self.changed.entry(session.into()).or_insert(old);
    }

    /// The first frame: an empty patch if `cursor` stands for just these rows, or else a snapshot.
    pub fn open(&mut self, cursor: Option<&str>) -> Frame {
        (self.changed, self.said_has_earlier) = (HashMap::new(), self.has_earlier);
        let reason = match cursor {
            None => Reason::Open,
            Some(cursor) if cursor != self.cursor() => Reason::StaleCursor,
            Some(_) => return self.patch(Some(self.has_earlier), Vec::new()),
        };
        // Each is encoded by itself, since a node with much `meta` takes thirty times its text.
        let nodes = self.ranks.iter().map(|(_, id)| json(&self.rows[id].node(id)).into());
        let has_earlier = self.has_earlier;
        let empty = Snapshot { position: POSITION, reason, has_earlier, nodes: Vec::new() };
        let data = encode_with(&empty, nodes.collect());
        Frame { kind: FrameKind::Snapshot(reason), cursor: self.cursor(), data }
    }

    /// What has changed since the last frame, if anything has.
    pub fn poll(&mut self) -> Option<Frame> {
        let op = |(session, held): (String, Option<Summary>)| match self.rows.get(&session) {
            row if row == held.as_ref() => None,
            Some(row) => Some(Op::Put { node: Arc::new(row.node(&session)) }),
            None => Some(Op::Remove { key: key(&session) }),
        };
        let changed = std::mem::take(&mut self.changed).into_iter();
        let ops = Vec::from_iter(changed.filter_map(op).map(|op| json(&op).into()));
        let said = std::mem::replace(&mut self.said_has_earlier, self.has_earlier);
        let has_earlier = Some(self.has_earlier).filter(|now| *now != said);
        (has_earlier.is_some() || !ops.is_empty()).then(|| self.patch(has_earlier, ops))
    }

    fn patch(&self, has_earlier: Option<bool>, ops: Vec<Box<str>>) -> Frame {
        let data = encode_with(&Patch { position: POSITION, has_earlier, ops: Vec::new() }, ops);
        Frame { kind: FrameKind::Patch, cursor: self.cursor(), data }
    }

    fn cursor(&self) -> String {
        let floor = self.ranks.first().map(|(time, session)| format!(".{time:x}.{}", key(session)));
        format!("{VERSION}.{:x}{}", self.hash, floor.unwrap_or_default())
    }
}
