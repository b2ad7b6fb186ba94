//! Finds the rows that each message of a list already has.
//!
//! An id is not enough. Producers give one id to several messages, and one message has several rows
//! where a call came in the middle of its text. Those with an id are paired off in order, and where
//! their numbers differ, by content.

use std::{collections::BTreeMap, ops::Range};

use foldhash::{HashMap, HashSet};

use crate::{
    conversation::{Kind, Row, history::MADE_UP},
    event::RowId,
    ledger::Ledger,
    vocabularies::ag_ui::{content, messages::Role, wire::Message},
    vocabularies::layout::Content,
};

/// Bounds the search for one message among rows that all have its id.
const MOST_COMPARED: usize = 64;

pub(in crate::vocabularies::ag_ui) struct Listed<'a> {
    pub(super) message: &'a Message<'a>,
    pub(super) shape: Shape,
    pub(super) content: Content,
    /// Its rows other than cards, each with the part of the text that it shows.
    pub(super) pieces: Vec<(RowId, Range<usize>)>,
    /// The card of each of its calls. A result has that of a call which the list leaves out.
    pub(super) cards: Vec<Option<RowId>>,
}

impl Listed<'_> {
    pub(super) fn rows(&self) -> impl Iterator<Item = RowId> {
        self.pieces.iter().map(|piece| piece.0).chain(self.cards.iter().flatten().copied())
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Shape {
    Text(Role),
    Activity,
    Result,
    /// It has been deleted, or [is a copy](is_copy).
    Ignored,
    /// It has no id, or an unknown role. Only its calls are read.
    Other,
}

impl Shape {
    fn of(message: &Message<'_>, ledger: &Ledger<'_>) -> Self {
        match (&*message.role, message.id.as_deref()) {
            _ if is_copy(message, ledger) => Self::Ignored,
            ("tool", _) => Self::Result,
            (_, Some(id)) if ledger.is_deleted(id) => Self::Ignored,
            ("activity", Some(_)) => Self::Activity,
            (role, Some(_)) => Role::named(role).map_or(Self::Other, Self::Text),
            (_, None) => Self::Other,
        }
    }

    fn fits(self, row: &Row) -> bool {
        match (self, &row.kind) {
            (Self::Text(role), Kind::Reply(reply)) => {
                role.is_reply() && !reply.content(role == Role::Reasoning).is_empty()
            }
            (Self::Text(role), Kind::Input(input)) => {
                !role.is_reply() && input.injected == role.source().is_some()
            }
            (Self::Activity, Kind::Custom(_)) => true,
            _ => false,
        }
    }

    /// The rest of `text`, if the row shows its start.
    fn strip<'t>(self, row: &Row, text: &'t str) -> Option<&'t str> {
        match &row.kind {
            Kind::Reply(reply) => {
                reply.content(self == Self::Text(Role::Reasoning)).strip_from(text)
            }
            Kind::Input(input) => input.text.is_of(text).then_some(""),
            _ => None,
        }
    }
}

/// Whether this log's own history has made the message, of rows that had no such id. An agent that is given
/// the history lists it again. In another log, to which the history was copied, it is a message like any other.
fn is_copy(message: &Message<'_>, ledger: &Ledger<'_>) -> bool {
    let number = message.id.as_deref().and_then(|id| id.strip_prefix(MADE_UP)?.split(':').next());
    let row = number.and_then(|number| ledger.row(RowId(number.parse().ok()?)));
    row.is_some_and(|row| match row.kind {
        Kind::Call(_) if &*message.role == "tool" => true,
        Kind::Input(_) if row.message.is_some() => false,
        _ => !ledger.is_mine(row),
    })
}

pub(super) fn match_rows<'a>(messages: &'a [Message<'a>], ledger: &Ledger<'_>) -> Vec<Listed<'a>> {
    let read = |message: &'a Message<'a>| {
        let shape = Shape::of(message, ledger);
        let content = match shape {
            Shape::Result | Shape::Activity => content::of_result(message.content.as_ref()),
            _ => content::of_message(message.content.as_ref()),
        };
        let cards = vec![None; message.tool_calls.as_ref().map_or(0, Vec::len)];
        Listed { message, shape, content, pieces: Vec::new(), cards }
    };
    let mut list: Vec<_> = messages.iter().map(read).collect();
    match_texts(&mut list, ledger);
    match_calls(&mut list, ledger);
    list
}

fn match_texts(list: &mut [Listed<'_>], ledger: &Ledger<'_>) {
    let mut groups: HashMap<_, Vec<usize>> = HashMap::default();
    for (index, Listed { message, shape, content, .. }) in list.iter().enumerate() {
        let shape = match *shape {
            Shape::Text(role) if role.is_reply() && content.text.is_empty() => continue,
            Shape::Text(Role::Developer) => Shape::Text(Role::System),
            shape @ (Shape::Text(_) | Shape::Activity) => shape,
            _ => continue,
        };
        let message: &Message<'_> = message;
        groups.entry((message.id.as_deref().unwrap_or_default(), shape)).or_default().push(index);
    }
    for ((id, shape), indexes) in groups {
        // Two agents that answer one prompt may well give their messages one id.
        let is_listed = |row| {
            let mut listed = indexes.iter().take(MOST_COMPARED).map(|index| &list[*index]);
            listed.any(|listed| shape.strip(row, &listed.content.text).is_some())
        };
        let fits = |&(id, row): &_| shape.fits(row) && (!ledger.is_rival(id) || is_listed(row));
        let held: Vec<_> = ledger.rows_of(id).filter(fits).collect();
        let mut held = &held[..];
        for (later, &index) in (0..indexes.len()).rev().zip(&indexes) {
            let Listed { content, pieces, .. } = &mut list[index];
            let text = &*content.text;
            let Some(found) = choose(held, later, |(_, row)| shape.strip(row, text).is_some())
            else {
                continue;
            };
            held = &held[found..];
            let mut from = 0;
            while let [(row, shown), rest @ ..] = held {
                // A row keeps its own part of the text, if another is free to show the remainder.
                let remainder =
                    (rest.len() > later).then(|| shape.strip(shown, &text[from..])).flatten();
                let to = text.len() - remainder.map_or(0, str::len);
                pieces.push((*row, from..to));
                (from, held) = (to, rest);
                if to == text.len() {
                    break;
                }
            }
        }
    }
}

fn match_calls(list: &mut [Listed<'_>], ledger: &Ledger<'_>) {
    let mut groups: BTreeMap<&str, Vec<(usize, usize)>> = BTreeMap::new();
    let ignored = list.iter().filter(|listed| listed.shape == Shape::Ignored);
    let copied: HashSet<_> = ignored.filter_map(|it| it.message.tool_call_id.as_deref()).collect();
    for (index, Listed { message, shape, cards, .. }) in list.iter_mut().enumerate() {
        for (place, call) in message.tool_calls.iter().flatten().enumerate() {
            // A call that streamed with no parent was a message of its own.
            if *shape == Shape::Ignored || ledger.is_deleted(&call.id) {
                cards[place] = Some(RowId::DISCARDED);
            } else {
                groups.entry(&call.id).or_default().push((index, place));
            }
        }
        if let Some(id) = message.tool_call_id.as_deref().filter(|id| !groups.contains_key(id)) {
            cards.extend(ledger.find_call(id).map(Some));
        }
    }
    for (id, places) in groups {
        let mut held = &ledger.calls_listed_as(id)[..];
        for (later, &(index, place)) in (0..places.len()).rev().zip(&places) {
            let message_id = list[index].message.id.as_deref();
            let is_in_message = |row: &RowId| {
                ledger.row(*row).is_some_and(|row| row.message.as_deref() == message_id)
            };
            if let Some(found) = choose(held, later, is_in_message) {
                (list[index].cards[place], held) = (Some(held[found]), &held[found + 1..]);
            } else if copied.contains(id) {
                // The history has given the call another id.
                list[index].cards[place] = Some(RowId::DISCARDED);
            }
        }
    }
}

/// Which of the `held` rows a listed thing is, when `later` more with its id follow it in the list.
fn choose<T>(held: &[T], later: usize, is_alike: impl Fn(&T) -> bool) -> Option<usize> {
    let free = held.len().saturating_sub(later);
    match free {
        1 => Some(0),
        // The list has more than the log has shown, so only a likeness makes this one of them.
        0 => held.first().filter(|first| is_alike(first)).map(|_| 0),
        _ => held[..free].iter().take(MOST_COMPARED).position(is_alike).or(Some(if later == 0 {
            free - 1
        } else {
            0
        })),
    }
}

pub(super) fn last_prompt(list: &[Listed<'_>]) -> Option<usize> {
    list.iter().rposition(|listed| {
        listed.shape == Shape::Text(Role::User) && listed.message.subagent_run_id.is_none()
    })
}
