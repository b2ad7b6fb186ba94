//! Puts the messages that the model sees in order, with what only the ledger knows of them.

use foldhash::HashMap;
use serde_json::Value;

use super::{
    message::{Content, InTurn, Message, Outcome, Role},
    read::Reader,
};
use crate::{
    assembler::{MessageId, Store},
    conversation::{Kind, Row, history::Sort},
    definitions::{Notice, Turn},
    event::RowId,
    ledger::LedgerState,
};

pub(super) struct Gatherer<'a> {
    pub reader: Reader<'a>,
    pub ledger: &'a LedgerState,
}

#[derive(Clone, Copy, Default)]
struct TurnFacts<'a> {
    name: Option<&'a str>,
    metadata: Option<&'a Value>,
}

impl<'a> Gatherer<'a> {
    fn store(&self) -> &'a Store {
        self.reader.store
    }

    fn row(&self, row: RowId) -> Option<&'a Row> {
        self.ledger.conversation.rows.get(row)
    }

    fn first_row(&self, id: MessageId) -> Option<&'a Row> {
        self.store().messages[id].rows.iter().find_map(|row| self.row(*row))
    }

    /// Whether a provider has made this summary itself, and is the one that the history is for.
    fn is_ignored(&self, id: MessageId) -> bool {
        let stand_in = self.store().messages.stand_ins.get(&id);
        stand_in.is_some_and(|it| it.unshown.ignored_by == Some(self.reader.format))
    }

    /// What the model sees in place of this message: itself, or whatever covers it.
    fn seen_as(&self, id: MessageId) -> MessageId {
        let messages = &self.store().messages;
        let covers = std::iter::successors(messages[id].covered_by, |id| messages[*id].covered_by);
        covers.filter(|cover| !self.is_ignored(*cover)).last().unwrap_or(id)
    }

    /// The messages but for results, which go with their calls.
    pub fn messages(&self) -> impl Iterator<Item = Message<'a>> {
        let (store, messages) = (self.store(), &self.store().messages);
        let is_result = |id| {
            messages[id].heading.sort == Sort::Result
                || messages.stand_ins.get(&id).is_some_and(|it| it.unshown.call.is_some())
        };
        let seen = self.uncovered().into_iter().filter(|id| !is_result(*id));
        let mut placed: Vec<_> = seen.filter_map(|id| Some((store.anchor_of(id)?, id))).collect();
        placed.sort_by_key(|(anchor, _)| *anchor);
        let mut groups = Groups::default();
        let mut placed: Vec<_> = placed
            .into_iter()
            .map(|(anchor, id)| (groups.place(anchor, self.first_row(id), self.ledger), id))
            .collect();
        placed.sort_by_key(|(place, _)| *place);
        let turns = self.turns();
        placed.into_iter().map(move |(_, id)| self.message(id, &turns))
    }

    fn uncovered(&self) -> Vec<MessageId> {
        let messages = &self.store().messages;
        let (mut seen, mut rest) = (Vec::new(), messages.uncovered.clone());
        while let Some(id) = rest.pop() {
            match messages.stand_ins.get(&id).filter(|_| self.is_ignored(id)) {
                Some(ignored) => rest.extend(&ignored.covers),
                None => seen.push(id),
            }
        }
        seen.reverse();
        seen
    }

    /// A turn's footer has its run's name and the AI SDK's metadata once it is over, and its run until then.
    fn turns(&self) -> HashMap<u64, TurnFacts<'a>> {
        let (store, conversation) = (self.store(), &self.ledger.conversation);
        let of_footers = store.all_of::<Turn>().filter_map(|(slot, footer)| {
            let slot = &store.slots[slot];
            let name = slot.names.as_ref().and_then(|names| names[1].as_deref());
            let facts = TurnFacts { name, metadata: footer.metadata.as_ref() };
            Some((conversation.whole_of(self.row(slot.row()?)?.turn), facts))
        });
        let runs = self.ledger.runs.all().filter(|run| run.parent.is_none());
        let of_runs = runs.filter_map(|run| {
            Some((
                run.shown_turn()?,
                TurnFacts { name: run.name.as_deref(), metadata: run.turn.facts.metadata.as_ref() },
            ))
        });
        of_footers.chain(of_runs).collect()
    }

    fn message(&self, id: MessageId, turns: &HashMap<u64, TurnFacts<'a>>) -> Message<'a> {
        let (store, conversation) = (self.store(), &self.ledger.conversation);
        let mut message = self.reader.message(id, |_| true);
        if let Some(row) = self.first_row(id).filter(|_| message.role == Role::Assistant) {
            let (whole, side_run) =
                (conversation.whole_of(row.turn), row.run.is_side.then_some(row.run));
            let rows = conversation.turn(whole).map(|turn| (turn.rows.start, turn.rows.end));
            let TurnFacts { name, metadata } = turns.get(&whole).copied().unwrap_or_default();
            message.turn = InTurn { id: whole, rows: rows.unwrap_or_default(), side_run, name };
            message.metadata = metadata.cloned();
        }
        for part in &mut message.parts {
            let Content::Call(call) = &mut part.content else { continue };
            let dependents =
                self.row(part.row).into_iter().flat_map(|row| row.dependents.iter().rev());
            call.approval =
                dependents.into_iter().find_map(|row| self.reader.approval(*row, part.row));
            if let Some(result) = store.messages.of_row(part.row)[1] {
                self.shorten(&mut call.result, result, part.row);
            }
        }
        message
    }

    /// Puts in a result's place whatever stands in for it.
    fn shorten(&self, result: &mut Option<Outcome<'a>>, id: MessageId, call: RowId) {
        let cover = self.seen_as(id);
        if cover != id {
            let stand_in = self.store().messages.stand_ins.get(&cover).map(|it| &it.unshown);
            *result = stand_in.filter(|it| it.call == Some(call)).map(|unshown| {
                let Message { shape, parts, .. } = self.reader.message(cover, |_| true);
                Outcome { text: &unshown.text, error: None, shape, parts, own: Default::default() }
            });
        }
    }

    /// Whether entries may be missing from what the model sees. A summary makes up for those before it.
    pub fn is_incomplete(&self) -> bool {
        let (store, messages) = (self.store(), &self.store().messages);
        let losses = store.all_of::<Notice>().filter(|(_, notice)| notice.is_loss);
        let Some(last_loss) = losses.map(|(slot, _)| store.slots[slot].anchor).max() else {
            return false;
        };
        let first = messages.uncovered.iter().find(|id| store.anchor_of(**id).is_some());
        let summary =
            first.filter(|id| !self.is_ignored(**id)).and_then(|id| messages.stand_ins.get(id));
        let mut covered = summary.into_iter().flat_map(|summary| &summary.covers);
        !covered.any(|id| store.anchor_of(*id) > Some(last_loss))
    }
}

/// Keeps the messages of each turn together, and within it those of each lane, though runs that go on
/// side by side log theirs mixed. Each sorts by the anchor at which it began.
#[derive(Default)]
struct Groups {
    turns: HashMap<u64, u64>,
    lanes: HashMap<u64, u64>,
    /// The turn of the main run's latest message, and the place of anybody's.
    main_turn: u64,
    latest: u64,
}

impl Groups {
    /// Takes each message in the order of their anchors, with its first row.
    fn place(&mut self, anchor: u64, row: Option<&Row>, ledger: &LedgerState) -> (u64, u64) {
        let Some(row) = row else { return (self.latest, anchor) };
        let whole = ledger.conversation.whole_of(row.turn);
        match &row.kind {
            // Somebody else's prompt, which waits for the turn that is under way.
            Kind::Input(input) if input.queued && row.turn == 0 => return (anchor, anchor),
            // A summary has the anchor of what it replaces, and not of its own turn.
            Kind::Unshown => return (self.latest, anchor),
            _ if row.turn == 0 => return (self.latest, anchor),
            _ if row.is_prompt() || row.turn == Row::NEXT_TURN => {
                _ = self.turns.insert(whole, anchor)
            }
            _ => {}
        }
        // A list of messages may have put a row of this turn among those of earlier ones.
        if !row.run.is_side && self.main_turn != whole {
            self.turns.remove(&std::mem::replace(&mut self.main_turn, whole));
        }
        self.latest = *self.turns.entry(whole).or_insert(anchor);
        let is_lane = row.run.is_side && whole != row.turn;
        (self.latest, if is_lane { *self.lanes.entry(row.turn).or_insert(anchor) } else { anchor })
    }
}
