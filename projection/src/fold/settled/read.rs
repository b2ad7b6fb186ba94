//! From the records of a settled log to the fold that they were made of.
//!
//! Anybody who may write to a log can write these. So each number is checked before it is used, and a
//! record can take no more memory than its length pays for.

use std::{num::NonZeroU64, sync::Arc};

use super::{
    format::{KindRecord, MessageRecord, NodeRecord, Record, RowRecord, VERSION},
    rows::{may_depend, row_of},
};
use crate::{
    assembler::{MessageId, Owner, Slot, StandIn, State},
    conversation::{
        RunId, Spot,
        history::{Heading, Sort},
        rows::{AsideRow, Removal},
    },
    entry::{Fault, Origin},
    event::{Body, Event, MOST_META_BYTES, RowId, Source},
    fold::{
        envelopes::is_record,
        stage::{Replay, Stage},
        state::FoldState,
        weight::Seen,
    },
    ledger::{Amendment, Sink},
    limits::Limits,
    selection::Target,
    vocabularies::Line,
};

/// How many rows, and how many messages, may be missing because the start of the log was trimmed.
const MOST_TRIMMED: usize = 100_000;

pub(super) fn malformed(expected: &str) -> Fault {
    Fault::Malformed(format!("expected {expected}"))
}

pub(super) fn within_range(numbers: impl IntoIterator<Item = u64>) -> Result<(), Fault> {
    let is_within = numbers.into_iter().all(|number| number < Limits::SEQ_END);
    is_within.then_some(()).ok_or_else(|| malformed("numbers below 2^53"))
}

impl FoldState {
    /// Takes an event that the stage is [concerned](Stage::concerns) with, and says whether that was all
    /// there is to do with it.
    #[cold]
    pub(in crate::fold) fn read_settled(
        &mut self,
        line: &Line<'_>,
        origin: Origin,
        is_numbered: bool,
    ) -> bool {
        self.bookkeeping.weight.add(line.text, Seen::Other);
        let outcome = match &self.bookkeeping.settled {
            Stage::Within(Some(_)) if !is_record(line.name) => {
                self.replay(line, origin);
                Ok(())
            }
            _ if is_record(line.name) => self.read_record(line, origin, is_numbered),
            // Its record may have been bad, or trimmed away.
            _ if !line.is_known() => Ok(()),
            _ => {
                self.bookkeeping.settled = Stage::After;
                self.announce_failure(origin, Fault::AfterCutSettledLog);
                return false;
            }
        };
        let panicked = self.view.assembler.take_panicked().map(Fault::Panicked);
        if let Some(fault) = outcome.err().or(panicked) {
            self.announce_failure(origin, fault);
            // That lets the notices of several in a row merge.
            self.view.position += 1;
        }
        true
    }

    fn read_record(
        &mut self,
        line: &Line<'_>,
        origin: Origin,
        is_numbered: bool,
    ) -> Result<(), Fault> {
        let conversation = &mut self.translator.state.conversation;
        let is_empty = conversation.rows.all.is_empty() && conversation.turns.is_empty();
        match std::mem::replace(&mut self.bookkeeping.settled, Stage::After) {
            Stage::Before if is_empty => {}
            Stage::Within(_) => {}
            _ => return Err(Fault::StraySettled),
        }
        conversation.log_bytes += line.text.len() as u64;
        self.bookkeeping.settled = Stage::Within(None);
        match serde_json::from_str(line.text)? {
            Record::Start(start) if start.version != VERSION => {
                self.bookkeeping.settled = Stage::After;
                Err(Fault::NewerSettled)
            }
            Record::Start(start) => self.reach(start.position, start.last_anchor),
            Record::Row(row) => self.read_row(*row),
            Record::Node(node) => self.read_node(*node, None).map(|()| self.recall_tags()),
            Record::End(mut end) => {
                self.bookkeeping.settled = Stage::After;
                self.reach(end.position, end.last_anchor)?;
                self.add_removed(&end.removed);
                self.read_messages(std::mem::take(&mut end.history))?;
                let is_imported = matches!(origin, Origin::Detailed { imported: Some(_), .. });
                self.resume(*end, origin, !is_numbered && !is_imported)?;
                self.with_ledger(|ledger| ledger.tell_settled_calls());
                Ok(())
            }
        }
    }

    fn reach(&mut self, position: u64, anchor: u64) -> Result<(), Fault> {
        within_range([position, anchor])?;
        self.view.position = self.view.position.max(position);
        self.translator.state.order.reach(anchor);
        Ok(())
    }

    fn add_removed(&mut self, reasons: &[Removal]) {
        self.translator.state.conversation.rows.all.extend(reasons.iter().copied().map(Err));
    }

    /// Whether a row or a message can have this number, if the next is due to have `next`.
    fn may_skip_to(&self, number: usize, next: usize) -> bool {
        let paid = self.translator.state.conversation.log_bytes;
        number == next || (number > next && number as u64 <= MOST_TRIMMED as u64 + paid / 100)
    }

    fn read_row(&mut self, mut record: RowRecord) -> Result<(), Fault> {
        self.add_removed(&record.removed);
        let id = record.row;
        if !self.may_skip_to(id.0, self.translator.state.conversation.rows.next().0) {
            return Err(malformed("the next row"));
        } else if record.meta.as_ref().is_some_and(|meta| meta.len() > MOST_META_BYTES) {
            return Err(Fault::MetaTooLarge(MOST_META_BYTES));
        }
        let row = row_of(&record, self.vocabulary_named(&record.by).unwrap_or_default());
        let is_answered_here =
            matches!(&record.is, KindRecord::Input(input) if input.answered_here);
        let meta = record.meta.take().map(Arc::from);
        let conversation = &mut self.translator.state.conversation;
        if let Some(owner) = record.part_of.and_then(|owner| conversation.rows.kept_mut(owner))
            && may_depend(&row, owner)
        {
            owner.dependents.push(id);
        }
        conversation.rows.all.resize_with(id.0 + 1, || Err(Removal::Undone));
        if record.aside {
            conversation.rows.put_aside(id, AsideRow { row, anchor: None, is_answered_here, meta });
        } else {
            conversation.put_back(id, row, is_answered_here);
            if let Some((message, meta)) = record.message.as_deref().zip(meta) {
                conversation.meta.insert(message.into(), meta.clone());
                let amendment = Amendment::SetMeta { id: message, rows: &[], meta: Some(&meta) };
                self.view.assembler.amend(amendment, &mut self.translator.state.order);
            }
        }
        if let Some(node) = record.node {
            let RowRecord { id: node_id, message, run, aside, .. } = record;
            self.read_node(
                NodeRecord { id: node_id, message, run, aside, events: 0, ..node },
                Some(id),
            )?;
        }
        self.read_messages(record.history)
    }

    fn read_node(&mut self, mut record: NodeRecord, row: Option<RowId>) -> Result<(), Fault> {
        within_range([record.anchor, record.at])?;
        let (state, is_aside, left) = (record.state.take(), record.aside, record.events);
        let slot = self.slot_of(record, row);
        if left > 0 {
            let replay = Replay { slot, is_aside, state: None, events: Vec::new(), left };
            self.bookkeeping.settled = Stage::Within(Some(replay.into()));
        } else if let Some(slot) = slot {
            let state = self.view.assembler.store.read_state(slot.definition, state)?;
            self.place_node(slot, state, is_aside, Vec::new());
        }
        Ok(())
    }

    fn slot_of(&self, record: NodeRecord, row: Option<RowId>) -> Option<Slot> {
        let kinds = &self.view.assembler.store.kinds;
        let definition = kinds.position(&record.kind)?;
        let kind = &kinds.all()[definition];
        let target = kind.definition.target();
        let owner = match (row, record.in_turn) {
            (Some(row), _) => kind.shows_rows.then_some(Owner::Row(row))?,
            (None, Some(turn)) if target == Target::Chat => Owner::Conversation { turn },
            (None, _) => Owner::Session,
        };
        let names = [record.subagent, record.lane];
        Some(Slot {
            definition,
            target,
            id: record.id.into(),
            reuse: record.reuse.min(u32::MAX / 2),
            owner,
            message: record.message.map(Into::into),
            turn: record.turn,
            step: record.step,
            names: names.iter().any(Option::is_some).then(|| names.into()),
            run: RunId { count: record.run.0, is_side: record.run.1 },
            anchor: record.anchor,
            at: NonZeroU64::new(record.at),
            has_file: record.has_file,
            born: 0,
            changed: 0,
            moved: 0,
        })
    }

    fn place_node(&mut self, mut slot: Slot, state: State, is_aside: bool, events: Vec<Box<str>>) {
        let ledger = &mut self.translator.state;
        if slot.target == Target::Chat {
            slot.anchor = ledger.order.place(slot.anchor, slot.owner.place(), is_aside);
        } else if is_aside {
            // Its plugin has moved it out of the chat, where no version could keep it.
            return;
        }
        ledger.order.reach(slot.anchor);
        if let Some(aside) = slot.row().and_then(|row| ledger.conversation.rows.aside.get_mut(&row))
        {
            aside.anchor = Some(slot.anchor);
        }
        self.view.assembler.place(slot, state, is_aside, events);
    }

    fn replay(&mut self, line: &Line<'_>, origin: Origin) {
        let Stage::Within(pending) = &mut self.bookkeeping.settled else { return };
        let Some(replay) = pending else { return };
        if let Some(slot) = &replay.slot {
            let (source, location) = (Source::new(line.name, line.text, false), slot.location());
            let event = Event {
                turn: slot.turn,
                step: slot.step,
                subagent: location.subagent.as_deref(),
                lane: location.lane.as_deref(),
                ..Event::bare(Body::Source(&source), &origin, self.view.position, line.time())
            };
            self.view.assembler.replay(slot, &mut replay.state, &event);
            replay.events.extend(self.view.assembler.trails.is_some().then(|| line.text.into()));
        }
        replay.left -= 1;
        if let Some(replay) = pending.take_if(|replay| replay.left == 0)
            && let Replay { slot: Some(slot), state: Some(state), is_aside, events, .. } = *replay
        {
            self.place_node(slot, state, is_aside, events);
        }
    }

    fn read_messages(&mut self, records: Vec<MessageRecord>) -> Result<(), Fault> {
        for record in records {
            let MessageRecord { number, format, seq, anchor, shape, .. } = record;
            let next = self.view.assembler.store.messages.all.len();
            within_range([anchor])?;
            if !self.may_skip_to(number, next) {
                return Err(malformed("the next message"));
            }
            let (assembler, conversation) =
                (&mut self.view.assembler, &self.translator.state.conversation);
            let heading = Heading { sort: record.sort.unwrap_or(Sort::Input), format, seq, anchor };
            for _ in next..number {
                let missing = (Heading { sort: Sort::Unshown, ..heading }, shape);
                assembler.place_message(missing, [].into_iter(), [].into_iter());
            }
            let rows = record.rows.iter().copied().filter(|row| *row < conversation.rows.next());
            let notes = record.notes.into_iter().map(|(row, slot, member, note)| {
                (Spot { row, slot: slot.unwrap_or(Spot::WHOLE), member: member.into() }, note)
            });
            let id = assembler.place_message((heading, shape), rows, notes);
            let row = assembler.store.messages[id]
                .rows
                .iter()
                .copied()
                .find(|row| conversation.kept_row(*row).is_some());
            if let Some((it, row)) =
                record.stands_in.zip(row).filter(|_| heading.sort == Sort::Unshown)
            {
                let covers = it.covers.into_iter().filter(|it| *it < number).map(MessageId::new);
                let stand_in = StandIn {
                    unshown: it.content,
                    covers: covers.collect(),
                    stands_for: it.stands_for,
                };
                assembler.place_stand_in(id, stand_in, conversation.rows.aside.contains_key(&row));
            }
        }
        Ok(())
    }
}
