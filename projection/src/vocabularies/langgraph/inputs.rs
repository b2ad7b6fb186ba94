//! Prompts, context and summaries.

use serde_json::Value;

use super::{
    block::{file_in, holes_of},
    merge::copy,
    message::{Kind, Message},
    state::{Standing, State},
    wire::{List, Source},
};
use crate::{
    conversation::{
        self, Spot,
        history::{Replaces, Unshown},
    },
    event::{Body, Format, Layout, Original, Piece, RowId, Shape, Shows, hole},
    ledger::{Ledger, Prompt, Tense},
    vocabularies::{
        content::{text_in, text_of},
        layout::Content,
    },
};

/// The content of a prompt or a result. LangChain passes on blocks of any shape, so each is its own.
pub(super) fn content_of(message: &Message<'_>) -> Content {
    let blocks = match message.content().value() {
        Value::Array(blocks) => blocks,
        Value::Null => return Content::default(),
        Value::String(text) => return Content { text, ..Content::default() },
        other => return Content::json(other.to_string()),
    };
    let (mut texts, mut attachments, mut pieces) = (Vec::new(), Vec::new(), Vec::new());
    for block in &blocks {
        let (text, file) = (block.as_str().or(text_in(block)), file_in(block));
        let mut held = holes_of(file.as_ref());
        held.extend(text.map(|text| (hole::TEXT, text)));
        let original = block.is_object().then(|| Original::new(Format::LangChain, block, &held));
        let shows = text.map_or(if file.is_some() { Shows::File } else { Shows::Nothing }, |it| {
            Shows::Text(it.len())
        });
        pieces.push(Piece { shows, original });
        texts.extend(text);
        attachments.extend(file);
    }
    Content {
        text: texts.join("\n"),
        attachments,
        layout: Layout { shape: Shape::List, pieces: Some(pieces.into()) },
    }
}

fn is_summary(message: &Message<'_>) -> bool {
    message.kind == Kind::Human && message.extra("lc_source") == "summarization"
}

impl State {
    /// The place in the list of the chat's latest prompt. If the backend has logged that itself, the graph
    /// may have it under another id, and as its input, even in other words. `last` is the list's last.
    pub(super) fn find_latest_prompt(
        &mut self,
        list: &List<'_>,
        last: usize,
        is_root: bool,
        ledger: &Ledger<'_>,
    ) -> Option<usize> {
        let prompt = ledger.last_prompt().filter(|_| list.source != Source::Bare)?;
        let held = ledger.row(prompt)?;
        let conversation::Kind::Input(input) = &held.kind else { return None };
        let is_unmatched =
            self.matched != Some(prompt) && (!ledger.is_mine(held) || held.message.is_none());
        let is_unanswered = !ledger.rows_since(prompt).any(|(_, row)| row.is_answer());
        let is_current = is_unanswered || ledger.is_of_current_turn(held);
        let standing =
            |message: &Message<'_>| self.standing(message.id.as_deref(), ledger.next_row(), ledger);
        let is_it = |at: &usize| {
            let message = &list.messages[*at];
            // A person may say the same again, and then that is the last message.
            let may_be_it =
                is_unanswered || (is_unmatched && (is_current || at + 1 < list.messages.len()));
            message.is_prompt()
                && match standing(message) {
                    Standing::Held(seen) => seen.row == prompt,
                    Standing::New => may_be_it && input.text.is_of(&content_of(message).text),
                    Standing::Gone => false,
                }
        };
        let is_input = is_root && list.source.is_state() && is_unmatched && is_current;
        let is_last = || {
            (is_input && !matches!(standing(&list.messages[last]), Standing::Held(_)))
                .then_some(last)
        };
        let at = (0..=last).rfind(is_it).or_else(is_last)?;
        let message = &list.messages[at];
        if !matches!(standing(message), Standing::Held(_)) {
            self.remember(message.id.as_deref(), prompt, message.digest());
        }
        self.matched = message.id.as_ref().map(|_| prompt).or(self.matched);
        Some(at)
    }

    /// Takes the first of these messages, and gives its row.
    pub(super) fn take_input(
        &mut self,
        messages: &[Message<'_>],
        standing: Standing,
        source: Source,
        ledger: &mut Ledger<'_>,
    ) -> Option<RowId> {
        let (message, later) = messages.split_first().filter(|(first, _)| !is_summary(first))?;
        let (id, is_prompt) = (message.id.as_deref(), message.is_prompt());
        // The prompt that a run begins with is a person's latest word, whatever became of its id before.
        let is_sent = is_prompt
            && later.is_empty()
            && (source == Source::Bare || (source == Source::State && !ledger.is_turn_open()));
        let held = match standing {
            Standing::Held(_) if is_sent && source == Source::Bare => None,
            Standing::Held(seen) => {
                let is_own = ledger.owns(seen.row)
                    && ledger
                        .row(seen.row)
                        .is_some_and(|row| ledger.is_mine(row) && row.message.as_deref() == id);
                if !is_own || [0, message.digest()].contains(&seen.digest) {
                    return Some(seen.row);
                }
                Some(seen.row).filter(|_| !is_sent)
            }
            Standing::Gone if !is_sent => return None,
            Standing::Gone | Standing::New => None,
        };
        let (content, signed) = (content_of(message), message.extra("lc_source"));
        let by = if message.kind == Kind::System { Some("system") } else { signed.as_str() };
        let is_answered = |later: &Message<'_>| {
            later.kind == Kind::Ai
                && matches!(
                    self.standing(later.id.as_deref(), ledger.next_row(), ledger),
                    Standing::Held(_)
                )
        };
        let is_in_turn = ledger.is_turn_open() && source != Source::Bare;
        // A turn may have begun, or even have answered a prompt, before any event tells of that prompt.
        let is_late = later.iter().take(4).any(is_answered)
            || (is_in_turn && !ledger.runs.current.has_output());
        if is_late && ledger.entry.tense == Tense::Live {
            ledger.entry.tense = Tense::Restated;
        }
        // What a node says in a person's place reaches the model in the middle of its turn.
        let steering = ledger.entry.tense == Tense::Live && is_in_turn && source != Source::State;
        let prompt = Prompt { source: by, steering, ..content.prompt(id) };
        let row = match held {
            Some(row) => {
                ledger.restate_input(row, &prompt);
                row
            }
            None if is_sent => ledger.add_prompt(&prompt)?,
            None => ledger.add_input(&prompt),
        };
        ledger.set_speaker(row, message.fields.get("name").text().as_deref());
        let mut rest = Value::Null;
        copy(&mut rest, &message.fields, &["additional_kwargs", "response_metadata"]);
        if !rest.is_null() {
            ledger.keep(Spot::new(row, Spot::WHOLE), &rest, &[]);
        }
        self.remember(id, row, message.digest());
        Some(row)
    }

    /// A summary stands first in a list, in place of all that came before the message after it.
    pub(super) fn take_summary(&mut self, messages: &[Message<'_>], ledger: &mut Ledger<'_>) {
        let mut said =
            messages.iter().skip_while(|it| matches!(it.kind, Kind::Remove | Kind::System));
        let Some((summary, next)) = said.next().filter(|it| is_summary(it)).zip(said.next()) else {
            return;
        };
        // JavaScript gives it the id of a message that it replaces.
        let id = &*format!("summary-{:x}", summary.digest());
        let [own, next] =
            [Some(id), next.id.as_deref()].map(|id| self.standing(id, ledger.next_row(), ledger));
        let (Standing::New, Standing::Held(next)) = (own, next) else { return };
        let text = text_of(&summary.content().value(), "\n");
        ledger.report_in(
            Some(id),
            Body::Compaction { id, summary: &text, amends: false, injected: true },
        );
        let unshown = Unshown { is_injected: true, text, ..Unshown::default() };
        let row = ledger.add_unshown(
            (Some(id), None),
            unshown,
            None,
            Some(Replaces::Before(Some(next.row))),
        );
        self.remember(Some(id), row, summary.digest());
    }
}
