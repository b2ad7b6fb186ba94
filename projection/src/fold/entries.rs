//! An entry's way in: it is read, is given its place, waits its turn in the gap buffer, and is translated
//! into the view.

use super::{
    light::LIGHT_ENTRY_BYTES,
    state::FoldState,
    weight::{Seen, Weighing},
};
use crate::{
    entry::{Entry, Fault, Origin, WriterId},
    event::{Body, Source},
    intake::{
        gap_buffer::{Capacity, Content, Held, Ticket, Verdict},
        numbering::{Arrival, Number, NumberRange},
    },
    ledger::LogPlace,
    seam::Seam,
    view::{Heavy, ViewState},
    vocabularies::{Bad, Decoder, Line, Reading, Translated},
};

/// The number in an entry's fields, with the name of its writer.
type Field<'a> = Result<Option<(Option<&'a str>, u64)>, Fault>;

impl FoldState {
    pub fn push(&mut self, entry: &Entry<'_>, decoder: &Decoder) -> Option<Fault> {
        if let Some(seam) = entry.seam {
            self.bookkeeping.numbering.cross(seam);
            self.queue(entry, Content::Seam(seam));
            self.fold_ready();
        }
        if let Some(seam) = entry.copied_seam {
            self.take_copied_seam(entry, seam);
        }
        let (field, limits, mut fault) = (entry.number(), self.limits, None);
        decoder.read(entry.event, &limits, &mut |reading| {
            fault = self.take(entry, &field, reading, decoder);
        });
        fault
    }

    pub fn try_push(
        &mut self,
        entry: &Entry<'_>,
        decoder: &Decoder,
    ) -> Result<Option<Fault>, Heavy> {
        let is_large = entry.event.is_some_and(|event| event.len() > LIGHT_ENTRY_BYTES);
        let has_seam = entry.seam.or(entry.copied_seam).is_some();
        if is_large || has_seam || self.bookkeeping.gap_buffer.holds_entries() {
            return Err(Heavy);
        }
        let (field, limits, mut outcome) = (entry.number(), self.limits, Err(Heavy));
        decoder.read(entry.event, &limits, &mut |reading| {
            let is_light = match field {
                Ok(number) if entry.origin != Origin::Key => self.is_light(number, reading),
                _ => self.is_small(),
            };
            if is_light {
                outcome = Ok(self.take(entry, &field, reading, decoder));
            }
        });
        outcome
    }

    fn take_copied_seam(&mut self, entry: &Entry<'_>, seam: Seam) {
        let books = &mut self.bookkeeping;
        // An append that is retried must not show the notice twice.
        let is_repeat = |(writer, number)| number < books.numbering.next_of(writer);
        if entry.number().ok().flatten().is_some_and(is_repeat) {
            return;
        }
        if seam == Seam::Trimmed && self.view.position == 0 && !books.gap_buffer.holds_entries() {
            (books.flaws.trimmed, books.flaws.trim_unannounced) = (true, true);
        } else {
            self.queue(entry, Content::Seam(seam));
            self.fold_ready();
        }
    }

    /// Takes an entry that has been read. Nothing changes before this.
    fn take(
        &mut self,
        entry: &Entry<'_>,
        field: &Field<'_>,
        reading: Reading<'_>,
        decoder: &Decoder,
    ) -> Option<Fault> {
        self.bookkeeping.charges.since.get_or_insert(entry.origin);
        let has_field = !matches!(field, Ok(None));
        if let (Reading::Members(members), false) = (reading, has_field) {
            let faults = members.iter().map(|member| {
                let event = Some(member.as_bytes());
                self.push(&Entry { event, seam: None, copied_seam: None, ..*entry }, decoder)
            });
            return faults.fold(None, Option::or);
        }
        let unusable = match (field, entry.origin) {
            (Err(fault), _) => Some(Bad::from(fault.clone())),
            (_, Origin::Key) => Some(Fault::NotAStream.into()),
            _ => None,
        };
        let field = field.as_ref().ok().copied().flatten();
        let mut number = if let Some((Some(name), value)) = field {
            let writer = Some(self.bookkeeping.numbering.writer(name));
            Some(Number { writer, value, may_count_from_one: false })
        } else {
            let envelope = self.judge_envelope(reading, decoder, has_field);
            let number = |value| Number {
                writer: None,
                value,
                may_count_from_one: value == 1 && envelope != Some(1),
            };
            field.map(|(_, value)| value).or(envelope).map(number)
        };
        if let Some(number) = &mut number {
            self.bookkeeping.numbering.recount(*number, entry.event.unwrap_or_default());
            number.may_count_from_one =
                number.may_count_from_one && !self.bookkeeping.numbering.has_seq_zero();
        }
        let reading = unusable.as_ref().map_or(reading, Reading::Bad);
        self.admit(entry, number, reading);
        if let Reading::Bad(bad) = reading { Some(bad.fault.clone()) } else { None }
    }

    /// The event's own number, if it counts. Where earlier ones turn out not to, nothing waits for them.
    fn judge_envelope(
        &mut self,
        reading: Reading<'_>,
        decoder: &Decoder,
        has_field: bool,
    ) -> Option<u64> {
        let envelopes = &mut self.bookkeeping.envelopes;
        let (seq, is_known) = match reading {
            Reading::Members(_) => (None, false),
            Reading::Event(line) if envelopes.passes_over(line.name, line.is_known()) => {
                return None;
            }
            Reading::Event(line) => {
                (line.seq.or_else(|| envelopes.admit(|| decoder.spare_seq(line))), line.is_known())
            }
            Reading::Bad(bad) => (bad.seq, false),
        };
        let was_wrong = envelopes.was_wrong();
        let number = envelopes.judge(seq, is_known, has_field);
        if envelopes.was_wrong() != was_wrong {
            self.bookkeeping.numbering.forget_seqs();
            self.bookkeeping.gap_buffer.start_over().for_each(|held| self.fold_held(held));
        }
        number
    }

    fn admit(&mut self, entry: &Entry<'_>, number: Option<Number>, reading: Reading<'_>) {
        let Some(range) = self.place(entry, number, reading) else { return self.fold_ready() };
        let ticket = Ticket { origin: entry.origin, range, number, received: entry.received };
        let held = || Held {
            ticket,
            content: match reading {
                Reading::Bad(bad) => Content::Bad(bad.clone()),
                _ => Content::Event(entry.event.unwrap_or_default().into()),
            },
        };
        let capacity = self.capacity();
        match self.bookkeeping.gap_buffer.judge(&ticket) {
            Verdict::Fold => {
                self.counts.holes_filled += u64::from(self.bookkeeping.gap_buffer.has_ready());
                self.fold(entry.origin, number, reading);
            }
            Verdict::Hold => self.bookkeeping.gap_buffer.hold(held()),
            Verdict::Late => self.bookkeeping.gap_buffer.keep_late(held(), capacity),
            Verdict::Foreseen => {}
        }
        self.fold_ready();
    }

    /// The entry's range, unless its number has come before.
    fn place(
        &mut self,
        entry: &Entry<'_>,
        number: Option<Number>,
        reading: Reading<'_>,
    ) -> Option<NumberRange> {
        let Some(number) = number else { return Some(self.bookkeeping.numbering.next_range()) };
        if number.value == 0 && number.writer.is_none() {
            self.bookkeeping.flaws.trim_unannounced = false;
        }
        if let Some(leap) = self.bookkeeping.numbering.undo_leap(number) {
            self.queue(entry, Content::Stray { number, leap });
        }
        match self.bookkeeping.numbering.place(number, entry.event.unwrap_or_default()) {
            Arrival::New(range) => return Some(range),
            Arrival::Repeat => {}
            Arrival::Conflict => {
                let may_change_state = self.translator.decoder.may_change_state(reading);
                self.queue(entry, Content::Conflict { number, may_change_state });
            }
        }
        self.counts.repeats += 1;
        None
    }

    /// News of an entry waits behind a hole as the entry would, so that its notice has one place.
    fn queue(&mut self, &Entry { origin, received, .. }: &Entry<'_>, content: Content) {
        let range = self.bookkeeping.numbering.next_range();
        let ticket = Ticket { origin, range, number: None, received };
        self.bookkeeping.gap_buffer.hold(Held { ticket, content });
    }

    fn capacity(&self) -> Capacity {
        Capacity { entries: self.limits.gap_entries, bytes: self.limits.gap_bytes }
    }

    pub fn skip_holes(&mut self, deadline: u64) {
        self.announce_trim();
        while self.bookkeeping.gap_buffer.first_hole().is_some_and(|(next, hole)| {
            next.received <= deadline || self.is_trimmed_away(next.writer(), &hole)
        }) {
            self.skip_hole();
        }
    }

    pub fn skip_hole(&mut self) {
        self.give_up_hole();
        self.fold_ready();
    }

    fn give_up_hole(&mut self) {
        self.announce_trim();
        let Some((next, hole)) = self.bookkeeping.gap_buffer.first_hole() else { return };
        self.bookkeeping.gap_buffer.skip_hole();
        if !self.is_trimmed_away(next.writer(), &hole) {
            self.announce_gap(next.writer(), hole);
        }
    }

    /// Folds what need not wait.
    fn fold_ready(&mut self) {
        loop {
            while let Some(held) = self.bookkeeping.gap_buffer.pop_ready() {
                self.fold_held(held);
            }
            let gap_buffer = &self.bookkeeping.gap_buffer;
            match gap_buffer.first_hole() {
                Some((next, _))
                    if next.range.is_leap() || gap_buffer.overflows(self.capacity()) =>
                {
                    self.give_up_hole()
                }
                _ => return,
            }
        }
    }

    fn fold_held(&mut self, Held { ticket: Ticket { origin, number, .. }, content }: Held) {
        self.announce_trim();
        match content {
            Content::Event(event) => self.read_and_fold(origin, number, &event),
            Content::Bad(bad) => self.fold(origin, number, Reading::Bad(&bad)),
            Content::Conflict { number, may_change_state } => {
                self.announce_conflict(origin, number, may_change_state)
            }
            Content::Stray { number, leap } => self.announce_stray(number.writer, leap),
            Content::Seam(seam) => self.announce_seam(seam),
        }
    }

    fn read_and_fold(&mut self, origin: Origin, number: Option<Number>, event: &[u8]) {
        let (decoder, limits) = (self.translator.decoder.clone(), self.limits);
        decoder.read(Some(event), &limits, &mut |reading| self.fold(origin, number, reading));
    }

    fn fold(&mut self, origin: Origin, number: Option<Number>, reading: Reading<'_>) {
        self.announce_trim();
        let writer = number.and_then(|number| number.writer);
        let seq = number.filter(|_| writer.is_none()).map_or(self.view.position, |it| it.value);
        match reading {
            Reading::Members(members) => {
                // They have their entry's writer, but its `seq` cannot name them all.
                let number = number.filter(|_| writer.is_some());
                return members
                    .iter()
                    .for_each(|member| self.read_and_fold(origin, number, member.as_bytes()));
            }
            Reading::Event(line) => {
                // What an event shows depends on whose it is and when it was logged, so a cursor covers both.
                let whose = self.bookkeeping.numbering.hash_of(writer);
                let when = origin.time().unwrap_or_default().reverse_bits();
                self.view.advance(line.text.as_bytes(), seq ^ whose ^ when);
                if self.bookkeeping.settled.concerns(line)
                    && self.read_settled(line, origin, number.is_some())
                {
                    self.bookkeeping.origins.begin(origin);
                    self.counts.events += 1;
                    return;
                }
                // Native events refer to each other by the numbers in their envelopes.
                let folded = self.fold_event(origin, line, line.seq.unwrap_or(seq), writer);
                match (self.view.assembler.take_panicked(), folded) {
                    (None, Ok(())) => {}
                    (Some(kind), _) => self.announce_failure(origin, Fault::Panicked(kind)),
                    (None, Err(fault)) => self.announce_failure(origin, *fault),
                }
            }
            Reading::Bad(bad) => {
                self.view.advance(format!("{origin} {}", bad.fault).as_bytes(), seq);
                self.announce_bad(origin, bad);
            }
        }
        self.bookkeeping.origins.begin(origin);
        self.view.position += 1;
        self.counts.events += 1;
    }

    #[cold]
    pub(super) fn announce_failure(&mut self, origin: Origin, fault: Fault) {
        self.counts.panics += u64::from(matches!(fault, Fault::Panicked(_)));
        self.announce_bad(origin, &Bad { may_change_state: false, ..fault.into() });
    }

    fn fold_event(
        &mut self,
        origin: Origin,
        line: &Line<'_>,
        seq: u64,
        writer: Option<WriterId>,
    ) -> Result<(), Box<Fault>> {
        let ViewState { assembler, position, .. } = &mut self.view;
        let has_extensions = assembler.store.kinds.has_extensions();
        let mut weighing = Weighing { sink: assembler, seen: Seen::Nothing, has_prompt: false };
        let names = &self.bookkeeping.numbering;
        let place = LogPlace { origin, position: *position, seq, writer, names };
        let translated = self.translator.translate(line, &place, &mut weighing);
        self.bookkeeping.weight.add(line.text, weighing.seen);
        // The first token of a prompt that streams is all that is seen of its start.
        if weighing.seen >= Seen::Other || weighing.has_prompt {
            self.bookkeeping.origins.follow(&assembler.store, *position, origin);
        }
        let due = &mut self.translator.state.runs.due;
        if !due.is_empty() {
            self.bookkeeping.charges.add(std::mem::take(due), *position, origin);
        }
        let (time, is_known) = match translated {
            Translated::Read { time, is_known } => (time, is_known),
            Translated::Dropped => return Ok(()),
            Translated::Duplicate => {
                // The verdict depends on the entry's time, so a cursor must cover it.
                self.view.advance(b"duplicate", 0);
                return Ok(());
            }
            Translated::Failed(fault) => return Err(fault),
        };
        let is_claimed = has_extensions
            && self.translator.report(
                Body::Source(&Source::new(line.name, line.text, is_known)),
                names,
                (origin, *position),
                time,
                assembler,
            );
        if is_claimed {
            self.bookkeeping.weight.add(line.text, Seen::Other);
        }
        if !is_known && !is_claimed {
            self.counts.unclaimed += 1;
            let label = line.label();
            self.bookkeeping.unclaimed.add(&label);
            self.translator.state.runs.current.silence.note_unclaimed(&label);
        }
        Ok(())
    }
}
