//! Claimed runs that answer one prompt at the same time, and their lanes.

use fastrand::Rng;

use super::{
    vocabulary::{Beat, Vocabulary},
    worker::{Claim, Worker},
};

const RUN_NAMES: [&str; 3] = ["A", "B", "C"];
/// Every run's lanes have the same ones, so that only the turn tells them apart.
const LANE_NAMES: [&str; 3] = ["x", "y", "z"];
const LANES_ONE_IN: u8 = 3;
const KEY_ONE_IN: u8 = 3;
const OPENING: [Beat; 2] = [Beat::Claim, Beat::Prompt];

/// The workers that are alive, and whose entries show. The one that wrote last is at the end.
#[derive(Clone, Default)]
pub struct Crowd(Vec<Worker>);

impl Crowd {
    /// If it `replaces` the runs that are open, its first entry is a plain claim.
    pub fn new(exchange: usize, replaces: bool, rng: &mut Rng) -> Self {
        let (mut workers, prompt_seed) = (Vec::new(), Some(rng.u64(..)));
        let runs = rng.usize(1..=RUN_NAMES.len());
        for (nth, name) in RUN_NAMES.into_iter().take(runs).enumerate() {
            let beside = nth > 0 || !replaces;
            let has_lanes = runs == 1 || rng.u8(..LANES_ONE_IN) == 0;
            let first = rng.usize(..Vocabulary::ALL.len());
            let mut vocabularies = Vocabulary::ALL.into_iter().cycle().skip(first);
            let vocabulary = vocabularies.next().filter(|_| beside).unwrap_or_default();
            let mut run = match has_lanes && rng.bool() {
                true => Worker::new(OPENING.into_iter().chain([Beat::End]), rng),
                false => Worker::answering(exchange, &OPENING, vocabulary, rng),
            };
            let key = (rng.u8(..KEY_ONE_IN) == 0).then(|| format!("key of {}", run.name));
            let name = beside.then(|| name.into());
            run.claim = Some(Claim { beside, name, key, within: None });
            (run.exchange, run.prompt_seed) = (exchange, prompt_seed);
            let lanes = if has_lanes { rng.usize(2..=LANE_NAMES.len()) } else { 0 };
            for (name, vocabulary) in LANE_NAMES.into_iter().zip(vocabularies).take(lanes) {
                let mut lane = Worker::answering(exchange, &[Beat::Claim], vocabulary, rng);
                let (within, name) = (Some(run.name.clone()), Some(name.into()));
                lane.claim = Some(Claim { within, name, ..Claim::default() });
                workers.push(lane);
            }
            workers.push(run);
        }
        Self(workers)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Takes out the one to write next. Half of the time that is the last again, since only the
    /// entries of one writer's stretch can be reordered.
    pub fn take_next(&mut self, rng: &mut Rng) -> Worker {
        let ready: Vec<_> = (0..self.0.len()).filter(|it| !self.must_wait(&self.0[*it])).collect();
        let nth = if rng.bool() { ready.len() - 1 } else { rng.usize(..ready.len()) };
        self.0.remove(ready[nth])
    }

    pub fn put_back(&mut self, worker: Worker) {
        self.0.extend((!worker.is_done()).then_some(worker));
    }

    /// Takes out one that is at work, if it finds one, and then that one's lanes.
    pub fn take_any(&mut self, rng: &mut Rng) -> Option<Vec<Worker>> {
        let nth = rng.usize(..self.0.len());
        if !is_at_work(&self.0[nth]) {
            return None;
        }
        let worker = self.0.remove(nth);
        let lanes: Vec<_> = self.0.extract_if(.., |it| it.parent() == Some(&worker.name)).collect();
        Some([worker].into_iter().chain(lanes).collect())
    }

    /// Those that a stop of everything reaches. A run that is not claimed yet never will be.
    pub fn into_claimed(self) -> Vec<Worker> {
        let is_claimed =
            |run| self.0.iter().any(|it| it.name == run && it.has_written(Beat::Claim));
        self.0.iter().filter(|it| is_claimed(it.run())).cloned().collect()
    }

    /// Whether a run that is not this worker's is at work.
    pub fn has_other_run(&self, worker: &Worker) -> bool {
        self.0.iter().any(|it| it.run() != worker.run() && is_at_work(it))
    }

    fn must_wait(&self, worker: &Worker) -> bool {
        let is_ending = matches!(worker.next_beat(), Some(Beat::Finish | Beat::End | Beat::Fail));
        self.0.iter().filter(|other| other.name != worker.name).any(|other| {
            // The plain run's claim would replace the others, and its prompt after theirs is an edit.
            let is_plain = other.claim.as_ref().is_some_and(|it| !it.beside && it.within.is_none());
            let leads = is_plain || worker.parent() == Some(&other.name);
            (leads && !other.has_written(Beat::Prompt))
                || (is_ending && other.parent() == Some(&worker.name))
        })
    }
}

pub fn is_at_work(worker: &Worker) -> bool {
    worker.has_written(Beat::Claim) && !worker.has_written(Beat::Finish)
}

/// One that makes the same claim just too late. If anything of it counted, it would edit the prompt,
/// answer that, and stop every run.
pub fn rival_of(winner: &Worker, rng: &mut Rng) -> Worker {
    use Beat::*;
    let mut rival = Worker::new([Claim, Prompt, Start, TextStart, Token, Stop], rng);
    (rival.exchange, rival.claim) = (winner.exchange, winner.claim.clone());
    rival
}
