//! The chunk shorthand: each agent has at most one stream open, and other events close it.

use serde::{Deserialize, Serialize};

use super::{
    messages::Messages,
    wire::{Channel, Piece},
};
use crate::{event::RowId, ledger::Ledger};

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Chunks {
    pub open: Vec<Stream>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Stream {
    agent: Option<String>,
    channel: Channel,
    id: String,
    /// Where its latest delta went.
    pub row: Option<RowId>,
}

impl Stream {
    pub fn is_of(&self, agent: Option<&str>) -> bool {
        self.agent.as_deref() == agent
    }
}

impl Chunks {
    /// Returns the row that the stream writes to, once it has had a delta.
    pub fn chunk(
        &mut self,
        channel: Channel,
        piece: &Piece<'_>,
        messages: &mut Messages,
        ledger: &mut Ledger<'_>,
    ) -> Option<RowId> {
        let (id, agent) = (piece.id(channel), piece.subagent_run_id.as_deref());
        let index = self.find(channel, id, agent).unwrap_or_else(|| {
            self.close(|open| open.is_of(agent), messages, ledger);
            let id = id.map_or_else(|| ledger.position().to_string(), Into::into);
            // A call's first chunk has its name, so one without goes on after an interruption.
            let is_open = |row| ledger.call(row).is_some_and(|call| call.state.is_open());
            if channel != Channel::Call
                || piece.tool_call_name.is_some()
                || !ledger.find_call(&id).is_some_and(is_open)
            {
                messages.start(channel, &id, piece, ledger);
            }
            self.open.push(Stream { agent: agent.map(Into::into), channel, id, row: None });
            self.open.len() - 1
        });
        let stream = &mut self.open[index];
        if let Some(delta) = &piece.delta {
            stream.row = Some(messages.append(channel, &stream.id, piece, delta, ledger));
        }
        stream.row
    }

    fn find(&self, channel: Channel, id: Option<&str>, agent: Option<&str>) -> Option<usize> {
        let find = |wanted: &dyn Fn(&Stream) -> bool| {
            self.open.iter().rposition(|open| open.channel == channel && wanted(open))
        };
        match (id, agent) {
            (Some(id), _) => find(&|open| open.id == id),
            (None, Some(_)) => find(&|open| open.is_of(agent)),
            (None, None) => find(&|open| open.is_of(None)).or_else(|| find(&|_| true)),
        }
    }

    /// Ends the chosen streams.
    pub fn close(
        &mut self,
        chosen: impl Fn(&Stream) -> bool,
        messages: &mut Messages,
        ledger: &mut Ledger<'_>,
    ) {
        for stream in self.open.extract_if(.., |open| chosen(open)) {
            messages.end(stream.channel, &stream.id, ledger);
        }
    }
}
