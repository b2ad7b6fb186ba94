//! What a run has done and found, over all its deployments.

use std::{collections::BTreeMap, fmt, mem, time::Instant};

use indicatif::HumanCount;

use super::{
    activity::Counts,
    agent::Agent,
    archive,
    faults::Fault,
    sightings::{Sighting, Sightings},
    watch::{Subject, Watch},
    world::World,
};
use crate::terminal;

const WRONG_VIEWS_SHOWN: usize = 5;
/// The pace is shown for this many parts of a run, if each has a hundred faults.
const MOST_PARTS: usize = 10;

pub struct Tally {
    start: Instant,
    injected: Vec<(Fault, Instant)>,
    watches: u64,
    resumes: u64,
    list_resumes: u64,
    judged_mid_stream: u64,
    judged_at_rest: u64,
    lists_judged: u64,
    multiplexed_judged: u64,
    summaries_judged: u64,
    changes: Counts,
    /// `None` without an archive.
    pub archive: Option<archive::Counts>,
    pub sightings: Sightings,
    pub sessions: u64,
    longest_log: usize,
    pub checkpoints_used: u64,
    pub wrong: Vec<String>,
}

impl Tally {
    pub fn new() -> Self {
        Self {
            start: Instant::now(),
            injected: Vec::new(),
            watches: 0,
            resumes: 0,
            list_resumes: 0,
            judged_mid_stream: 0,
            judged_at_rest: 0,
            lists_judged: 0,
            multiplexed_judged: 0,
            summaries_judged: 0,
            changes: Counts::default(),
            archive: None,
            sightings: Sightings::default(),
            sessions: 0,
            longest_log: 0,
            checkpoints_used: 0,
            wrong: Vec::new(),
        }
    }

    pub fn add_fault(&mut self, fault: Fault) {
        self.injected.push((fault, Instant::now()));
    }

    /// Takes the counts of a watch that is ending for good.
    pub fn add_watch(&mut self, watch: &Watch) {
        let state = watch.state.lock();
        self.watches += 1;
        self.resumes += state.resumes;
        self.judged_mid_stream += state.frames_judged;
        if let Subject::List(_) = watch.subject {
            self.list_resumes += state.resumes;
        }
    }

    /// Counts what has just been judged at rest.
    pub fn add_rest(&mut self, world: &mut World<'_>) {
        for (viewer, watch) in world.watches() {
            self.judged_at_rest += 1;
            self.lists_judged += u64::from(matches!(watch.subject, Subject::List(_)));
            self.multiplexed_judged += u64::from(viewer.is_multiplexed());
        }
        for length in world.agents.iter().chain(&world.retired).map(Agent::log_length) {
            self.summaries_judged += u64::from(length > 0);
            self.longest_log = self.longest_log.max(length);
        }
        self.sightings.take(&mut world.sightings);
        self.sightings.add(Sighting::ErasedTitleListed, world.marks.take_listed_again());
        world.agents.iter_mut().for_each(|agent| self.sightings.take(&mut agent.sightings));
        world.editors.iter_mut().for_each(|editor| self.sightings.take(&mut editor.sightings));
        if let Some(archive) = &mut world.archive {
            self.archive.get_or_insert_default().add(mem::take(&mut archive.counts));
        }
    }

    pub fn add_changes(&mut self, counts: Counts) {
        self.changes.owed += counts.owed;
        self.changes.excused_but_announced += counts.excused_but_announced;
        self.changes.excused_and_absent += counts.excused_and_absent;
    }

    /// Seconds for a hundred faults, judging included, in each part of the run.
    fn pace(&self) -> Vec<String> {
        let faults = self.injected.len();
        let part_size = faults.div_ceil((faults / 100).clamp(1, MOST_PARTS)).max(1);
        let mut from = self.start;
        let seconds = self.injected.chunks(part_size).filter_map(|part| {
            let (_, to) = *part.last()?;
            let time = to - mem::replace(&mut from, to);
            Some(format!("{:.1}", time.as_secs_f64() * 100.0 / part.len() as f64))
        });
        seconds.collect()
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut kinds = BTreeMap::<_, u64>::new();
        self.injected.iter().for_each(|(fault, _)| *kinds.entry(fault).or_default() += 1);
        let rows = kinds.iter().map(|(fault, count)| [fault.to_string(), count.to_string()]);
        writeln!(f, "{}\n", terminal::table(["Fault", "Injected"], &[1], rows))?;
        let Counts { excused_but_announced, excused_and_absent, .. } = self.changes;
        let work = [
            ("faults injected", self.injected.len() as u64),
            ("sessions", self.sessions),
            ("longest log", self.longest_log as u64),
            ("checkpoints loaded", self.checkpoints_used),
            ("watches checked", self.watches),
            ("resumes from a cursor", self.resumes),
            ("  of lists", self.list_resumes),
            ("views judged at rest", self.judged_at_rest),
            ("  of lists", self.lists_judged),
            ("  multiplexed", self.multiplexed_judged),
            ("views judged mid-stream", self.judged_mid_stream),
            ("summaries judged", self.summaries_judged),
            ("changes owed and checked", self.changes.owed),
            ("changes before a rebuild", excused_but_announced + excused_and_absent),
            ("  never announced", excused_and_absent),
        ];
        let archive = self.archive.iter().flat_map(archive::Counts::lines);
        let sightings = self.sightings.lines(self.archive.is_some());
        let outcome =
            [("found wrong", self.wrong.len() as u64), ("seconds", self.start.elapsed().as_secs())];
        for (name, count) in work.into_iter().chain(archive).chain(sightings).chain(outcome) {
            writeln!(f, "{name:<24}{:>10}", HumanCount(count).to_string())?;
        }
        writeln!(f, "\nSeconds for 100 faults, from first to last: {}", self.pace().join(", "))?;
        self.wrong.iter().take(WRONG_VIEWS_SHOWN).try_for_each(|wrong| writeln!(f, "\n{wrong}"))
    }
}
