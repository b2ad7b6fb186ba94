//! Whole messages. A graph lists its history again at every step, with the messages that the chat has, and
//! those that it has since lost. So only what follows the latest prompt is read.

use super::{
    interrupts,
    message::{Kind, Message},
    state::{Standing, State},
    wire::{List, Origin, Source},
};
use crate::{
    conversation::Row,
    event::RowId,
    ledger::{Ledger, Tense},
    vocabularies::json::items,
};

impl State {
    pub(super) fn take_list(
        &mut self,
        list: &List<'_>,
        origin: &Origin<'_>,
        ledger: &mut Ledger<'_>,
    ) {
        let List { source, messages, interrupts } = list;
        let (first_new, is_root) = (ledger.next_row(), origin.is_root());
        let (start, latest) = self.start_of_news(list, is_root, ledger);
        // A log may begin in the middle of a thread.
        let from = if is_root && source.is_state() && is_blank(ledger) { 0 } else { start };
        let (mut rows, mut opening, mut reply, mut prompt_at) = (Vec::new(), None, None, from);
        for (at, message) in messages.iter().enumerate().skip(from) {
            ledger.entry.tense = if at < start { Tense::Past } else { Tense::Live };
            ledger.set_subagent(None);
            prompt_at = if message.is_prompt() { at } else { prompt_at };
            let place = place_of(message, at - prompt_at, ledger).filter(|_| source.is_state());
            let standing = match self.standing(
                message.id.as_deref().or(place.as_deref()),
                first_new,
                ledger,
            ) {
                // A turn that answers the prompt again may say the same.
                Standing::Gone if place.is_some() && ledger.is_turn_open() => Standing::New,
                standing => standing,
            };
            let row = match (message.kind, standing) {
                (Kind::Tool, _) => {
                    self.take_result(message, standing, reply.map(|(row, _)| row), ledger);
                    if let Some((_, first)) = reply {
                        self.keep_place_of_result(message, at - first, ledger);
                    }
                    continue;
                }
                (Kind::Ai, Standing::New) => self.add_reply(message, (*source, origin), ledger),
                (Kind::Ai, Standing::Held(seen)) => {
                    self.restate_reply(message, seen, *source, ledger);
                    Some(seen.row)
                }
                (Kind::Ai, Standing::Gone) => Some(RowId::DISCARDED),
                (Kind::Remove, Standing::Held(seen)) => {
                    take_back(seen.row, ledger);
                    continue;
                }
                (Kind::Remove, _) => continue,
                // These are the agent's instructions. Their place tells nothing, since a node that returns
                // them has them added after the prompt, and streamed one by one.
                (Kind::System, _) if *source != Source::Bare => continue,
                // So may be all that a subgraph is told. Its parent lists what belongs to the conversation.
                (_, _) if !is_root => continue,
                (_, Standing::New) if latest == Some(at) => ledger.last_prompt(),
                (_, _) => self.take_input(&messages[at..], standing, *source, ledger),
            };
            reply = row.filter(|_| message.kind == Kind::Ai).map(|row| (row, at + 1));
            if row >= Some(first_new) && message.is_prompt() && at >= start {
                opening = row;
            }
            if let Some((place, row)) = place.zip(row) {
                self.remember(Some(&place), row, message.digest());
            }
            rows.extend(row);
        }
        ledger.entry.tense = Tense::Live;
        ledger.set_subagent(None);
        if from < start || opening.is_some() {
            arrange(&rows, first_new, opening, ledger);
        }
        if is_root {
            self.take_summary(messages, ledger);
        }
        // A state with nothing new may have been logged after its run.
        let is_waiting = ledger.runs.current.open.has_approvals();
        let is_prompted =
            *source == Source::State && messages.last().is_some_and(Message::is_prompt);
        if !items(interrupts).is_empty() || (is_prompted && opening.is_some()) {
            self.begin(ledger);
        } else if *source == Source::Update || (source.is_state() && (is_waiting || is_prompted)) {
            self.go_on(ledger);
        }
        interrupts::ask(items(interrupts), ledger);
    }

    /// The place of the first message that may be news, and that of the chat's latest prompt.
    fn start_of_news(
        &mut self,
        list: &List<'_>,
        is_root: bool,
        ledger: &Ledger<'_>,
    ) -> (usize, Option<usize>) {
        let messages = &list.messages;
        let Some(last) = messages.iter().rposition(Message::is_prompt) else { return (0, None) };
        let current = self.find_latest_prompt(list, last, is_root, ledger);
        let is_new = |message: &Message<'_>| {
            matches!(self.standing(message.id.as_deref(), ledger.next_row(), ledger), Standing::New)
        };
        let first = &messages[0];
        // Any other list is only what one node has added.
        let is_history = list.source.is_state()
            || current.is_some()
            || matches!(first.kind, Kind::Human | Kind::System)
            || first.id.as_deref() == Some("__remove_all__");
        let start = match current {
            _ if !is_history => 0,
            Some(at) if at == last || ledger.is_turn_open() || list.source != Source::State => at,
            // A person may have sent several prompts at once.
            _ if is_new(&messages[last]) => {
                let before = messages[current.map_or(0, |at| at + 1)..last].iter().rev();
                last - before.take_while(|it| it.is_prompt() && is_new(it)).count()
            }
            _ => last,
        };
        (start, current)
    }
}

/// A graph with a reducer of its own may give its messages no ids. A state then tells them by how far
/// they are below their prompt.
fn place_of(message: &Message<'_>, below: usize, ledger: &Ledger<'_>) -> Option<String> {
    let needs_it = message.id.is_none() && message.kind != Kind::Tool && !message.is_prompt();
    needs_it.then(|| {
        format!("@{:?}:{below}:{}", ledger.last_prompt().map(|row| row.0), message.digest())
    })
}

/// Whether the chat has had nothing yet but its first prompt.
fn is_blank(ledger: &Ledger<'_>) -> bool {
    match ledger.next_row() {
        RowId(0) => true,
        RowId(1) => ledger.row(RowId(0)).is_some_and(Row::is_prompt),
        _ => false,
    }
}

/// Moves new rows above those that were shown first, and that the list has after them.
fn arrange(rows: &[RowId], first_new: RowId, opening: Option<RowId>, ledger: &mut Ledger<'_>) {
    let of_message = |first: &RowId| {
        let id = ledger
            .row(*first)
            .filter(|_| *first >= first_new)
            .and_then(|row| row.message.as_deref());
        let rest = id.into_iter().flat_map(|id| ledger.rows_of(id)).map(|(row, _)| row);
        [*first].into_iter().chain(rest.filter(|row| *row >= first_new)).collect::<Vec<_>>()
    };
    if !rows.is_sorted_by_key(|row| *row >= first_new) {
        let rows: Vec<_> = rows.iter().flat_map(of_message).collect();
        ledger.reorder(&rows, first_new, opening);
    }
}

/// A graph that removes what it has only just said takes that back. Older messages it removes to shorten
/// what its model reads, and the chat keeps those.
fn take_back(first: RowId, ledger: &mut Ledger<'_>) {
    let is_fresh =
        |row: &Row| ledger.is_mine(row) && !row.is_prompt() && ledger.is_of_current_turn(row);
    let id = ledger.row(first).and_then(|row| row.message.as_deref());
    let rows = id.into_iter().flat_map(|id| ledger.rows_of(id));
    let rows: Vec<_> =
        rows.filter(|(id, row)| ledger.owns(*id) && is_fresh(row)).map(|it| it.0).collect();
    rows.into_iter().rev().for_each(|row| ledger.withdraw(row));
}
