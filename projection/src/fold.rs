//! One session's fold: entries pass through the window and the translator into the assembler.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use crate::{
    Entry, Fault, Lens, Limits, Node, Origin, Registry, Selection,
    assembler::Assembler,
    event::{Body, Source},
    formats::{self, Decoded, Out, Translator},
    window::{Held, Number, Verdict, Window},
};

/// How many revisions back a cursor can be checked.
const REMEMBERED_REVISIONS: usize = 100_001;

/// What a fold has met.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Counts {
    /// Events folded, bad and unclaimed ones included.
    pub events: u64,
    /// Entries that could not be used.
    pub bad: u64,
    /// Events on which a definition panicked. They count as `bad` too.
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

/// All of a fold that a checkpoint holds, apart from the assembler.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Progress {
    window: Window,
    translator: Translator,
    position: u64,
    /// Where the current run of bad entries began, and the position that would continue it.
    bad_run: Option<(u64, u64)>,
    trimmed: bool,
    trim_unannounced: bool,
}

/// The view of one session's log, shared by all its viewers.
pub struct Fold {
    pub(crate) progress: Progress,
    pub(crate) assembler: Assembler,
    /// A hash of everything folded, as of each recent revision.
    pub(crate) digests: VecDeque<u64>,
    /// Identifies all that the view depends on besides the log.
    pub(crate) scope: u64,
    limits: Limits,
    counts: Counts,
}

impl Fold {
    /// An empty fold of the session with this id.
    pub fn new(session: &str, registry: Registry, limits: Limits) -> Self {
        let scope = format!(
            "{session} {} {} {}",
            registry.fingerprint(),
            limits.event_bytes,
            limits.nesting
        );
        Self::in_scope(xxh3_64(scope.as_bytes()), registry, limits)
    }

    fn in_scope(scope: u64, registry: Registry, limits: Limits) -> Self {
        Self {
            progress: Progress::default(),
            assembler: Assembler::new(registry),
            digests: VecDeque::from([0]),
            scope,
            limits,
            counts: Counts::default(),
        }
    }

    /// Says that entries are missing from the start of the log. Call it before the first push.
    pub fn head_was_trimmed(&mut self) {
        self.progress.trimmed = true;
        self.progress.trim_unannounced = true;
    }

    /// Takes the log's next entry. If it is bad, the fold shows a notice and goes on.
    pub fn push(&mut self, entry: Entry<'_>) -> Option<Fault> {
        let field = entry.seq.map(parse_seq);
        let limits = self.limits;
        formats::with_decoded(entry.event, &limits, |mut decoded| {
            if let (None, Ok(Some(members))) =
                (field, decoded.as_ref().map(|decoded| decoded.members()))
            {
                return members.iter().fold(None, |fault, member| {
                    fault.or(self.push(Entry { event: Some(member.as_bytes()), ..entry }))
                });
            }
            let envelope = match &decoded {
                Ok(decoded) => decoded.seq,
                Err(_) => entry.event.and_then(formats::salvage_seq),
            };
            if field == Some(None) {
                decoded = Err(Fault::BadSeq);
            } else if entry.origin == Origin::Key {
                decoded = Err(Fault::NotAStream);
            }
            let number = field
                .flatten()
                .or(envelope)
                .map(|value| Number { value, may_count_from_one: envelope != Some(value) });
            let fault = decoded.as_ref().err().cloned();
            self.admit(entry, number, decoded);
            fault
        })
    }

    fn admit(
        &mut self,
        entry: Entry<'_>,
        number: Option<Number>,
        decoded: Result<&Decoded<'_>, Fault>,
    ) {
        if self.progress.trim_unannounced && number.is_some_and(|number| number.value == 0) {
            self.progress.trim_unannounced = false;
        }
        let held = |decoded: Result<&Decoded<'_>, Fault>| Held {
            origin: entry.origin,
            number,
            event: decoded.map(|decoded| decoded.text.into()),
            received: entry.received,
        };
        let capacity = self.limits.capacity();
        match self.progress.window.judge(number) {
            Verdict::Fold => {
                self.counts.holes_filled += u64::from(self.progress.window.has_ready());
                self.fold(entry.origin, number, decoded);
            }
            Verdict::Hold => self.progress.window.hold(held(decoded)),
            Verdict::Late => self.progress.window.keep_late(held(decoded), capacity),
            Verdict::Repeat => self.counts.repeats += 1,
        }
        self.fold_ready();
        while self.progress.window.overflows(capacity) {
            self.skip_hole();
        }
    }

    /// When the entry just past the first open hole was received.
    pub fn waiting_since(&self) -> Option<u64> {
        self.progress.window.waiting_since()
    }

    /// Stops waiting for each hole whose next entry was received at or before `deadline`. Call it
    /// on reaching the end of the log.
    pub fn skip_holes(&mut self, deadline: u64) {
        self.announce_trim();
        while self
            .waiting_since()
            .is_some_and(|since| since <= deadline || self.lacks_trimmed_head())
        {
            self.skip_hole();
        }
    }

    pub(crate) fn skip_hole(&mut self) {
        self.announce_trim();
        let announced = self.lacks_trimmed_head();
        if let Some((from, to)) = self.progress.window.skip_hole().map(|hole| hole.into_inner())
            && !announced
        {
            self.counts.holes_skipped += 1;
            self.advance(format!("gap {from} {to}").as_bytes(), 0);
            self.announce(Body::Gap { from, to });
        }
        self.fold_ready();
    }

    fn lacks_trimmed_head(&self) -> bool {
        self.progress.trimmed && !self.progress.window.has_begun()
    }

    fn announce_trim(&mut self) {
        if std::mem::take(&mut self.progress.trim_unannounced) {
            self.advance(b"trimmed", 0);
            self.announce(Body::HistoryTrimmed);
        }
    }

    /// If entries came after their hole was skipped: an empty fold that will put them in their
    /// place when it is given the same log again.
    pub fn refold(&self) -> Option<Self> {
        self.progress.window.found_late().then(|| {
            let mut fold =
                Self::in_scope(self.scope, self.assembler.store.registry.clone(), self.limits);
            fold.progress.window = self.progress.window.with_hindsight();
            fold
        })
    }

    /// Whether [`refold`](Self::refold) would give a more complete view.
    pub fn has_late_entries(&self) -> bool {
        self.progress.window.found_late()
    }

    pub(crate) fn is_settled(&self) -> bool {
        self.progress.window.is_settled()
    }

    fn fold_ready(&mut self) {
        while let Some(held) = self.progress.window.pop_ready() {
            match held.event {
                Ok(text) => self.fold_text(held.origin, held.number, &text),
                Err(fault) => self.fold(held.origin, held.number, Err(fault)),
            }
        }
    }

    fn fold_text(&mut self, origin: Origin, number: Option<Number>, text: &str) {
        let limits = self.limits;
        formats::with_decoded(Some(text.as_bytes()), &limits, |decoded| {
            self.fold(origin, number, decoded)
        });
    }

    fn fold(
        &mut self,
        origin: Origin,
        number: Option<Number>,
        decoded: Result<&Decoded<'_>, Fault>,
    ) {
        self.announce_trim();
        let seq = number.map_or(self.progress.position, |number| number.value);
        match decoded {
            Ok(decoded) => {
                if let Some(members) = decoded.members() {
                    return members.iter().for_each(|member| self.fold_text(origin, None, member));
                }
                self.advance(decoded.text.as_bytes(), seq);
                // Native events refer to each other by the numbers in their envelopes.
                self.fold_event(decoded, decoded.seq.unwrap_or(seq));
                if let Some(kind) = self.assembler.take_panicked() {
                    self.counts.panics += 1;
                    self.report(origin, &Fault::Panicked(kind));
                }
            }
            Err(fault) => {
                self.advance(format!("{origin} {fault}").as_bytes(), seq);
                self.report(origin, &fault);
            }
        }
        self.progress.position += 1;
        self.counts.events += 1;
    }

    fn fold_event(&mut self, decoded: &Decoded<'_>, seq: u64) {
        let Progress { translator, position, .. } = &mut self.progress;
        let known = translator.translate(decoded, seq, *position, &mut self.assembler);
        let claimed = self.assembler.store.registry.has_extensions()
            && self.out().offer(decoded, &Source::new(&decoded.name, decoded.text));
        self.counts.unclaimed += u64::from(!known && !claimed);
    }

    fn report(&mut self, origin: Origin, fault: &Fault) {
        let position = self.progress.position;
        let run = match self.progress.bad_run {
            Some((run, next)) if next == position => run,
            _ => position,
        };
        self.progress.bad_run = Some((run, position + 1));
        self.counts.bad += 1;
        self.announce(Body::BadEvent { origin, fault, run });
    }

    fn announce(&mut self, flaw: Body<'_>) {
        self.out().emit(flaw);
        // The flaw has its notice, and the next entry is not to blame for a panic here.
        self.assembler.take_panicked();
    }

    fn out(&mut self) -> Out<'_> {
        self.progress.translator.out(self.progress.position, &mut self.assembler)
    }

    /// Begins the next revision, whose content is `content`.
    fn advance(&mut self, content: &[u8], seq: u64) {
        let previous = self.digests.back().copied().unwrap_or_default();
        if self.digests.len() == REMEMBERED_REVISIONS {
            self.digests.pop_front();
        }
        self.digests.push_back(xxh3_64_with_seed(content, previous.wrapping_add(seq)));
        self.assembler.begin_revision();
    }

    pub(crate) fn digest_at(&self, revision: u64) -> Option<u64> {
        let age = usize::try_from(self.assembler.revision().checked_sub(revision)?).ok()?;
        self.digests.iter().nth_back(age).copied()
    }

    /// The count of events folded.
    pub fn position(&self) -> u64 {
        self.progress.position
    }

    /// Every selected node, uncut and in order.
    pub fn nodes(&self, selection: Selection) -> Vec<Node> {
        self.assembler.store.render_all(selection.targets, &Lens::whole(selection.hide), 0)
    }

    /// The selected node with this key, uncut.
    pub fn node(&self, key: &str, selection: Selection) -> Option<Node> {
        let slot = self.assembler.store.find(key, selection.targets)?;
        self.assembler.store.render(slot, Lens::whole(selection.hide))
    }

    /// What the fold has met since the last call.
    #[doc(hidden)]
    pub fn take_counts(&mut self) -> Counts {
        std::mem::take(&mut self.counts)
    }

    /// An estimate of the bytes that the fold holds. It costs a step for each node.
    #[doc(hidden)]
    pub fn measure(&mut self) -> usize {
        self.assembler.measure() + self.progress.window.bytes() + self.digests.capacity() * 8
    }
}

fn parse_seq(field: &[u8]) -> Option<u64> {
    str::from_utf8(field).ok()?.parse().ok().filter(|seq| *seq < Limits::SEQ_END)
}
