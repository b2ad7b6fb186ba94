//! The chunk shorthand: each agent has at most one stream open, and other events close it.

use serde::{Deserialize, Serialize};

use super::{
    messages::Messages,
    wire::{Channel, Piece},
};
use crate::formats::Out;

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Chunks {
    open: Vec<Stream>,
}

#[derive(Serialize, Deserialize)]
struct Stream {
    agent: Option<String>,
    channel: Channel,
    id: String,
}

impl Chunks {
    pub fn chunk(
        &mut self,
        channel: Channel,
        piece: &Piece<'_>,
        messages: &mut Messages,
        out: &mut Out<'_>,
    ) {
        let (id, agent) = (piece.id(channel), piece.subagent_run_id.as_deref());
        let index = self.find(channel, id, agent).unwrap_or_else(|| {
            self.close(|open| open == agent, messages, out);
            let id = id.map_or_else(|| out.position.to_string(), Into::into);
            // A call's first chunk has its name, so one without goes on after an interruption.
            let name = piece.role_or_name(channel);
            if channel != Channel::Call || name.is_some() || !messages.awaits_result(&id) {
                messages.start(channel, &id, name, out);
            }
            self.open.push(Stream { agent: agent.map(Into::into), channel, id });
            self.open.len() - 1
        });
        if let Some(delta) = &piece.delta {
            messages.append(channel, &self.open[index].id, delta, out);
        }
    }

    fn find(&self, channel: Channel, id: Option<&str>, agent: Option<&str>) -> Option<usize> {
        let find = |wanted: &dyn Fn(&Stream) -> bool| {
            self.open.iter().rposition(|open| open.channel == channel && wanted(open))
        };
        match (id, agent) {
            (Some(id), _) => find(&|open| open.id == id),
            (None, Some(_)) => find(&|open| open.agent.as_deref() == agent),
            (None, None) => find(&|open| open.agent.is_none()).or_else(|| find(&|_| true)),
        }
    }

    /// Ends the streams of the chosen agents.
    pub fn close(
        &mut self,
        chosen: impl Fn(Option<&str>) -> bool,
        messages: &mut Messages,
        out: &mut Out<'_>,
    ) {
        for stream in self.open.extract_if(.., |open| chosen(open.agent.as_deref())) {
            messages.end(stream.channel, &stream.id, out);
        }
    }

    /// Forgets the streams without ending them, for a run that did not finish.
    pub fn abandon(&mut self) {
        self.open.clear();
    }
}

impl Piece<'_> {
    pub(super) fn id(&self, channel: Channel) -> Option<&str> {
        if channel == Channel::Call {
            self.tool_call_id.as_deref()
        } else {
            self.message_id.as_deref()
        }
    }

    pub(super) fn role_or_name(&self, channel: Channel) -> Option<&str> {
        if channel == Channel::Call { self.tool_call_name.as_deref() } else { self.role.as_deref() }
    }
}
