//! Prompts and injected context, and what it means when a prompt comes again.

use xxhash_rust::xxh3::xxh3_64;

use super::{Fingerprint, Kind, Ledger, RepeatedPrompt, Tense, book::inputs::Input};
use crate::event::{Attachment, Body, RowId, Write};

/// A person's prompt or, with a `source`, injected context.
#[derive(Clone, Copy, Default)]
pub(in crate::formats) struct Prompt<'a> {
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
    pub(in crate::formats) fn add_prompt(&mut self, prompt: &Prompt<'_>) -> Option<RowId> {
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
    pub(in crate::formats) fn reads_edits(&self) -> bool {
        self.repeated_prompt == RepeatedPrompt::Rewind
    }

    /// How many prompts have been logged as they were sent.
    pub(in crate::formats) fn exchange(&self) -> u64 {
        self.book.inputs.exchange
    }

    /// The latest prompt that a run of this log answers.
    pub(in crate::formats) fn last_prompt(&self) -> Option<RowId> {
        self.book.inputs.prompts.last().copied()
    }

    /// The same, if the agent has said and done nothing since.
    pub(in crate::formats) fn unanswered_prompt(&self) -> Option<RowId> {
        self.last_prompt().filter(|row| self.book.turns.last_output <= Some(*row))
    }

    /// The first such prompt with this text, from `first` on.
    pub(in crate::formats) fn find_prompt(&self, first: RowId, text: &str) -> Option<RowId> {
        let fingerprint = Fingerprint::of(text);
        self.book.inputs.prompts.range(first..).copied().find(|row| {
            let kind = self.row(*row).map(|row| &row.kind);
            matches!(kind, Some(Kind::Input(input)) if input.text == fingerprint)
        })
    }

    /// Notes that a person has just sent something new. What follows is the answer to that.
    pub(in crate::formats) fn begin_exchange(&mut self) {
        self.book.inputs.exchange += 1;
        self.book.turns.saw_prompt();
    }

    /// Adds a row, whatever its id.
    pub(in crate::formats) fn add_input(&mut self, prompt: &Prompt<'_>) -> RowId {
        let (injected, is_live) = (prompt.source.is_some(), self.tense == Tense::Live);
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
            runs_before: self.runs().saturating_sub(u64::from(!is_live)),
            queued: is_live && self.is_turn_open() && self.book.turns.has_output(),
        };
        let id = prompt.id.map_or_else(|| self.position().to_string(), Into::into);
        let row = self.add(&id, prompt.id, Kind::Input(input));
        if !injected && self.tense != Tense::Past {
            self.book.inputs.prompts.insert(row);
        }
        self.emit_input(row, true, Write::Replace(prompt.text), prompt);
        row
    }

    /// Gives a row other content.
    pub(in crate::formats) fn restate_input(&mut self, row: RowId, prompt: &Prompt<'_>) {
        let Some(Kind::Input(input)) = self.book.rows.kind_mut(row) else { return };
        (input.text, input.files) = (Fingerprint::of(prompt.text), hash_of(prompt.attachments));
        input.source = prompt.source.map(Into::into);
        self.emit_input(row, false, Write::Replace(prompt.text), prompt);
    }

    /// Adds to an input that streams, or ends it.
    pub(in crate::formats) fn write_input(&mut self, row: RowId, write: Write<'_>) {
        let Some(Kind::Input(input)) = self.book.rows.kind_mut(row) else { return };
        input.text.write(write);
        input.streaming = !matches!(write, Write::End);
        if input.streaming {
            self.book.inputs.streaming.insert(row);
        } else {
            self.book.inputs.streaming.remove(&row);
        }
        self.emit_input(row, false, write, &Prompt::default());
    }

    pub(super) fn end_inputs(&mut self) {
        for row in std::mem::take(&mut self.book.inputs.streaming) {
            self.write_input(row, Write::End);
        }
    }

    fn emit_input(&mut self, row: RowId, fresh: bool, write: Write<'_>, prompt: &Prompt<'_>) {
        let Some(held) = self.book.rows.get(row) else { return };
        let Kind::Input(Input { source, .. }) = &held.kind else { return };
        let (id, source, Prompt { attachments, steering, .. }) =
            (&held.id, source.as_deref(), *prompt);
        self.out.emit(
            self.book,
            Some(row),
            Body::Input { id, fresh, source, write, attachments, steering },
        );
    }

    fn held_prompt(&self, id: &str) -> Option<(RowId, &Input)> {
        self.rows_of(id).rev().find_map(|(row, held)| match &held.kind {
            Kind::Input(input) if !input.injected => Some((row, input)),
            _ => None,
        })
    }

    /// Whether no run has begun since the prompt. Some logs mark no runs, so there a reply counts.
    fn is_unanswered(&self, row: RowId, held: &Input) -> bool {
        let is_last = self.book.turns.last_output < Some(row);
        let is_in_request = self.is_turn_open() && row >= self.book.turns.first_row() && is_last;
        is_in_request
            || (held.runs_before == self.runs() && (is_last || held.queued || self.is_turn_open()))
    }

    /// A backend that logs the last prompt of each request logs it again with every answer to an
    /// approval, and with every result from the client.
    fn is_echo(&self, row: RowId, held: &Input, prompt: &Prompt<'_>) -> bool {
        let turns = &self.book.turns;
        let has_gone_on = self.is_turn_open() && turns.has_output();
        self.book.inputs.prompts.last() == Some(&row)
            && held.text.is_of(prompt.text)
            && held.files == hash_of(prompt.attachments)
            && (self.waits_for_person()
                || self.is_between_responses()
                || (turns.waited.is_some() && !has_gone_on))
    }
}
