//! A chat that several writers share, and the text that a view of it must show.
//!
//! Each run has a worker of its own. Some answer alone and claim nothing. Others come as a *crowd*:
//! claimed runs beside each other, with lanes, and with rivals for their keys. Many are cut short,
//! by a stop, a rewind or the next run, and their workers write on to the end among the entries of
//! those that follow.

mod crowd;
mod rows;
mod state;
#[cfg(test)]
mod tests;
mod vocabulary;
mod worker;

use fastrand::Rng;

use self::state::State;
use super::{
    entry::LogEntry,
    marks::Mark,
    script::{Ending, Script},
    sightings::Sighting,
};

#[derive(Clone)]
pub struct SharedChat {
    rng: Rng,
    /// One for each entry. Playing them again restores the state at any place, which a rewind
    /// may since have destroyed.
    seeds: Vec<u64>,
    state: State,
    text: String,
}

impl SharedChat {
    pub fn new(seed: u64) -> Self {
        let rng = Rng::with_seed(seed);
        Self { rng, seeds: Vec::new(), state: State::default(), text: String::new() }
    }
}

impl Script for SharedChat {
    fn next_entry(&mut self) -> LogEntry {
        let seed = self.rng.u64(..);
        self.seeds.push(seed);
        let entry = self.state.advance(&mut Rng::with_seed(seed));
        self.text = self.state.rows.text();
        entry
    }

    fn text(&self) -> &str {
        &self.text
    }

    fn endings(&self) -> &[Ending] {
        &self.state.endings
    }

    fn sightings(&self) -> &[Sighting] {
        &self.state.sightings
    }

    fn forget_from(&mut self, place: usize) {
        self.seeds.truncate(place);
        self.state.mark = std::mem::take(&mut self.state).mark;
        for seed in &self.seeds {
            self.state.advance(&mut Rng::with_seed(*seed));
        }
        self.text = self.state.rows.text();
    }

    fn set_mark(&mut self, mark: Mark) {
        self.state.mark = mark;
    }

    fn branch(&self, seed: u64) -> Box<dyn Script> {
        Box::new(Self { rng: Rng::with_seed(seed), ..self.clone() })
    }
}
