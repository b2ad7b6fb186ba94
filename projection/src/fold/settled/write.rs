//! From a fold to the records of its rows, nodes and messages.

use std::collections::BTreeSet;

use foldhash::{HashMap, HashSet};

use super::{
    error::NotSettled,
    format::{
        End, Hash, KindRecord, MessageRecord, NodeRecord, Record, StandInRecord, Start, VERSION,
    },
    rows::record_of,
};
use crate::{
    assembler::{MessageId, Owner, SlotId, Store, Trails},
    conversation::{
        Conversation, Row, Spot,
        history::{Heading, Sort},
        rows::Removal,
    },
    event::RowId,
    fold::state::FoldState,
    selection::Target,
};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Purpose {
    /// It takes the place of the log, so it has the versions, and all that later entries need.
    Purge,
    Copy,
}

pub(super) struct Writing<'a> {
    state: &'a FoldState,
    store: &'a Store,
    conversation: &'a Conversation,
    purpose: Purpose,
    trails: Option<&'a Trails>,
    events: Vec<String>,
    next_row: usize,
    next_message: usize,
    /// The messages from `next_message` up to this one have no rows left.
    looked_at: usize,
    /// The rows that are gone since the last record of one.
    removed: Vec<Removal>,
    has_meta: HashSet<&'a str>,
    /// The row that each of those still to be written goes with.
    owners: HashMap<RowId, RowId>,
    /// The calls whose results have been deleted.
    emptied: BTreeSet<RowId>,
}

impl<'a> Writing<'a> {
    /// The events of a settled log. A node that has a trail is told by that, and any other by its state.
    pub fn events(
        state: &'a FoldState,
        purpose: Purpose,
        trails: Option<&'a Trails>,
    ) -> Result<Vec<String>, NotSettled> {
        let (store, ledger) = (&state.view.assembler.store, &state.translator.state);
        let conversation = &ledger.conversation;
        let deleted = conversation.rows.deleted.keys();
        let emptied = deleted.flat_map(|id| conversation.calls.results.get(id)).copied().collect();
        let (events, removed, has_meta, owners) = Default::default();
        let mut writing = Self {
            state,
            store,
            conversation,
            purpose,
            trails,
            events,
            next_row: 0,
            next_message: 0,
            looked_at: 0,
            removed,
            has_meta,
            owners,
            emptied,
        };
        let (position, last_anchor) = (state.view.position, ledger.order.last());
        writing.write(&Record::Start(Start { version: VERSION, position, last_anchor }))?;
        writing.write_nodes()?;
        let end = writing.end()?;
        writing.write(&Record::End(End { position, last_anchor, ..end }.into()))?;
        Ok(writing.events)
    }

    fn write(&mut self, record: &Record) -> Result<(), NotSettled> {
        self.events.push(serde_json::to_string(record)?);
        Ok(())
    }

    /// Those about the whole session come last, where a trim is least likely to take them.
    fn write_nodes(&mut self) -> Result<(), NotSettled> {
        let store = self.store;
        let slots = (0..store.slots.len()).filter(|id| self.has_slot(*id));
        let (in_chat, others): (Vec<_>, Vec<_>) =
            slots.partition(|id| store.slots[*id].target == Target::Chat);
        for id in in_chat {
            match store.slots[id].row() {
                Some(row) => self.write_rows(row.0 + 1)?,
                None => self.write_node(id)?,
            }
        }
        let rows = (0..self.conversation.rows.next().0).map(RowId);
        self.write_rows(
            rows.rev().find(|row| self.row(*row).is_some()).map_or(0, |last| last.0 + 1),
        )?;
        others.into_iter().try_for_each(|id| self.write_node(id))
    }

    fn has_slot(&self, id: SlotId) -> bool {
        match self.purpose {
            Purpose::Purge => self.store.kept_state(id).is_some(),
            Purpose::Copy => self.store.states[id].is_some(),
        }
    }

    /// The row, if the settled log is to have it.
    fn row(&self, id: RowId) -> Option<&'a Row> {
        match self.purpose {
            Purpose::Purge => self.conversation.kept_row(id),
            Purpose::Copy => self.conversation.rows.get(id),
        }
    }

    fn write_node(&mut self, id: SlotId) -> Result<(), NotSettled> {
        let slot = &self.store.slots[id];
        let trail = self.trails.map_or(&[][..], |trails| trails.of(id));
        let record = NodeRecord {
            id: slot.id.to_string(),
            message: slot.message.as_deref().map(Into::into),
            run: (slot.run.count, slot.run.is_side),
            in_turn: if let Owner::Conversation { turn } = slot.owner { Some(turn) } else { None },
            aside: self.store.states[id].is_none(),
            ..self.node(id, trail.len())?
        };
        self.write(&Record::Node(record.into()))?;
        self.events.extend(trail.iter().map(|event| event.to_string()));
        Ok(())
    }

    fn node(&self, id: SlotId, events: usize) -> Result<NodeRecord, NotSettled> {
        let (slot, kind) = (&self.store.slots[id], self.store.definition(id).kind());
        let state =
            if events == 0 { self.store.settled_state(id) } else { Some(Default::default()) };
        let location = slot.location();
        Ok(NodeRecord {
            kind: kind.into(),
            reuse: slot.reuse,
            anchor: slot.anchor,
            at: slot.at.map_or(0, Into::into),
            turn: location.turn,
            step: location.step,
            subagent: location.subagent,
            lane: location.lane,
            has_file: slot.has_file,
            state: state.ok_or_else(|| {
                NotSettled::Differs(format!("a {kind} node, whose state JSON cannot hold"))
            })?,
            events,
            ..NodeRecord::default()
        })
    }

    fn write_rows(&mut self, end: usize) -> Result<(), NotSettled> {
        while self.next_row < end {
            let id = RowId(self.next_row);
            self.next_row += 1;
            match self.row(id) {
                Some(row) => self.write_row(id, row)?,
                None => self.note_removed(id),
            }
        }
        Ok(())
    }

    fn note_removed(&mut self, id: RowId) {
        let why = self.conversation.rows.all[id.0].as_ref().err();
        self.removed.push(why.copied().unwrap_or(Removal::Undone));
    }

    fn write_row(&mut self, id: RowId, row: &'a Row) -> Result<(), NotSettled> {
        let conversation = self.conversation;
        let aside = conversation.rows.aside.get(&id);
        let is_answered_here =
            aside.map_or(conversation.prompts.contains(&id), |it| it.is_answered_here);
        let mut record = record_of(id, row, is_answered_here);
        record.part_of = self.owners.remove(&id);
        self.owners.extend(row.dependents.iter().map(|dependent| (*dependent, id)));
        if let KindRecord::Call(call) = &mut record.is
            && self.emptied.contains(&id)
        {
            // A short result could be found again from its hash.
            call.result = call.result.map(|_| Hash::default());
        }
        let meta = match (aside, row.message.as_deref()) {
            (Some(aside), _) => aside.meta.as_ref(),
            (None, message) => message.and_then(|message| {
                conversation.meta.get(message).filter(|_| self.has_meta.insert(message))
            }),
        };
        let slot = match aside {
            Some(aside) => aside.anchor.and_then(|anchor| Some(self.store.aside.get(&anchor)?.0)),
            None => self.store.of_row(id),
        };
        let vocabulary = self.state.translator.decoder.versions().nth(row.vocabulary);
        record.by = vocabulary.map(|(name, _)| name.into()).unwrap_or_default();
        (record.aside, record.meta) = (aside.is_some(), meta.map(ToString::to_string));
        record.node = slot.map(|slot| self.node(slot, 0)).transpose()?;
        (record.removed, record.history) = (std::mem::take(&mut self.removed), self.messages());
        self.write(&Record::Row(record.into()))
    }

    /// Whether the messages are to list this row. A later row may join the message of one that is gone.
    fn lists(&self, row: RowId) -> bool {
        self.purpose == Purpose::Purge || self.row(row).is_some()
    }

    /// The next messages, for as long as all their rows have been written. One that has no rows waits for
    /// another that has, so that a copy has none from after its end.
    fn messages(&mut self) -> Vec<MessageRecord> {
        let first = self.next_message;
        while let Some(message) = self.store.messages.all.get(self.looked_at) {
            // Of thousands of rows, the last is nearly always the one to wait for.
            if message.rows.iter().rev().any(|row| row.0 >= self.next_row && self.lists(*row)) {
                break;
            }
            self.looked_at += 1;
            if message.rows.iter().any(|row| self.lists(*row)) {
                self.next_message = self.looked_at;
            }
        }
        (first..self.next_message).map(|number| self.message(MessageId::new(number))).collect()
    }

    fn message(&self, id: MessageId) -> MessageRecord {
        let (messages, number) = (&self.store.messages, id.index());
        let (message, Heading { sort, format, seq, anchor }) =
            (&messages[id], messages[id].heading);
        let rows: Vec<_> = message.rows.iter().copied().filter(|row| self.lists(*row)).collect();
        if rows.is_empty() {
            let sort = Some(sort).filter(|sort| *sort == Sort::Unshown);
            return MessageRecord { number, sort, seq, ..MessageRecord::default() };
        }
        let notes = message.notes.iter().filter(|(spot, _)| self.row(spot.row).is_some());
        let notes = notes.map(|(Spot { row, slot, member }, note)| {
            (
                *row,
                Some(*slot).filter(|slot| *slot != Spot::WHOLE),
                member.to_string(),
                note.clone(),
            )
        });
        let stand_in = messages.stand_ins.get(&id).or(messages.aside.get(&id));
        let stands_in = stand_in.map(|it| StandInRecord {
            content: it.unshown.clone(),
            covers: it.covers.iter().map(|id| id.index()).collect(),
            stands_for: it.stands_for,
        });
        let (sort, shape, notes) = (Some(sort), message.shape, notes.collect());
        MessageRecord { number, sort, format, seq, anchor, shape, rows, notes, stands_in }
    }

    fn end(&mut self) -> Result<End, NotSettled> {
        if self.purpose == Purpose::Copy {
            return self.state.end_of_copy(RowId(self.next_row));
        }
        (self.next_row..self.conversation.rows.next().0)
            .for_each(|id| self.note_removed(RowId(id)));
        let history = self.store.messages.ids().skip(self.next_message).map(|id| self.message(id));
        Ok(End {
            history: history.collect(),
            removed: self.removed.clone(),
            ..self.state.end_of_log()?
        })
    }
}
