//! The labels, `meta` and titles that a backend adds to an agent's session, at work or at rest.
//!
//! They take places among the script's entries, so a view's position still says what it must show.

use redis::Pipeline;

use super::{Agent, Due};
use crate::chaos::{
    entry::LogEntry,
    sidebar::{self, Tags},
    sightings::Sighting,
};

/// The odds at each tick. A quiet log mostly has time to be archived before the next.
const WHILE_BUSY_ONE_IN: u8 = 20;
const WHILE_QUIET_ONE_IN: u8 = 50;
const AT_REST_ONE_IN: u8 = 2;
/// The odds for each entry.
const TITLE_ONE_IN: u8 = 4;
const NUMBERED_ONE_IN: u8 = 5;
const REPEAT_ONE_IN: u8 = 8;

impl Agent {
    /// What its session must have once every entry is written.
    pub fn tags(&self) -> Tags {
        Tags::of(&self.entries)
    }

    pub(super) fn label_now_and_then(&mut self, is_quiet: bool) {
        if self.rng.u8(..if is_quiet { WHILE_QUIET_ONE_IN } else { WHILE_BUSY_ONE_IN }) == 0 {
            self.label();
        }
    }

    /// Nothing follows these before the judge looks, so no later fold can mend a wrong summary.
    pub fn label_at_rest(&mut self, pipeline: &mut Pipeline) {
        if self.rng.u8(..AT_REST_ONE_IN) == 0 {
            self.label();
            self.write_due(pipeline);
        }
    }

    fn label(&mut self) {
        // Until a new log has begun under an erased id, it would rightly be taken for a late entry.
        if self.mark != self.first_mark && self.entries.is_empty() {
            return;
        }
        let numbered = self.labelled.iter().filter(|place| self.entries[**place].author.is_some());
        let earlier = self.rng.choice(Vec::from_iter(numbered.copied()));
        if let Some(place) = earlier.filter(|_| self.rng.u8(..REPEAT_ONE_IN) == 0) {
            self.sightings.add(Sighting::LabellingRepeated, 1);
            return self.unwritten.push((place, Due::InTicks(0)));
        }
        let (mark, rng) = (self.mark, &mut self.rng);
        let event = match rng.u8(..TITLE_ONE_IN) {
            0 => sidebar::title(mark, rng),
            _ => sidebar::update(&mark.to_string(), rng),
        };
        let is_numbered = rng.u8(..NUMBERED_ONE_IN) == 0;
        let author = is_numbered.then(|| (format!("s{:012x}", rng.u64(..1 << 48)), 0));
        let entry = LogEntry::new(author, event.to_string());
        let is_archived = self.entries.len() > 1 && self.is_trimmed_whole();
        let is_cheap = is_archived && !is_numbered && entry.is_update();
        let refused = self.tags().refused;
        self.labelled.push(self.entries.len());
        self.give_place(entry, Due::InTicks(0));
        self.sightings.add(Sighting::Labelling, 1);
        self.sightings.add(Sighting::LabellingNumbered, is_numbered.into());
        self.sightings.add(Sighting::LabellingArchived, is_cheap.into());
        self.sightings.add(Sighting::LabellingRefused, self.tags().refused - refused);
    }

    pub(super) fn is_labelling(&self, place: usize) -> bool {
        self.labelled.binary_search(&place).is_ok()
    }

    /// How many of the script's own entries come before this place.
    pub(super) fn place_in_script(&self, place: usize) -> usize {
        place - self.labelled.partition_point(|other| *other < place)
    }

    pub(super) fn script_length(&self) -> usize {
        self.place_in_script(self.entries.len())
    }
}
