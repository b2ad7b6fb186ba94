//! A saved log as the numbered events that go into a session.

use std::{
    collections::{HashMap, VecDeque},
    sync::Arc,
};

use anyhow::Context;
use bytes::Bytes;
use foldgate_projection::{
    Entry, Fault, Fold, Origin,
    driver::{Envelopes, Row, Seam, mend_numbers, unpack},
};

use super::{Job, numbering::Numbering, settled::SettledStart};
use crate::{
    log::{self, FromFields, NewEvent, Numbers, RawEntry, Renumberer},
    saved::{self, SavedEvent, SavedLog},
};

/// How much of a log may come before the first event that is recognised.
const UNRECOGNISED_BYTES: usize = 64 << 20;

pub struct Outgoing {
    pub new: NewEvent,
    /// Its timestamp, in Unix milliseconds.
    pub time: Option<i64>,
    /// It has the first `seq` after a settled log. That is not 0, and must not be taken for an erased log's next.
    pub resumes_seq: bool,
}

/// One event of the log, with what the fields of its entry say if the log is an export.
struct Incoming {
    line: u64,
    row: Row,
    /// A `seq`, or a writer and its `index`.
    field: Option<(Option<Arc<str>>, u64)>,
    /// All of the entry's fields, and the one that gives a copy its time.
    fields: Vec<Bytes>,
    seam: Option<Seam>,
    /// The seam that it came after in its own log, or in an earlier one that it was copied from.
    notice: Option<Seam>,
}

pub struct Events<'a> {
    log: SavedLog,
    job: &'a Job,
    keeps_bad: bool,
    /// The seam whose notice has yet to go out.
    notice: Option<Seam>,
    /// One more than the highest number of each count that has gone out.
    ends: HashMap<Option<Arc<str>>, u64>,
    renumberer: Renumberer,
    settled: SettledStart,
    /// 1 if the log's `seq` fields count from 1 and must be made to count from 0.
    lowered_by: u64,
    envelopes: Envelopes,
    numbering: Numbering,
    seen: Numbers,
    ready: VecDeque<Outgoing>,
    /// Nothing leaves until this recognises an event, so that the wrong file spoils no session.
    probe: Option<Fold>,
    /// What it has met until then. The first known event also shows how the log is numbered.
    probed: Vec<Incoming>,
    probed_bytes: usize,
}

impl<'a> Events<'a> {
    /// Without `keeps_bad` a bad event is left out, and its unused number shows viewers a gap.
    pub fn new(log: SavedLog, job: &'a Job, base: u64, keeps_bad: bool) -> Self {
        Self {
            log,
            job,
            keeps_bad,
            notice: None,
            ends: HashMap::new(),
            renumberer: Renumberer::default(),
            settled: SettledStart::default(),
            lowered_by: 0,
            envelopes: Envelopes::default(),
            numbering: Numbering::new(base),
            seen: Numbers::default(),
            ready: VecDeque::new(),
            probe: Some(Fold::new("", job.registry.clone(), job.limits)),
            probed: Vec::new(),
            probed_bytes: 0,
        }
    }

    pub fn next(&mut self) -> anyhow::Result<Option<Outgoing>> {
        while self.ready.is_empty() || self.probe.is_some() {
            match self.log.next()? {
                Some(record) if self.probed_bytes <= UNRECOGNISED_BYTES => self.take(record)?,
                None if self.probe.is_none() => break,
                _ => return Err(self.log.unrecognised()),
            }
        }
        Ok(self.ready.pop_front())
    }

    /// Passes the events up to and including the one numbered `last`, and counts them.
    pub fn pass_through(&mut self, last: u64) -> anyhow::Result<u64> {
        let mut passed = 0;
        while let Some(event) = self.next()? {
            let seq = event.new.number.filter(|_| event.new.writer.is_none());
            if seq > Some(last) {
                self.ready.push_front(event);
                break;
            }
            passed += 1;
            if seq == Some(last) {
                break;
            }
        }
        Ok(passed)
    }

    fn take(&mut self, SavedEvent { line, mut json }: SavedEvent) -> anyhow::Result<()> {
        let (mut field, mut fields, mut seam, mut notice) = (None, Vec::new(), None, None);
        if let Some(raw_entry) = saved::entry_in(&json) {
            let entry = log::Entry::from_raw(raw_entry.clone(), &self.job.event_field);
            fields = self.fields_of_copy(raw_entry, &entry);
            notice = entry.seam.filter(|seam| *seam != Seam::Restart).or(entry.copied_seam);
            let number = entry
                .for_fold()
                .number()
                .map(|it| it.map(|(name, own)| (name.map(Arc::from), own)));
            match number.and_then(|number| Ok((number, entry.event.ok_or(Fault::NoEvent)?))) {
                Ok((number, event)) => (field, json, seam) = (number, event.into(), entry.seam),
                Err(fault) => {
                    self.notice = notice.or(self.notice);
                    self.renumberer.cross(entry.seam);
                    self.log.warn(line, format_args!("{fault}, and is left out"));
                    return Ok(());
                }
            }
        }
        // An entry's number is for all of it, so a packed row that has one stays packed.
        let rows = if field.is_some() { vec![Row::whole(json)] } else { unpack(json) };
        for row in rows {
            let (field, fields) = (field.clone(), fields.clone());
            let event =
                Incoming { line, row, field, fields, seam: seam.take(), notice: notice.take() };
            if self.probe.is_some() { self.probe(event)? } else { self.number(event)? }
        }
        Ok(())
    }

    fn fields_of_copy(&self, RawEntry { fields, .. }: RawEntry, entry: &log::Entry) -> Vec<Bytes> {
        let is_rewritten = |name: &Bytes| {
            (name == log::Entry::IMPORTED && entry.imported.is_some())
                || (name == log::Entry::NOTICE && entry.copied_seam.is_some())
        };
        let pairs = fields.as_chunks().0.iter().filter(|[name, _]| !is_rewritten(name));
        let time = entry.imported.or(entry.id.time()).unwrap_or_default();
        let imported = [log::Entry::IMPORTED.into(), time.to_string().into()];
        // A paced replay stands for a live run, so its entries do not say that they are copies.
        pairs.cloned().chain((!self.job.pace).then_some(imported)).flatten().collect()
    }

    fn probe(&mut self, event: Incoming) -> anyhow::Result<()> {
        let Some(probe) = &mut self.probe else { return Ok(()) };
        let seq = self.probed.len().to_string();
        let mut entry = Entry::new(Origin::Line(event.line), Some(&event.row.event));
        entry.seq = Some(seq.as_bytes());
        probe.push(entry);
        self.envelopes.number(&event.row);
        self.probed_bytes += event.row.event.len() + size_of::<Incoming>();
        self.probed.push(event);
        if !saved::recognises(probe.take_counts()) {
            return Ok(());
        }
        (self.probe, self.probed_bytes, self.envelopes) =
            (None, 0, self.envelopes.with_hindsight());
        std::mem::take(&mut self.probed).into_iter().try_for_each(|event| self.number(event))
    }

    fn number(&mut self, incoming: Incoming) -> anyhow::Result<()> {
        let Incoming { line, row, mut field, mut fields, seam, notice } = incoming;
        if field.is_none() && self.envelopes.is_settled(&row) {
            self.envelopes.number(&row);
            field = Some(self.settled.number(&row, &mut fields));
        }
        self.notice = notice.or(self.notice);
        self.renumberer.cross(seam);
        let carried = self.renumberer.carry(&row.event, matches!(field, Some((None, _))));
        let awaits_seq = self.settled.awaits_seq();
        let (writer, number) = match field {
            // A writer's own numbers make its entries safe to send again, wherever they land.
            Some((Some(writer), index)) => {
                let index = self.renumberer.number(Some(&writer), index, false, &row.event);
                (Some(writer), Some(index))
            }
            field => {
                let seq = self.seq(&row, field.map(|(_, seq)| seq));
                (None, seq.with_context(|| format!("line {line}"))?)
            }
        };
        let Some(number) = number.filter(|it| writer.is_some() || self.seen.insert(*it)) else {
            self.log.warn(line, "repeats an earlier line's number, and is left out");
            return Ok(());
        };
        if let Some((_, next)) = carried.iter().find(|(writer, _)| writer.is_none()) {
            self.settled.seq = *next;
        }
        let Row { mut event, time, .. } = row;
        match self.job.registry.check(&event, &self.job.limits) {
            // The digests must agree with a gateway, which stores an event as strict JSON, without
            // the blanks around it.
            Ok(()) => {
                event = mend_numbers(&String::from_utf8_lossy(event.trim_ascii())).as_bytes().into()
            }
            Err(fault) if self.keeps_bad && !matches!(fault, Fault::TooLarge(_)) => {
                self.log.warn(line, fault)
            }
            Err(fault) => {
                self.log.warn(line, format_args!("{fault}, and is left out"));
                return Ok(());
            }
        }
        let resumes_seq = awaits_seq && writer.is_none();
        let mut new = NewEvent { event, number: Some(number), writer, ..NewEvent::default() };
        new.add_fields(&fields, &self.job.event_field);
        self.add_notice(&mut new, number);
        self.ready.push_back(Outgoing { new, time, resumes_seq });
        Ok(())
    }

    /// A fold takes no notice from an entry that may be a retry, so it waits for a count's next number.
    fn add_notice(&mut self, new: &mut NewEvent, number: u64) {
        let end = self.ends.entry(new.writer.clone()).or_default();
        if number >= *end {
            *end = number.saturating_add(1);
            let seam = self.notice.take();
            let codes = log::Entry::NOTICES.into_iter().filter(|(_, it)| Some(*it) == seam);
            new.fields.extend(codes.map(|(code, _)| (log::Entry::NOTICE.into(), code.into())));
        }
    }

    /// `None` if the settled log has this event already.
    fn seq(&mut self, row: &Row, field: Option<u64>) -> anyhow::Result<Option<u64>> {
        let envelope = self.envelopes.number(row);
        let may_count_from_one = field.is_some() && envelope != Some(1);
        let is_after_others = self.settled.seq == 0 && self.numbering.has_begun_without_own();
        if field == Some(1) && may_count_from_one && is_after_others {
            self.lowered_by = 1;
        }
        let renumbered = |own| self.renumberer.number(None, own, may_count_from_one, &row.event);
        let own = field.or(envelope).map(renumbered);
        if own.is_some_and(|own| own < self.settled.seq) {
            return Ok(None);
        }
        if let Some(base) = self.settled.take_base(own.is_some()) {
            self.numbering.begin_at(base);
        }
        let own = own.map(|own| own.saturating_sub(self.lowered_by));
        self.numbering.number(own).map(Some)
    }
}
