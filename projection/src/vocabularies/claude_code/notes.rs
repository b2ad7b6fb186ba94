//! Notes that an editor, a teammate or the CLI has put in a prompt. Only their tags mark them.

use serde_json::Value;

use crate::{
    event::RowId,
    ledger::{Ledger, Prompt},
    vocabularies::{
        content::{text_in, text_of},
        json::items,
    },
};

const TEAMMATE: &str = "teammate";
/// Newer versions put this above a teammate's message, and advice for the model below it.
const HEADING: &str = "Another Claude session sent a message:";

/// The text of a user's message.
pub(super) struct Words<'a> {
    /// What a person typed or, with a `source`, the whole text.
    pub text: String,
    pub source: Option<&'a str>,
    notes: Vec<Note<'a>>,
}

struct Note<'a> {
    source: &'static str,
    text: &'a str,
}

impl<'a> Words<'a> {
    /// `source` is who wrote the message, if its line says that no person did.
    pub fn of(content: &'a Value, source: Option<&'a str>) -> Self {
        let whole = |source| Self { text: text_of(content, "\n"), source, notes: Vec::new() };
        if source.is_some() {
            return whole(source);
        }
        let blocks = content.as_str().into_iter().chain(items(content).iter().filter_map(text_in));
        let mut notes = Vec::new();
        let mut typed: Vec<_> = blocks.map(|block| take_notes(block, &mut notes)).collect();
        typed.retain(|text| !text.trim().is_empty());
        let is_only_text = items(content).iter().all(|block| text_in(block).is_some());
        match notes.first() {
            None => whole(None),
            Some(note) if typed.is_empty() && is_only_text => whole(Some(note.source)),
            Some(_) => Self { text: typed.join("\n"), source: None, notes },
        }
    }

    /// Shows the notes as context, which goes if the message with this id does.
    pub fn add_notes(&self, id: Option<&str>, ledger: &mut Ledger<'_>) {
        for (nth, Note { source, text }) in self.notes.iter().enumerate() {
            let own_id = &format!("{}.{nth}", ledger.position());
            let note = Prompt { id: Some(own_id), source: Some(source), text, ..Prompt::default() };
            let row = ledger.add_input(&note);
            if row != RowId::DISCARDED {
                ledger.set_message(row, id);
            }
        }
    }
}

/// Takes the notes off both ends of a block. A tag in the middle is something that a person quotes.
fn take_notes<'a>(mut text: &'a str, notes: &mut Vec<Note<'a>>) -> &'a str {
    if text.strip_prefix(HEADING).is_some_and(|rest| first_note(rest.trim_start()).is_some()) {
        notes.push(Note { source: TEAMMATE, text });
        return "";
    }
    while let Some(note) = first_note(text.trim_start()) {
        text = text.trim_start()[note.text.len()..].trim_start();
        notes.push(note);
    }
    let leading = notes.len();
    while let Some(note) = last_note(text.trim_end()) {
        text = text[..text.trim_end().len() - note.text.len()].trim_end();
        notes.push(note);
    }
    notes[leading..].reverse();
    text
}

fn first_note(text: &str) -> Option<Note<'_>> {
    let (tag, _) = text.strip_prefix('<')?.split_once([' ', '\n', '>'])?;
    let (source, end) = (source_of(tag)?, format!("</{tag}>"));
    Some(Note { source, text: &text[..text.find(&end)? + end.len()] })
}

fn last_note(text: &str) -> Option<Note<'_>> {
    let (before, tag) = text.strip_suffix('>')?.rsplit_once("</")?;
    let source = source_of(tag)?;
    Some(Note { source, text: &text[before.rfind(&format!("<{tag}"))?..] })
}

fn source_of(tag: &str) -> Option<&'static str> {
    match tag {
        "teammate-message" | "agent-message" | "cross-session-message" => Some(TEAMMATE),
        "system-reminder" => Some("claude-code"),
        _ => tag.starts_with("ide_").then_some("editor"),
    }
}
