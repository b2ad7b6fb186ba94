//! Puts the messages that the model sees in order, with what only the ledger knows of them.

use foldhash::HashMap;

use super::{
    message::{Content, Message, Outcome, Role},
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
    pub fn messages(&self) -> Vec<Message<'a>> {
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
        let metadata = self.metadata_by_turn();
        placed.into_iter().map(|(_, id)| self.message(id, &metadata)).collect()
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

    /// The AI SDK's metadata is a turn's, and its footer has it once the turn is over.
    fn metadata_by_turn(&self) -> HashMap<u64, &'a serde_json::Value> {
        let store = self.store();
        let of_footers = store.all_of::<Turn>().filter_map(|(slot, footer)| {
            Some((footer.metadata.as_ref()?, self.row(store.slots[slot].row()?)?.turn))
        });
        let of_runs = self
            .ledger
            .runs
            .all()
            .filter_map(|run| Some((run.turn.facts.metadata.as_ref()?, run.open_turn()?)));
        of_footers.chain(of_runs).map(|(metadata, turn)| (turn, metadata)).collect()
    }

    fn message(&self, id: MessageId, metadata: &HashMap<u64, &serde_json::Value>) -> Message<'a> {
        let store = self.store();
        let mut message = self.reader.message(id, |_| true);
        if let Some(row) = self.first_row(id).filter(|_| message.role == Role::Assistant) {
            message.turn = self.ledger.conversation.whole_of(row.turn);
            message.side_run = row.run.is_side.then_some(row.run);
            message.metadata = metadata.get(&row.turn).copied().cloned();
            // A lane's rows have the lane's name.
            let slot = store.contexts_of(id).next().filter(|_| message.turn == row.turn);
            message.run_name =
                slot.and_then(|slot| store.slots[slot].names.as_ref()?[1].as_deref());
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
