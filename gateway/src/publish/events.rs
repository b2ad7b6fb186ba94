//! A saved log as the numbered events that go into a session.

use std::collections::VecDeque;

use anyhow::Context;
use foldgate_projection::{
    Entry, Fault, Fold, Limits, Origin, Registry,
    driver::{Envelopes, Row, mend_numbers, unpack},
};

use super::{Job, numbering::Numbering};
use crate::{
    log::Numbers,
    saved::{self, Record, SavedLog},
};

/// How much of a log may come before the first event that is recognised.
const UNRECOGNISED_BYTES: usize = 64 << 20;

pub struct Events {
    log: SavedLog,
    limits: Limits,
    registry: Registry,
    keeps_bad: bool,
    envelopes: Envelopes,
    numbering: Numbering,
    seen: Numbers,
    ready: VecDeque<Row>,
    /// Nothing leaves until this recognises an event, so that the wrong file spoils no session.
    probe: Option<Fold>,
    /// What it has met until then, by line. The first known event also shows how the log is numbered.
    probed: Vec<(u64, Row)>,
    probed_bytes: usize,
}

impl Events {
    /// Without `keeps_bad` a bad event is left out, and its unused number shows viewers a gap.
    pub fn new(log: SavedLog, job: &Job, base: u64, keeps_bad: bool) -> Self {
        Self {
            log,
            limits: job.limits,
            registry: job.registry.clone(),
            keeps_bad,
            envelopes: Envelopes::default(),
            numbering: Numbering::new(base),
            seen: Numbers::default(),
            ready: VecDeque::new(),
            probe: Some(Fold::new("", job.registry.clone(), job.limits)),
            probed: Vec::new(),
            probed_bytes: 0,
        }
    }

    pub fn next(&mut self) -> anyhow::Result<Option<Row>> {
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
        while let Some(row) = self.next()? {
            if row.seq > Some(last) {
                self.ready.push_front(row);
                break;
            }
            passed += 1;
            if row.seq == Some(last) {
                break;
            }
        }
        Ok(passed)
    }

    fn take(&mut self, Record { line, json }: Record) -> anyhow::Result<()> {
        for row in unpack(json) {
            if self.probe.is_some() {
                self.probe(line, row)?;
            } else {
                self.number(line, row)?;
            }
        }
        Ok(())
    }

    fn probe(&mut self, line: u64, row: Row) -> anyhow::Result<()> {
        let Some(probe) = &mut self.probe else { return Ok(()) };
        let seq = probe.position().to_string();
        let mut entry = Entry::new(Origin::Line(line), Some(&row.event));
        entry.seq = Some(seq.as_bytes());
        probe.push(entry);
        self.envelopes.number(&row);
        self.probed_bytes += row.event.len() + size_of::<Row>();
        self.probed.push((line, row));
        if !saved::recognises(probe.take_counts()) {
            return Ok(());
        }
        (self.probe, self.probed_bytes, self.envelopes) =
            (None, 0, self.envelopes.with_hindsight());
        std::mem::take(&mut self.probed)
            .into_iter()
            .try_for_each(|(line, row)| self.number(line, row))
    }

    fn number(&mut self, line: u64, mut row: Row) -> anyhow::Result<()> {
        let own = self.envelopes.number(&row);
        let seq = self.numbering.number(own).with_context(|| format!("line {line}"))?;
        if !self.seen.insert(seq) {
            self.log.warn(line, "repeats an earlier line's number, and is left out");
            return Ok(());
        }
        row.seq = Some(seq);
        match self.registry.check(&row.event, &self.limits) {
            // The digests must agree with a gateway, which stores an event as strict JSON, without
            // the blanks around it.
            Ok(()) => {
                row.event =
                    mend_numbers(&String::from_utf8_lossy(row.event.trim_ascii())).as_bytes().into()
            }
            Err(fault) if self.keeps_bad && !matches!(fault, Fault::TooLarge(_)) => {
                self.log.warn(line, fault)
            }
            Err(fault) => {
                self.log.warn(line, format_args!("{fault}, and is left out"));
                return Ok(());
            }
        }
        self.ready.push_back(row);
        Ok(())
    }
}
