//! Who writes next, and what that must do to the chat.

use std::mem;

use fastrand::Rng;

use super::{
    crowd::{Crowd, is_at_work, rival_of},
    rows::Rows,
    vocabulary::{Beat, Vocabulary},
    worker::Worker,
};
use crate::chaos::{entry::LogEntry, marks::Mark, script::Ending, sightings::Sighting};

/// The odds at each entry of a run.
const CUT_ONE_IN: u8 = 32;
const TITLE_ONE_IN: u8 = 32;
const LATE_ONE_IN: u8 = 3;
/// The odds between two runs.
const CROWD_ONE_IN: u8 = 2;
/// Enough to empty a small window.
const DEEPEST_REWIND: usize = 3;

#[derive(Clone, Default)]
pub struct State {
    pub mark: Mark,
    pub rows: Rows,
    pub endings: Vec<Ending>,
    pub sightings: Vec<Sighting>,
    /// Those whose entries must show nothing.
    pub silenced: Vec<Worker>,
    /// The worker whose entries show, if it has claimed nothing.
    current: Option<Worker>,
    /// One that was cut short and is not replaced yet, as a prompt alone does not do that. It
    /// keeps quiet, since its words would still show, and in the middle of the text.
    outgoing: Option<Worker>,
    /// It is empty while there is a current worker.
    crowd: Crowd,
}

impl State {
    pub fn advance(&mut self, rng: &mut Rng) -> LogEntry {
        self.silenced.retain(|worker| !worker.is_done());
        if !self.silenced.is_empty() && rng.u8(..LATE_ONE_IN) == 0 {
            return self.write_silenced(rng);
        }
        if self.crowd.is_empty() && self.current.is_none() && rng.u8(..CROWD_ONE_IN) == 0 {
            self.crowd = Crowd::new(self.rows.exchanges(), rng.bool(), rng);
        }
        if self.crowd.is_empty() {
            return self.write_alone(rng);
        }
        let cut = match rng.u8(..CUT_ONE_IN * 6) {
            0..4 => self.stop_one(rng),
            4..6 => return self.let_one_die(rng),
            // A stop that came first would rightly be taken for a late entry of an erased log.
            6 if self.rows.exchanges() > 0 => Some(self.stop_all(rng)),
            _ => None,
        };
        cut.unwrap_or_else(|| self.write_in_crowd(rng))
    }

    fn write_silenced(&mut self, rng: &mut Rng) -> LogEntry {
        let nth = rng.usize(..self.silenced.len());
        let worker = &mut self.silenced[nth];
        let (beat, entry, text) = worker.write(self.mark, rng);
        match &worker.claim {
            Some(claim) if beat == Beat::Claim && claim.key.is_some() => {
                self.sightings.push(Sighting::LosingClaim);
            }
            Some(_) if !text.is_empty() => self.sightings.push(Sighting::HiddenText),
            _ => {}
        }
        entry
    }

    fn write_alone(&mut self, rng: &mut Rng) -> LogEntry {
        let worker = match self.current.take() {
            None => self.next_run(rng),
            Some(running) if running.has_written(Beat::Start) && rng.u8(..CUT_ONE_IN) == 0 => {
                self.outgoing = Some(running);
                if rng.u8(..3) == 0 { Worker::new([Beat::Stop], rng) } else { self.next_run(rng) }
            }
            Some(running) if running.has_written(Beat::Start) && rng.u8(..TITLE_ONE_IN) == 0 => {
                self.current = Some(running);
                return Worker::new([Beat::Title], rng).write(self.mark, rng).1;
            }
            Some(worker) => worker,
        };
        self.write_as_current(worker, rng)
    }

    fn write_as_current(&mut self, mut worker: Worker, rng: &mut Rng) -> LogEntry {
        let (beat, entry, text) = worker.write(self.mark, rng);
        self.rows.apply(&worker, beat, text);
        if matches!(beat, Beat::Edit | Beat::Regenerate | Beat::Start | Beat::Stop) {
            self.silenced.extend(self.outgoing.take());
        }
        self.current = (!worker.is_done()).then_some(worker);
        entry
    }

    /// Most often for a new prompt, so that the chat grows.
    fn next_run(&self, rng: &mut Rng) -> Worker {
        let new = self.rows.exchanges();
        let old = new.saturating_sub(rng.usize(1..=DEEPEST_REWIND));
        let (exchange, opening): (_, &[Beat]) = match rng.u8(..6) {
            0 if old < new => (old, &[Beat::Edit, Beat::Prompt]),
            1 if self.rows.can_regenerate(old) => (old, &[Beat::Regenerate]),
            _ => (new, &[Beat::Prompt]),
        };
        Worker::answering(exchange, opening, Vocabulary::AiSdk, rng)
    }

    fn write_in_crowd(&mut self, rng: &mut Rng) -> LogEntry {
        let mut worker = self.crowd.take_next(rng);
        let (beat, entry, text) = worker.write(self.mark, rng);
        self.rows.apply(&worker, beat, text);
        if let (Beat::Claim, Some(claim)) = (beat, &worker.claim) {
            self.sightings.extend(claim.beside.then_some(Sighting::RunBeside));
            self.sightings.extend(claim.within.is_some().then_some(Sighting::Lane));
            let rivals = if claim.key.is_some() { rng.usize(1..=2) } else { 0 };
            self.silenced.extend((0..rivals).map(|_| rival_of(&worker, rng)));
        } else if beat == Beat::Fail && worker.parent().is_none() {
            self.expect_ending(&worker, &entry, true);
        } else if beat == Beat::End && self.rows.has_answer_of(&worker.name) {
            self.expect_ending(&worker, &entry, false);
        }
        self.crowd.put_back(worker);
        entry
    }

    /// A stop that names one run or lane.
    fn stop_one(&mut self, rng: &mut Rng) -> Option<LogEntry> {
        let stopped = self.crowd.take_any(rng)?;
        let mut stop = Worker::new([Beat::Stop], rng);
        stop.stops = Some(stopped[0].name.clone());
        let entry = stop.write(self.mark, rng).1;
        self.sightings.push(Sighting::StopByWriter);
        if stopped[0].parent().is_none() {
            self.expect_ending(&stopped[0], &entry, false);
        }
        self.silenced.extend(stopped);
        Some(entry)
    }

    /// Its run or lane stays open, among all that follow, until something ends them all.
    fn let_one_die(&mut self, rng: &mut Rng) -> LogEntry {
        match self.crowd.take_any(rng).as_deref() {
            // Its question would outlive the turn, and keep the session waiting for good.
            Some([lane]) if lane.parent().is_some() && lane.is_asking() => {
                self.crowd.put_back(lane.clone())
            }
            Some(_) => self.sightings.push(Sighting::DeadWorker),
            None => {}
        }
        self.advance(rng)
    }

    /// By a stop, an edit of the latest prompt, or the claim of the next run.
    fn stop_all(&mut self, rng: &mut Rng) -> LogEntry {
        let stopped = mem::take(&mut self.crowd).into_claimed();
        let mut open =
            Vec::from_iter(stopped.iter().filter(|it| is_at_work(it) && it.parent().is_none()));
        let entry = match (rng.u8(..3), self.rows.exchanges().checked_sub(1)) {
            (0, _) => self.write_as_current(Worker::new([Beat::Stop], rng), rng),
            (1, Some(last)) => {
                // A rewind gives no turn to a run that has yet to begin one.
                open.retain(|run| self.rows.has_answer_of(&run.name));
                let opening = [Beat::Edit, Beat::Prompt];
                self.write_as_current(
                    Worker::answering(last, &opening, Vocabulary::AiSdk, rng),
                    rng,
                )
            }
            _ => {
                self.crowd = Crowd::new(self.rows.exchanges(), true, rng);
                self.write_in_crowd(rng)
            }
        };
        self.endings.extend(open.iter().map(|_| Ending::by(&entry, false)));
        self.silenced.extend(stopped);
        entry
    }

    fn expect_ending(&mut self, run: &Worker, cause: &LogEntry, is_failure: bool) {
        self.endings.push(Ending::by(cause, is_failure));
        self.sightings.extend(self.crowd.has_other_run(run).then_some(Sighting::EndAmongOthers));
    }
}
