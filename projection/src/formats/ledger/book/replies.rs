//! The replies that have been written, and what each agent has done in the current turn.

use std::collections::BTreeSet;

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use crate::{event::RowId, formats::ledger::Fingerprint};

#[derive(Serialize, Deserialize)]
pub(in crate::formats) struct Reply {
    pub(in crate::formats::ledger) state: ReplyState,
    pub text: Fingerprint,
    pub reasoning: Fingerprint,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(in crate::formats::ledger) enum ReplyState {
    Streaming,
    Ended,
}

impl Reply {
    pub fn is_streaming(&self) -> bool {
        self.state == ReplyState::Streaming
    }

    pub fn content(&self, reasoning: bool) -> &Fingerprint {
        if reasoning { &self.reasoning } else { &self.text }
    }
}

/// What one agent has done in the current turn.
#[derive(Default, Serialize, Deserialize)]
pub(in crate::formats::ledger) struct Agent {
    /// Its latest call, and the latest that it has finished writing.
    pub last_call: Option<RowId>,
    pub last_written: Option<RowId>,
    /// A subagent's replies and calls.
    pub rows: Vec<RowId>,
}

#[derive(Default, Serialize, Deserialize)]
pub(in crate::formats::ledger) struct Replies {
    pub streaming: BTreeSet<RowId>,
    pub last: Option<RowId>,
    /// The replies before this row are those of writers that have been replaced.
    pub open_from: RowId,
    pub main: Agent,
    pub subagents: HashMap<String, Agent>,
}

impl Replies {
    pub fn forget(&mut self, row: RowId) {
        self.streaming.remove(&row);
    }

    pub fn forget_subagents(&mut self) {
        self.subagents = HashMap::default();
    }

    pub fn agent(&self, id: Option<&str>) -> Option<&Agent> {
        id.map_or(Some(&self.main), |id| self.subagents.get(id))
    }

    pub fn agent_mut(&mut self, id: Option<&str>) -> &mut Agent {
        match id {
            Some(id) => self.subagents.entry(id.into()).or_default(),
            None => &mut self.main,
        }
    }
}
