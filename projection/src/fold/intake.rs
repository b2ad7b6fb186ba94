//! An entry's way in: it is read, waits its turn in the window, and is translated onto the stage.

use serde::{Deserialize, Serialize};

use super::{
    envelopes::Envelopes,
    registry::Registry,
    window::{Capacity, Held, Number, Verdict, Window},
};
use crate::{
    entry::{Entry, Fault, Origin},
    event::{Body, Source},
    formats::{Bad, Line, Reader, Reading, Translated, Translator},
    limits::Limits,
    view::Stage,
};

/// What a fold has met.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Counts {
    /// Events folded, bad and unclaimed ones included.
    pub events: u64,
    /// Entries that could not be used.
    pub bad: u64,
    /// Events on which a definition or vocabulary panicked. They count as `bad` too.
    pub panics: u64,
    /// Events of a type that no vocabulary or plugin knows.
    pub unclaimed: u64,
    /// Entries whose number had been seen.
    pub repeats: u64,
    /// Holes that were filled while the fold waited.
    pub holes_filled: u64,
    /// Holes that were given up on.
    pub holes_skipped: u64,
}

/// How far the log has been read.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Progress {
    pub window: Window,
    pub envelopes: Envelopes,
    pub unclaimed: u64,
    pub trimmed: bool,
    pub trim_unannounced: bool,
    /// Where the current run of bad entries began, and the position that would continue it.
    bad_run: Option<(u64, u64)>,
}

pub(super) struct Intake {
    pub progress: Progress,
    pub translator: Translator,
    pub stage: Stage,
    pub limits: Limits,
    pub counts: Counts,
}

impl Intake {
    pub fn new(scope: u64, registry: &Registry, limits: Limits) -> Self {
        Self {
            progress: Progress::default(),
            translator: Translator::new(registry.reader.clone(), registry.repeated_prompt),
            stage: Stage::new(scope, registry.kinds.clone()),
            limits,
            counts: Counts::default(),
        }
    }

    pub fn push(&mut self, entry: Entry<'_>, reader: &Reader) -> Option<Fault> {
        let (field, limits, mut fault) = (entry.seq.map(parse_seq), self.limits, None);
        reader.read(entry.event, &limits, &mut |reading| {
            let (seq, is_known) = match reading {
                Reading::Members(members) if field.is_none() => {
                    let faults = members.iter().map(|member| {
                        self.push(Entry { event: Some(member.as_bytes()), ..entry }, reader)
                    });
                    return fault = faults.fold(None, Option::or);
                }
                Reading::Members(_) => (None, false),
                Reading::Event(line) => {
                    let spare = || reader.spare_seq(line);
                    (line.seq.or_else(|| self.progress.envelopes.admit(spare)), line.is_known())
                }
                Reading::Bad(bad) => (bad.seq, false),
            };
            let envelope = self.judge_envelope(seq, is_known, field.is_some());
            let unusable = match (field, entry.origin) {
                (Some(None), _) => Some(Bad::from(Fault::BadSeq)),
                (_, Origin::Key) => Some(Fault::NotAStream.into()),
                _ => None,
            };
            let reading = unusable.as_ref().map_or(reading, Reading::Bad);
            if let Reading::Bad(bad) = reading {
                fault = Some(bad.fault.clone());
            }
            let number = field.flatten().or(envelope);
            self.admit(
                entry,
                number.map(|value| Number { value, may_count_from_one: envelope != Some(value) }),
                reading,
            );
        });
        fault
    }

    /// The event's own number, if it counts. Where earlier ones turn out not to, nothing waits for them.
    fn judge_envelope(&mut self, seq: Option<u64>, is_known: bool, has_field: bool) -> Option<u64> {
        let envelopes = &mut self.progress.envelopes;
        let was_wrong = envelopes.was_wrong();
        let number = envelopes.judge(seq, is_known, has_field);
        if envelopes.was_wrong() != was_wrong {
            self.progress.window.start_over().for_each(|held| self.fold_held(held));
        }
        number
    }

    fn admit(&mut self, entry: Entry<'_>, number: Option<Number>, reading: Reading<'_>) {
        if self.progress.trim_unannounced && number.is_some_and(|number| number.value == 0) {
            self.progress.trim_unannounced = false;
        }
        let held = || Held {
            origin: entry.origin,
            number,
            event: match reading {
                Reading::Bad(bad) => Err(bad.clone()),
                _ => Ok(entry.event.unwrap_or_default().into()),
            },
            received: entry.received,
        };
        let capacity = Capacity { entries: self.limits.gap_entries, bytes: self.limits.gap_bytes };
        match self.progress.window.judge(number) {
            Verdict::Fold => {
                self.counts.holes_filled += u64::from(self.progress.window.has_ready());
                self.fold(entry.origin, number, reading);
            }
            Verdict::Hold => self.progress.window.hold(held()),
            Verdict::Late => self.progress.window.keep_late(held(), capacity),
            Verdict::Repeat => self.counts.repeats += 1,
        }
        self.fold_ready();
        while self.progress.window.overflows(capacity) {
            self.skip_hole();
        }
    }

    pub fn skip_holes(&mut self, deadline: u64) {
        self.announce_trim();
        while self
            .progress
            .window
            .waiting_since()
            .is_some_and(|since| since <= deadline || self.lacks_trimmed_head())
        {
            self.skip_hole();
        }
    }

    pub fn skip_hole(&mut self) {
        self.announce_trim();
        let announced = self.lacks_trimmed_head();
        if let Some((from, to)) = self.progress.window.skip_hole().map(|hole| hole.into_inner())
            && !announced
        {
            self.counts.holes_skipped += 1;
            self.stage.advance(format!("gap {from} {to}").as_bytes(), 0);
            self.announce(Body::Gap { from, to });
        }
        self.fold_ready();
    }

    fn lacks_trimmed_head(&self) -> bool {
        self.progress.trimmed && !self.progress.window.has_begun()
    }

    fn announce_trim(&mut self) {
        if std::mem::take(&mut self.progress.trim_unannounced) {
            self.stage.advance(b"trimmed", 0);
            self.announce(Body::HistoryTrimmed);
        }
    }

    fn fold_ready(&mut self) {
        while let Some(held) = self.progress.window.pop_ready() {
            self.fold_held(held);
        }
    }

    fn fold_held(&mut self, held: Held) {
        match &held.event {
            Ok(event) => self.read_and_fold(held.origin, held.number, event),
            Err(bad) => self.fold(held.origin, held.number, Reading::Bad(bad)),
        }
    }

    fn read_and_fold(&mut self, origin: Origin, number: Option<Number>, event: &[u8]) {
        let (reader, limits) = (self.translator.reader.clone(), self.limits);
        reader.read(Some(event), &limits, &mut |reading| self.fold(origin, number, reading));
    }

    fn fold(&mut self, origin: Origin, number: Option<Number>, reading: Reading<'_>) {
        self.announce_trim();
        let seq = number.map_or(self.stage.position, |number| number.value);
        match reading {
            Reading::Members(members) => {
                return members
                    .iter()
                    .for_each(|member| self.read_and_fold(origin, None, member.as_bytes()));
            }
            Reading::Event(line) => {
                self.stage.advance(line.text.as_bytes(), seq);
                // Native events refer to each other by the numbers in their envelopes.
                let folded = self.fold_event(line, line.seq.unwrap_or(seq));
                if let Some(fault) =
                    self.stage.assembler.take_panicked().map(Fault::Panicked).or(folded.err())
                {
                    self.counts.panics += 1;
                    self.report(origin, &Bad { may_change_state: false, ..fault.into() });
                }
            }
            Reading::Bad(bad) => {
                self.stage.advance(format!("{origin} {}", bad.fault).as_bytes(), seq);
                self.report(origin, bad);
            }
        }
        self.stage.position += 1;
        self.counts.events += 1;
    }

    fn fold_event(&mut self, line: &Line<'_>, seq: u64) -> Result<(), Fault> {
        let Stage { assembler, position, .. } = &mut self.stage;
        let Translated { time, is_known } =
            self.translator.translate(line, seq, *position, assembler)?;
        let is_claimed = assembler.store.kinds.has_extensions()
            && self.translator.report(
                Body::Source(&Source::new(line.name, line.text)),
                *position,
                time,
                assembler,
            );
        if !is_known && !is_claimed {
            self.counts.unclaimed += 1;
            self.progress.unclaimed += 1;
        }
        Ok(())
    }

    fn report(&mut self, origin: Origin, bad: &Bad) {
        let position = self.stage.position;
        let run = match self.progress.bad_run {
            Some((run, next)) if next == position => run,
            _ => position,
        };
        self.progress.bad_run = Some((run, position + 1));
        self.counts.bad += 1;
        self.announce(Body::BadEvent {
            origin,
            fault: &bad.fault,
            run,
            may_change_state: bad.may_change_state,
        });
    }

    fn announce(&mut self, flaw: Body<'_>) {
        self.translator.report(flaw, self.stage.position, None, &mut self.stage.assembler);
        // The flaw has its notice, and the next entry is not to blame for a panic here.
        self.stage.assembler.take_panicked();
    }
}

fn parse_seq(field: &[u8]) -> Option<u64> {
    str::from_utf8(field).ok()?.parse().ok().filter(|seq| *seq < Limits::SEQ_END)
}
