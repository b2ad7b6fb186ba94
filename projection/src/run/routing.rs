//! Which run gets an entry: its writer's. A writer that has begun none writes to the one that is there.
//!
//! A run that another writer takes over gets a new id. So a worker that writes on after that reaches
//! a run which is gone, and cannot land in the next one.

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::Run;
use crate::{conversation::RunId, entry::WriterId};

/// What an event is to a run. It decides whether the event shows if its writer's run has been
/// replaced: by another writer's, by a rewind, or by a `run/end` from outside.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Role<'a> {
    /// Part of a run. It shows nothing.
    Output,
    /// The end of a run. It shows nothing.
    Ending,
    /// A start that may also come within a run. The writer's events show again from here if it had
    /// ended its last run, or if this names another message.
    Start(Option<&'a str>),
    /// A prompt, or a start that always begins a run. The writer's events show again from here.
    Opening,
    /// No part of any run, as a title is. It shows.
    Aside,
}

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Routes {
    /// By id.
    writers: Vec<Writer>,
    last_run: RunId,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(crate) struct Writer {
    /// The run whose turn it has begun or joined.
    pub run: Option<RunId>,
    /// It had claimed its run and was stopped, so not even a start brings it back.
    pub is_called_off: bool,
    /// The writer itself has ended its latest turn.
    pub has_ended: bool,
    /// A hash of the message that its latest start named.
    message: Option<u64>,
}

impl Routes {
    /// Says whether the writer's event reaches `run`.
    pub fn route(&mut self, run: &Run, writer: WriterId, role: Role<'_>) -> bool {
        let writer = self.writer(writer);
        let live = writer.run.filter(|id| *id == run.id);
        match role {
            Role::Aside => return true,
            _ if writer.is_called_off => return false,
            Role::Output => {}
            Role::Ending => writer.has_ended = true,
            Role::Opening => *writer = Writer { run: live, ..Writer::default() },
            Role::Start(message) => {
                let message = message.map(|id| xxh3_64(id.as_bytes())).or(writer.message);
                if writer.run == live || writer.has_ended || message != writer.message {
                    *writer = Writer { run: live, message, ..Writer::default() };
                }
            }
        }
        writer.run == live
    }

    pub fn writer(&mut self, writer: WriterId) -> &mut Writer {
        if self.writers.len() <= writer.0 {
            self.writers.resize_with(writer.0 + 1, Writer::default);
        }
        &mut self.writers[writer.0]
    }

    pub fn has_joined(&self, writer: Option<WriterId>, run: &Run) -> bool {
        writer.and_then(|writer| self.writers.get(writer.0)?.run) == Some(run.id)
    }

    pub fn join(&mut self, writer: Option<WriterId>, run: &mut Run) {
        if let Some(id) = writer.filter(|_| !self.has_joined(writer, run)) {
            self.writer(id).run = Some(run.id);
            run.writers += 1;
        }
    }

    /// Gives the run a new id, which leaves behind all its writers but this one.
    pub fn take_over(&mut self, writer: Option<WriterId>, run: &mut Run) {
        let stays = self.has_joined(writer, run);
        if !stays && run.writers > 0 {
            // Their names now tell their late events from the rest.
            run.closed.end(None);
        }
        self.last_run.0 = self.last_run.0.wrapping_add(1);
        (run.id, run.writers) = (self.last_run, 0);
        self.join(writer.filter(|_| stays), run);
    }
}
