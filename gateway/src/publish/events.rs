//! A saved log as the numbered events that go into a session.

use std::collections::VecDeque;

use anyhow::Context;
use foldgate_projection::{Entry, Fault, Fold, Limits, Origin, Row, unpack};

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
    keeps_bad: bool,
    numbering: Numbering,
    seen: Numbers,
    ready: VecDeque<Row>,
    /// Nothing leaves until this recognises an event, so that the wrong file spoils no session.
    probe: Option<Fold>,
    probed_bytes: usize,
}

impl Events {
    /// Without `keeps_bad` a bad event is left out, and its unused number shows viewers a gap.
    pub fn new(log: SavedLog, job: &Job, base: u64, keeps_bad: bool) -> Self {
        Self {
            log,
            limits: job.limits,
            keeps_bad,
            numbering: Numbering::new(base),
            seen: Numbers::default(),
            ready: VecDeque::new(),
            probe: Some(Fold::new("", job.registry.clone(), job.limits)),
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
        for mut row in unpack(json) {
            self.probe(line, &row.event);
            let seq = self.numbering.number(row.seq).with_context(|| format!("line {line}"))?;
            if !self.seen.insert(seq) {
                continue;
            }
            row.seq = Some(seq);
            match self.limits.check(&row.event) {
                // A gateway stores an event without the blanks around it.
                Ok(()) => row.event = row.event.trim_ascii().into(),
                Err(fault) if self.keeps_bad && !matches!(fault, Fault::TooLarge(_)) => {
                    self.log.warn(line, fault);
                }
                Err(fault) => {
                    self.log.warn(line, format_args!("{fault}, and is left out"));
                    continue;
                }
            }
            self.ready.push_back(row);
        }
        Ok(())
    }

    fn probe(&mut self, line: u64, event: &[u8]) {
        let Some(probe) = &mut self.probe else { return };
        let seq = probe.position().to_string();
        let mut entry = Entry::new(Origin::Line(line), Some(event));
        entry.seq = Some(seq.as_bytes());
        probe.push(entry);
        self.probed_bytes += event.len() + size_of::<Row>();
        if saved::recognises(probe.take_counts()) {
            (self.probe, self.probed_bytes) = (None, 0);
        }
    }
}
