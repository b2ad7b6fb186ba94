//! Prompts and injected context, and what it means when a prompt comes again.

use serde_json::Value;
use xxhash_rust::xxh3::xxh3_64;

use super::{Ledger, RepeatedPrompt, Tense};
use crate::{
    conversation::{Fingerprint, Kind, history::HistoryEdit, rows::Input},
    event::{Attachment, Body, Layout, RowId, Write},
};

/// A person's prompt or, with a `source`, injected context.
#[derive(Clone, Copy, Default)]
pub(crate) struct Prompt<'a> {
    pub id: Option<&'a str>,
    pub source: Option<&'a str>,
    pub text: &'a str,
    pub attachments: &'a [Attachment],
    pub layout: Option<&'a Layout>,
    pub steering: bool,
}

fn hash_of(attachments: &[Attachment]) -> u64 {
    if attachments.is_empty() {
        0
    } else {
        xxh3_64(&rmp_serde::to_vec(attachments).unwrap_or_default())
    }
}

fn is_unchanged(held: &Input, prompt: &Prompt<'_>) -> bool {
    held.text.is_of(prompt.text) && held.files == hash_of(prompt.attachments)
}

impl Ledger<'_> {
    /// Adds what a person wrote. An `id` that the chat holds makes it an edit, a request for another
    /// answer, or an echo, as for a `user/message`.
    pub fn prompt(&mut self, id: Option<&str>, text: &str, attachments: &[Attachment]) {
        self.add_prompt(&Prompt { id, text, attachments, ..Prompt::default() });
    }

    /// The same, giving the prompt's row unless it is an echo.
    pub(crate) fn add_prompt(&mut self, prompt: &Prompt<'_>) -> Option<RowId> {
        // Each of the runs that answer one prompt logs it.
        let held = prompt.id.and_then(|id| self.held_prompt(id));
        let is_shared = |row| self.run().id.is_side || (!self.owns(row) && !self.run().has_begun);
        if held.is_some_and(|(row, held)| is_shared(row) && is_unchanged(held, prompt)) {
            return None;
        }
        let Some(id) = prompt.id.filter(|_| self.reads_edits()) else {
            return Some(self.add_input(prompt));
        };
        match self.held_prompt(id) {
            // Other words must not take the place of a prompt that has had other answers.
            Some((row, held))
                if self.is_unanswered(row, held)
                    && (is_unchanged(held, prompt) || !self.has_versions(row)) =>
            {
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
        self.repeated_prompt == RepeatedPrompt::Rewind && !self.is_lane()
    }

    /// Counts the prompts, up to the latest that the current run has heard.
    pub(crate) fn exchange(&self) -> u64 {
        self.runs.current.exchange
    }

    /// The latest prompt that the current run has heard.
    pub(crate) fn last_prompt(&self) -> Option<RowId> {
        let has_heard_all = self.exchange() == self.conversation.exchange;
        let end = if has_heard_all { RowId::DISCARDED } else { self.run().turn.first_row };
        self.conversation.prompts.range(..end).next_back().copied()
    }

    /// The same, if the agent has said and done nothing since.
    pub(crate) fn unanswered_prompt(&self) -> Option<RowId> {
        self.last_prompt().filter(|row| self.runs.current.last_output <= Some(*row))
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
        self.hear_latest_prompt();
    }

    pub(super) fn hear_latest_prompt(&mut self) {
        if self.exchange() != self.conversation.exchange {
            self.runs.current.hear_prompt(self.conversation.exchange);
        }
    }

    /// Takes an entry of a run that has yet to hear of a prompt from elsewhere. A run that is under way
    /// is not disturbed by it, unless another writer begins to answer it there.
    pub(super) fn hear_of_others_prompt(&mut self, is_answer: bool) {
        let run = self.run();
        let is_under_way = run.shown_turn().is_some() || (run.claimant.is_some() && run.has_begun);
        if !is_under_way {
            self.hear_latest_prompt();
        } else if self.is_guest() && is_answer {
            self.end_unmarked_turn();
            self.hear_latest_prompt();
        }
    }

    /// Whether another writer has claimed the run, and has begun on it.
    pub(super) fn is_guest(&self) -> bool {
        let run = self.run();
        run.has_begun && run.claimant.is_some() && run.claimant != self.entry.writer
    }

    /// Shows a prompt as waiting for its turn, unless that has come already.
    pub(crate) fn queue_prompt(&mut self, id: &str, text: &str) {
        if self.held_prompt(id).is_none() && !self.is_deleted(id) {
            self.report(Body::PromptQueued { id, text });
        }
    }

    /// Adds a row, whatever its id.
    pub(crate) fn add_input(&mut self, prompt: &Prompt<'_>) -> RowId {
        let (injected, is_live) = (prompt.source.is_some(), self.entry.tense == Tense::Live);
        if prompt.id.is_some_and(|id| self.is_deleted(id)) && self.reads_edits() {
            return RowId::DISCARDED;
        }
        // It is for a later run to answer.
        let must_wait = is_live && !injected && !prompt.steering && self.is_guest();
        if must_wait {
            self.conversation.exchange += 1;
        } else if is_live && !injected {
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
            queued: must_wait || (is_live && self.is_turn_open() && self.run().has_output()),
        };
        let id = prompt.id.map_or_else(|| self.position().to_string(), Into::into);
        let row = self.add(&id, prompt.id, Kind::Input(input.into()));
        if let Some(row) = self.conversation.rows.get_mut(row).filter(|_| must_wait) {
            (row.turn, row.exchange) = (0, self.conversation.exchange);
        }
        if !injected && self.entry.tense != Tense::Past {
            self.conversation.prompts.insert(row);
        }
        self.edit_history(HistoryEdit::Restate { row, layout: prompt.layout });
        self.emit_input(row, true, Write::Replace(prompt.text), prompt);
        if !injected {
            self.join_waiting_fork(row);
        }
        row
    }

    /// Gives a row other content.
    pub(crate) fn restate_input(&mut self, row: RowId, prompt: &Prompt<'_>) {
        let Some(Kind::Input(input)) = self.conversation.rows.kind_mut(row) else { return };
        (input.text, input.files) = (Fingerprint::of(prompt.text), hash_of(prompt.attachments));
        input.source = prompt.source.map(Into::into);
        self.edit_history(HistoryEdit::Restate { row, layout: prompt.layout });
        self.emit_input(row, false, Write::Replace(prompt.text), prompt);
    }

    /// Gives a prompt the application's own JSON about it.
    pub(crate) fn set_metadata(&mut self, row: RowId, metadata: Option<&Value>) {
        if let Some(metadata) = metadata {
            self.tell(row, |id| Body::PromptMetadata { id, metadata });
        }
    }

    /// Adds to an input that streams, or ends it.
    pub(crate) fn write_input(&mut self, row: RowId, write: Write<'_>) {
        let Some(Kind::Input(input)) = self.conversation.rows.kind_mut(row) else { return };
        input.text.write(write);
        input.streaming = !matches!(write, Write::End);
        if input.streaming {
            self.runs.current.open.inputs.insert(row);
        } else {
            self.runs.current.open.inputs.remove(&row);
        }
        self.emit_input(row, false, write, &Prompt::default());
    }

    pub(super) fn end_inputs(&mut self) {
        for row in std::mem::take(&mut self.runs.current.open.inputs) {
            self.write_input(row, Write::End);
        }
    }

    fn emit_input(&mut self, row: RowId, fresh: bool, write: Write<'_>, prompt: &Prompt<'_>) {
        let Some(Kind::Input(input)) = self.row(row).map(|row| &row.kind) else { return };
        let (source, Prompt { attachments, steering, .. }) = (input.source.as_deref(), *prompt);
        self.tell(row, |id| Body::Input { id, fresh, source, write, attachments, steering });
    }

    fn held_prompt(&self, id: &str) -> Option<(RowId, &Input)> {
        self.all_rows_of(id).rev().find_map(|(row, held)| match &held.kind {
            Kind::Input(input) if !input.injected => Some((row, &**input)),
            _ => None,
        })
    }

    /// Whether no turn has begun since the prompt. Some logs mark no turns, so there a reply counts.
    fn is_unanswered(&self, row: RowId, held: &Input) -> bool {
        let is_last = self.runs.current.last_output < Some(row);
        let is_in_request =
            self.is_turn_open() && row >= self.runs.current.turn.first_row && is_last;
        is_in_request
            || (held.turns_before == self.conversation.turns_begun()
                && (is_last || held.queued || self.is_turn_open()))
    }

    /// A backend that logs the last prompt of each request logs it again with every answer to an
    /// approval, and with every result from the client.
    fn is_echo(&self, row: RowId, held: &Input, prompt: &Prompt<'_>) -> bool {
        let has_gone_on = self.is_turn_open() && self.runs.current.has_output();
        self.conversation.prompts.last() == Some(&row)
            && is_unchanged(held, prompt)
            && (self.waits_for_person()
                || self.is_between_responses()
                || (self.runs.current.waited.is_some() && !has_gone_on))
    }
}
