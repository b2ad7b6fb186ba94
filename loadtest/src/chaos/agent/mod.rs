//! One session's producer, with all its writers, which can be told to write badly.

mod labelling;
pub mod losses;

use std::{collections::HashSet, ops::Range, time::Instant};

use fastrand::Rng;
use redis::Pipeline;

use super::{
    entry::{LogEntry, StreamId},
    history::History,
    journal::Journal,
    marks::Mark,
    paused_worker::{PausedWorker, keeps_counts_apart},
    script::{Ending, Script},
    shared_chat::SharedChat,
    sightings::{Sighting, Sightings},
};
use crate::{
    servers::{STREAM_KEY, stream_key},
    transcript::Transcript,
};

/// Short, so that a lost tail holds whole nodes which no later event touches.
const REPLY_TOKENS: usize = 16;
/// The odds at each tick, where there is an archive. Most naps are long enough to be archived in.
const NAP_ONE_IN: u8 = 120;
const NAP_TICKS: Range<u32> = 20..90;
/// Most end in the middle of a run, which is then stalled.
const RESTING_LENGTHS: Range<usize> = 10..60;
/// A new stream takes any of these, so that its ids are lower, equal or higher.
const ID_BASES: Range<u64> = 1..4;

/// When an event that has been made goes into the log.
#[derive(Clone, Copy, PartialEq)]
enum Due {
    InTicks(u32),
    /// After the views have been judged with its hole open.
    AfterRounds(u32),
}

pub struct Agent {
    pub session: String,
    pub history: History,
    /// Kept only where there is an archive. Without one, the stream is the whole log.
    pub journal: Option<Journal>,
    /// At the last rest, its log had entries that Redis had lost and that the script had forgotten.
    pub has_left_script: bool,
    /// Its session is being erased, and it writes nothing until that is done.
    pub is_held: bool,
    /// What was announced after this time, in Unix milliseconds, must add up to its log's tokens.
    pub billed_since: Option<u64>,
    /// Since the tally last took them.
    pub sightings: Sightings,
    /// How many of the script's own have been counted.
    sightings_counted: usize,
    mark: Mark,
    /// It has another once its session has been erased.
    first_mark: Mark,
    script: Box<dyn Script>,
    /// With this many of the script's entries, its session rests, and gets only labels and titles.
    rests_at: Option<usize>,
    /// What the script and the sidebar have given so far. An entry's index here is its *place*.
    entries: Vec<LogEntry>,
    /// The places of the sidebar's entries, in order.
    labelled: Vec<usize>,
    /// The most that the script has held since the session was last erased.
    furthest: usize,
    /// Entries that were erased or came late. They may be in the stream, and are not of the log.
    erased: HashSet<LogEntry>,
    /// Those of them that Redis had lost before the erasure, which therefore never saw them.
    unseen: Vec<(StreamId, LogEntry)>,
    paused: Vec<PausedWorker>,
    /// How many entries it has made, counting those that were lost or deleted.
    pub made: usize,
    pub last_write: Instant,
    pub key: String,
    /// The first half of its entries' ids, whose second half counts up, so that a loss reuses
    /// them. `None` leaves ids to Redis's clock.
    id_base: Option<u64>,
    /// Higher than any `id_base` that it has had.
    unused_id_base: u64,
    unwritten: Vec<(usize, Due)>,
    /// For how many more ticks it makes no events.
    nap: u32,
    rng: Rng,
}

impl Agent {
    /// `index` chooses its script and its kind of ids.
    pub fn new(session: String, index: usize, mark: Mark, mut rng: Rng) -> Self {
        let history = History::default();
        history.record(0, "");
        let mut script: Box<dyn Script> = match index % 2 {
            0 => Box::new(Transcript::new(rng.u64(..), REPLY_TOKENS).splitting_emoji()),
            _ => Box::new(SharedChat::new(rng.u64(..))),
        };
        script.set_mark(mark);
        Self {
            key: stream_key(STREAM_KEY, &session),
            session,
            history,
            journal: None,
            has_left_script: false,
            is_held: false,
            billed_since: Some(0),
            sightings: Sightings::default(),
            sightings_counted: 0,
            mark,
            first_mark: mark,
            script,
            rests_at: None,
            entries: Vec::new(),
            labelled: Vec::new(),
            furthest: 0,
            erased: HashSet::new(),
            unseen: Vec::new(),
            paused: Vec::new(),
            made: 0,
            last_write: Instant::now(),
            // A quarter of the sessions of each script use the clock.
            id_base: (!matches!(index % 8, 3 | 6)).then_some(2),
            unused_id_base: ID_BASES.end,
            unwritten: Vec::new(),
            nap: 0,
            rng,
        }
    }

    /// Each of its conversations is short, and is then left alone, unless a fault is aimed at it.
    pub fn resting(mut self) -> Self {
        Self { rests_at: Some(self.rng.usize(RESTING_LENGTHS)), ..self }
    }

    pub fn is_resting(&self) -> bool {
        self.rests_at.is_some_and(|length| self.script_length() >= length)
    }

    /// What a view must show once every entry is written.
    pub fn text(&self) -> &str {
        self.script.text()
    }

    pub fn endings(&self) -> &[Ending] {
        self.script.endings()
    }

    /// Call it when the log has been compared with the script, so that only what was judged counts.
    pub fn count_judged(&mut self) {
        let all = self.script.sightings();
        all.iter().skip(self.sightings_counted).for_each(|it| self.sightings.add(*it, 1));
        self.sightings_counted = all.len();
        self.sightings.add(Sighting::TagsJudged, (!self.tags().is_empty()).into());
    }

    pub fn log_length(&self) -> usize {
        self.entries.len()
    }

    /// The entries that its log has for certain, with their places.
    pub fn written(&self) -> impl Iterator<Item = (usize, &LogEntry)> {
        let entries = self.entries.iter().enumerate();
        entries.filter(|(place, _)| self.unwritten.iter().all(|(other, _)| other != place))
    }

    pub fn tick(&mut self, pipeline: &mut Pipeline) {
        if self.is_held {
            return;
        }
        let paused = self.paused.iter_mut();
        let late: Vec<_> = paused.filter_map(|it| it.tick(self.furthest, &mut self.rng)).collect();
        late.into_iter().for_each(|entry| self.add_late(entry, pipeline));
        for (_, due) in &mut self.unwritten {
            if let Due::InTicks(ticks) = due {
                *ticks = ticks.saturating_sub(1);
            }
        }
        let is_quiet = self.nap > 0 || self.is_resting();
        if is_quiet {
            self.nap = self.nap.saturating_sub(1);
        } else if self.journal.is_some() && self.rng.u8(..NAP_ONE_IN) == 0 {
            self.nap = self.rng.u32(NAP_TICKS);
        } else if self.rng.u8(..3) == 0 {
            self.make(1..4, Due::InTicks(0));
        }
        self.label_now_and_then(is_quiet);
        self.write_due(pipeline);
    }

    /// It makes no events for at least this long, unless a fault has it do so.
    pub fn nap(&mut self, ticks: u32) {
        self.nap = self.nap.max(ticks);
    }

    pub fn is_trimmed_whole(&self) -> bool {
        self.journal.as_ref().is_some_and(Journal::is_trimmed_whole)
    }

    pub fn end_round(&mut self, pipeline: &mut Pipeline) {
        for (_, due) in &mut self.unwritten {
            if let Due::AfterRounds(rounds) = *due {
                *due = rounds.checked_sub(1).map_or(Due::InTicks(0), Due::AfterRounds);
            }
        }
        self.write_due(pipeline);
    }

    /// The next events arrive in any order, within a few ticks.
    pub fn reorder(&mut self) {
        let first = self.unwritten.len();
        self.make(4..12, Due::InTicks(0));
        let shuffled = &mut self.unwritten[first..];
        self.rng.shuffle(shuffled);
        shuffled.iter_mut().for_each(|(_, due)| *due = Due::InTicks(self.rng.u32(..4)));
    }

    /// The latest events are written again, as after a timeout.
    pub fn repeat(&mut self) {
        self.make(1..2, Due::InTicks(0));
        let end = self.entries.len();
        let again = end.saturating_sub(self.rng.usize(1..10))..end;
        // With no number, an entry would count twice.
        let again =
            again.filter(|it| !self.is_labelling(*it) || self.entries[*it].author.is_some());
        self.unwritten.extend(Vec::from_iter(again.map(|place| (place, Due::InTicks(0)))));
    }

    pub fn delay(&mut self, ticks: u32) {
        self.overtake(Due::InTicks(ticks));
    }

    pub fn leave_hole(&mut self) {
        self.overtake(Due::AfterRounds(1));
    }

    pub fn has_delayed_writes(&self) -> bool {
        self.unwritten.iter().any(|(_, due)| matches!(due, Due::InTicks(_)))
    }

    /// Whether the log should now hold every entry of the script.
    pub fn has_written_all(&self) -> bool {
        self.unwritten.is_empty()
    }

    /// Holds back a few events, and writes some that follow them.
    fn overtake(&mut self, due: Due) {
        loop {
            let first = self.entries.len();
            self.make(1..4, due);
            self.make(1..4, Due::InTicks(0));
            // Such an entry cannot be overtaken, and would leave no hole.
            if !self.holds_its_place(first) {
                return;
            }
        }
    }

    fn make(&mut self, count: Range<usize>, due: Due) {
        for _ in 0..self.rng.usize(count) {
            let entry = self.script.next_entry();
            self.give_place(entry, due);
        }
    }

    fn give_place(&mut self, entry: LogEntry, due: Due) {
        self.unwritten.push((self.entries.len(), due));
        self.made += 1;
        self.entries.push(entry);
        self.furthest = self.furthest.max(self.script_length());
        self.history.record(self.entries.len(), self.script.text());
    }

    fn forget_from(&mut self, place: usize) {
        self.entries.truncate(place);
        self.labelled.retain(|other| *other < place);
        self.script.forget_from(self.script_length());
        self.sightings_counted = self.sightings_counted.min(self.script.sightings().len());
    }

    /// Whether the entry must be written before any later one. That goes for a claim, whose place in
    /// the stream decides a race. After an erasure, it also goes for those by which a gateway knows
    /// the new log from late entries.
    fn holds_its_place(&self, place: usize) -> bool {
        let (uses_seq, seq) = (self.entries[place].author.is_none(), self.place_in_script(place));
        self.ends_stretch(place)
            || self.entries[place].is_claim()
            || (self.was_erased() && (place == 0 || (uses_seq && keeps_counts_apart(seq))))
    }

    /// Whether the next entry is another writer's. Each of the sidebar's is a stretch of its own.
    fn ends_stretch(&self, place: usize) -> bool {
        let writer = self.entries[place].writer();
        self.is_labelling(place)
            || self.is_labelling(place + 1)
            || self.entries.get(place + 1).is_some_and(|next| next.writer() != writer)
    }

    /// Disturbs writes only in ways that keep the script's order, so that its text stays right.
    ///
    /// Entries fold in stream order, except that a late one goes just before its writer's next.
    /// So in a *stretch* of one writer's entries, all but the last may come at any time, even
    /// after other writers'. The last holds the stretch's place, and is written before any later
    /// entry, whenever it was due. A view with no gap then always shows a prefix of the script.
    fn write_due(&mut self, pipeline: &mut Pipeline) {
        while let Some(next) = self.next_to_write() {
            let (place, _) = self.unwritten.remove(next);
            // A label is no sign of life.
            if !self.entries[place].is_update() {
                self.last_write = Instant::now();
            }
            self.add(&self.entries[place], pipeline);
            if let Some(journal) = &mut self.journal {
                journal.send(self.entries[place].clone());
            }
        }
    }

    fn add_late(&mut self, entry: LogEntry, pipeline: &mut Pipeline) {
        // The journal must not be given its id.
        self.add(&entry, pipeline).ignore();
        self.erased.insert(entry);
        self.sightings.add(Sighting::LateEntry, 1);
        self.sightings.add(Sighting::LateEntryInNewLog, (!self.entries.is_empty()).into());
    }

    fn add<'a>(&self, entry: &LogEntry, pipeline: &'a mut Pipeline) -> &'a mut Pipeline {
        let id = self.id_base.map_or("*".into(), |base| format!("{base}-*"));
        pipeline.cmd("XADD").arg(&self.key).arg(id).arg(entry.fields())
    }

    /// An index into `unwritten`: the first entry that is due, or one that must go before it.
    fn next_to_write(&self) -> Option<usize> {
        let due = self.unwritten.iter().position(|(_, due)| *due == Due::InTicks(0))?;
        let place = |index: &usize| self.unwritten[*index].0;
        let goes_first =
            |index: &usize| place(index) < place(&due) && self.holds_its_place(place(index));
        (0..self.unwritten.len()).filter(goes_first).min_by_key(place).or(Some(due))
    }
}

#[cfg(test)]
mod tests {
    use foldgate_projection::{Fold, Limits, Origin, Registry};
    use redis::Arg;

    use super::*;
    use crate::chaos::judge::shown_text;

    fn written_by(pipeline: &Pipeline) -> impl Iterator<Item = LogEntry> {
        pipeline.cmd_iter().map(|command| {
            let fields = command.args_iter().skip(3).map(|arg| match arg {
                Arg::Simple(bytes) => String::from_utf8_lossy(bytes).into(),
                _ => unreachable!(),
            });
            LogEntry::from_fields(&fields.collect::<Vec<_>>()).unwrap()
        })
    }

    #[test]
    fn disturbed_writes_of_either_script_fold_to_its_text_after_every_entry() {
        for index in 0..8 {
            let mut agent =
                Agent::new("s".into(), index, Mark::default(), Rng::with_seed(index as u64));
            let mut pipeline = redis::pipe();
            for step in 0..40 {
                match step % 4 {
                    0 => agent.reorder(),
                    1 => agent.repeat(),
                    2 => agent.delay(5),
                    _ => {}
                }
                agent.tick(&mut pipeline);
                agent.label_at_rest(&mut pipeline);
            }
            while agent.has_delayed_writes() {
                agent.tick(&mut pipeline);
            }

            let mut fold = Fold::new("s", Registry::built_in(), Limits::default());
            let mut has_waited = false;
            for (counter, entry) in (1..).zip(written_by(&pipeline)) {
                entry.push_to(&mut fold, Origin::Stream(1, counter));
                has_waited |= fold.waiting_since().is_some();
                assert!(agent.history.holds(fold.position() as usize, &shown_text(&fold)));
            }
            assert!(has_waited);
            assert_eq!(shown_text(&fold), agent.text());
            assert!(!agent.tags().is_empty());
            agent.tags().check(&fold).unwrap();
        }
    }
}
