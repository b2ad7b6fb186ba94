//! Prompts and injected context, and what it means when a prompt comes again.

use xxhash_rust::xxh3::xxh3_64;

use super::{Ledger, RepeatedPrompt, Tense};
use crate::{
    conversation::{Fingerprint, Kind, rows::Input},
    event::{Attachment, Body, RowId, Write},
};

/// A person's prompt or, with a `source`, injected context.
#[derive(Clone, Copy, Default)]
pub(crate) struct Prompt<'a> {
    pub id: Option<&'a str>,
    pub source: Option<&'a str>,
    pub text: &'a str,
    pub attachments: &'a [Attachment],
    pub steering: bool,
}

fn hash_of(attachments: &[Attachment]) -> u64 {
    if attachments.is_empty() {
        0
    } else {
        xxh3_64(&rmp_serde::to_vec(attachments).unwrap_or_default())
    }
}

impl Ledger<'_> {
    /// Adds what a person wrote. An `id` that the chat holds makes it an edit, a request for another
    /// answer, or an echo, as for a `user/message`.
    pub fn prompt(&mut self, id: Option<&str>, text: &str, attachments: &[Attachment]) {
        self.add_prompt(&Prompt { id, text, attachments, ..Prompt::default() });
    }

    /// The same, giving the prompt's row unless it is an echo.
    pub(crate) fn add_prompt(&mut self, prompt: &Prompt<'_>) -> Option<RowId> {
        let Some(id) = prompt.id.filter(|_| self.reads_edits()) else {
            return Some(self.add_input(prompt));
        };
        match self.held_prompt(id) {
            Some((row, held)) if self.is_unanswered(row, held) => {
                self.restate_input(row, prompt);
                return Some(row);
            }
            Some((row, held)) if self.is_echo(row, held, prompt) => return None,
            Some((row, _)) => self.rewind_for_prompt(row),
            None => {}
        }
        Some(self.add_input(prompt))
    }

    /// Whether a prompt under a known id may be an edit.
    pub(crate) fn reads_edits(&self) -> bool {
        self.repeated_prompt == RepeatedPrompt::Rewind
    }

    /// How many prompts have been logged as they were sent.
    pub(crate) fn exchange(&self) -> u64 {
        self.run.exchange
    }

    /// The latest prompt that a run of this log answers.
    pub(crate) fn last_prompt(&self) -> Option<RowId> {
        self.conversation.prompts.last().copied()
    }

    /// The same, if the agent has said and done nothing since.
    pub(crate) fn unanswered_prompt(&self) -> Option<RowId> {
        self.last_prompt().filter(|row| self.run.last_output <= Some(*row))
    }

    /// The first such prompt with this text, from `first` on.
    pub(crate) fn find_prompt(&self, first: RowId, text: &str) -> Option<RowId> {
        let fingerprint = Fingerprint::of(text);
        self.conversation.prompts.range(first..).copied().find(|row| {
            let kind = self.row(*row).map(|row| &row.kind);
            matches!(kind, Some(Kind::Input(input)) if input.text == fingerprint)
        })
    }

    /// Notes that a person has just sent something new. What follows is the answer to that.
    pub(crate) fn begin_exchange(&mut self) {
        self.conversation.exchange += 1;
        self.run.hear_prompt(self.conversation.exchange);
    }

    /// Adds a row, whatever its id.
    pub(crate) fn add_input(&mut self, prompt: &Prompt<'_>) -> RowId {
        let (injected, is_live) = (prompt.source.is_some(), self.entry.tense == Tense::Live);
        if prompt.id.is_some_and(|id| self.is_deleted(id)) && self.reads_edits() {
            return RowId::DISCARDED;
        }
        if is_live && !injected {
            if !prompt.steering {
                self.end_unmarked_turn();
            }
            self.begin_exchange();
        }
        let input = Input {
            injected,
            text: Fingerprint::of(prompt.text),
            streaming: false,
            source: prompt.source.map(Into::into),
            files: hash_of(prompt.attachments),
            // A listed prompt was sent before the run that lists it.
            turns_before: self.conversation.turns_begun().saturating_sub(u64::from(!is_live)),
            queued: is_live && self.is_turn_open() && self.run.has_output(),
        };
        let id = prompt.id.map_or_else(|| self.position().to_string(), Into::into);
        let row = self.add(&id, prompt.id, Kind::Input(input));
        if !injected && self.entry.tense != Tense::Past {
            self.conversation.prompts.insert(row);
        }
        self.emit_input(row, true, Write::Replace(prompt.text), prompt);
        row
    }

    /// Gives a row other content.
    pub(crate) fn restate_input(&mut self, row: RowId, prompt: &Prompt<'_>) {
        let Some(Kind::Input(input)) = self.conversation.rows.kind_mut(row) else { return };
        (input.text, input.files) = (Fingerprint::of(prompt.text), hash_of(prompt.attachments));
        input.source = prompt.source.map(Into::into);
        self.emit_input(row, false, Write::Replace(prompt.text), prompt);
    }

    /// Adds to an input that streams, or ends it.
    pub(crate) fn write_input(&mut self, row: RowId, write: Write<'_>) {
        let Some(Kind::Input(input)) = self.conversation.rows.kind_mut(row) else { return };
        input.text.write(write);
        input.streaming = !matches!(write, Write::End);
        if input.streaming {
            self.run.open.inputs.insert(row);
        } else {
            self.run.open.inputs.remove(&row);
        }
        self.emit_input(row, false, write, &Prompt::default());
    }

    pub(super) fn end_inputs(&mut self) {
        for row in std::mem::take(&mut self.run.open.inputs) {
            self.write_input(row, Write::End);
        }
    }

    fn emit_input(&mut self, row: RowId, fresh: bool, write: Write<'_>, prompt: &Prompt<'_>) {
        let Some(Kind::Input(input)) = self.row(row).map(|row| &row.kind) else { return };
        let (source, Prompt { attachments, steering, .. }) = (input.source.as_deref(), *prompt);
        self.tell(row, |id| Body::Input { id, fresh, source, write, attachments, steering });
    }

    fn held_prompt(&self, id: &str) -> Option<(RowId, &Input)> {
        self.rows_of(id).rev().find_map(|(row, held)| match &held.kind {
            Kind::Input(input) if !input.injected => Some((row, input)),
            _ => None,
        })
    }

    /// Whether no run has begun since the prompt. Some logs mark no runs, so there a reply counts.
    fn is_unanswered(&self, row: RowId, held: &Input) -> bool {
        let is_last = self.run.last_output < Some(row);
        let is_in_request = self.is_turn_open() && row >= self.run.turn.first_row && is_last;
        is_in_request
            || (held.turns_before == self.conversation.turns_begun()
                && (is_last || held.queued || self.is_turn_open()))
    }

    /// A backend that logs the last prompt of each request logs it again with every answer to an
    /// approval, and with every result from the client.
    fn is_echo(&self, row: RowId, held: &Input, prompt: &Prompt<'_>) -> bool {
        let has_gone_on = self.is_turn_open() && self.run.has_output();
        self.conversation.prompts.last() == Some(&row)
            && held.text.is_of(prompt.text)
            && held.files == hash_of(prompt.attachments)
            && (self.waits_for_person()
                || self.is_between_responses()
                || (self.run.waited.is_some() && !has_gone_on))
    }
}
