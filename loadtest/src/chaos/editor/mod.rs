//! An agent whose user regenerates, switches and deletes, and whose backend purges and copies.
//!
//! A purge leaves no entry to compare with a journal. So an editor is judged by what its log shows and
//! by the marks in it, and after a loss it goes on from the script as it was when Redis was saved.

mod chat;
mod request;
mod saved;
mod script;
mod sending;

use std::{
    collections::{BTreeSet, HashSet},
    ops::Range,
    time::Instant,
};

use anyhow::Result;
use fastrand::Rng;
use redis::Pipeline;

pub use self::{
    chat::Chat,
    request::{COPY, Copy},
    saved::Saved,
};
use self::{
    chat::Effect,
    request::Request,
    script::{Deed, Step},
};
use super::{
    entry::LogEntry,
    filter::OWNERS,
    fleet::Balancer,
    history::History,
    marks::{Mark, Marks, marks_in},
    sidebar::Tags,
    sightings::{Sighting, Sightings},
};
use crate::{
    client::Client,
    servers::{STREAM_KEY, stream_key},
};

const NAME: &str = "edits-";
/// Between two deeds. No purge can be made while a run is open.
const PAUSE_TICKS: Range<u32> = 0..10;
/// Most naps are long enough to be archived in.
const NAP_TICKS: Range<u32> = 20..50;
const NAP_ONE_IN: u8 = 10;

pub struct Editor {
    pub session: String,
    pub key: String,
    pub history: History,
    pub chat: Chat,
    pub copies: Vec<Copy>,
    /// Redis has lost writes that an archive may have kept, so its log may be more than its script.
    pub has_doubts: bool,
    /// Its stream has been deleted.
    pub was_recreated: bool,
    /// At the last rest, its log was more than its script.
    pub has_left_script: bool,
    pub is_erased: bool,
    pub last_write: Instant,
    /// Since the world last took them.
    pub sightings: Sightings,
    pub wrong: Vec<String>,
    /// What it has written, less what Redis has lost.
    script: Vec<Step>,
    /// The steps that an archive may have or lack, even if a restore has put them back in the script.
    doubtful: HashSet<LogEntry>,
    /// The text that any step has removed, lost or not.
    condemned: BTreeSet<Mark>,
    deed: Deed,
    pause: u32,
    /// Where the script stood after the last loss. A repeat of an earlier step would be news after a seam.
    repeats_from: usize,
    /// For how many ticks to hold back the next heartbeat.
    next_hole: Option<u32>,
    /// Entries to write after that many ticks.
    delayed: Vec<(LogEntry, u32)>,
    requests: Vec<Request>,
    purges: usize,
    marks: Marks,
    client: Client,
    balancer: Balancer,
    rng: Rng,
}

impl Editor {
    pub fn new(number: usize, marks: Marks, client: Client, balancer: Balancer, rng: Rng) -> Self {
        let session = format!("{}{NAME}{number}", OWNERS[number % OWNERS.len()]);
        let history = History::default();
        history.record(0, "");
        Self {
            key: stream_key(STREAM_KEY, &session),
            session,
            history,
            chat: Chat::default(),
            copies: Vec::new(),
            has_doubts: false,
            was_recreated: false,
            has_left_script: false,
            is_erased: false,
            last_write: Instant::now(),
            sightings: Sightings::default(),
            wrong: Vec::new(),
            script: Vec::new(),
            doubtful: HashSet::new(),
            condemned: BTreeSet::new(),
            deed: Deed::default(),
            pause: 0,
            repeats_from: 0,
            next_hole: None,
            delayed: Vec::new(),
            requests: Vec::new(),
            purges: 0,
            marks,
            client,
            balancer,
            rng,
        }
    }

    /// Whether a session, a key or an object is an editor's, or that of a copy.
    pub fn is_named_in(name: &str) -> bool {
        name.contains(NAME)
    }

    /// Its own, and those of its copies.
    pub fn sessions(&self) -> impl Iterator<Item = &String> {
        [&self.session].into_iter().chain(self.copies.iter().map(|copy| &copy.id))
    }

    pub fn script_length(&self) -> usize {
        self.script.len()
    }

    /// What its session must have, however often it has been purged.
    pub fn tags(&self) -> Tags {
        Tags::of(self.script.iter().map(|step| &step.entry))
    }

    /// All the text of its script.
    pub fn written(&self) -> BTreeSet<Mark> {
        self.script.iter().flat_map(|step| marks_in(&step.entry.event)).collect()
    }

    /// The text that its log must have, shown or set aside, whatever an archive has kept.
    pub fn owed(&self) -> BTreeSet<Mark> {
        let marks = self.sure_steps().flat_map(|step| marks_in(&step.entry.event));
        marks.filter(|mark| !self.condemned.contains(mark)).collect()
    }

    fn sure_steps(&self) -> impl Iterator<Item = &Step> {
        self.script.iter().filter(|step| !self.doubtful.contains(&step.entry))
    }

    /// The `pipeline` must be sent whole or not at all, and before the next tick.
    pub async fn tick(&mut self, pipeline: &mut Pipeline) -> Result<()> {
        self.take_answers(false).await?;
        if self.is_erased {
            return Ok(());
        }
        self.send_requests();
        self.delayed.iter_mut().for_each(|(_, ticks)| *ticks = ticks.saturating_sub(1));
        let due = Vec::from_iter(self.delayed.extract_if(.., |(_, ticks)| *ticks == 0));
        due.iter().for_each(|(entry, _)| self.write(entry, pipeline));
        if let Some(batch) = self.deed.batches.pop_front() {
            batch.into_iter().for_each(|step| self.take_step(step, pipeline));
            self.show_to_copies();
        } else if self.pause > 0 {
            self.pause -= 1;
        } else {
            let mark = || self.marks.begin(&Self::owner_of_marks(&self.session));
            self.deed = Deed::any(&self.chat, &self.script, mark, &mut self.rng);
            let is_nap = self.rng.u8(..NAP_ONE_IN) == 0;
            self.pause = self.rng.u32(if is_nap { NAP_TICKS } else { PAUSE_TICKS });
        }
        Ok(())
    }

    /// Its text is erased only when its copies are too.
    fn owner_of_marks(session: &str) -> String {
        format!("{session} or its copies")
    }

    fn take_step(&mut self, step: Step, pipeline: &mut Pipeline) {
        match self.next_hole.take_if(|_| step.entry.event.contains("heartbeat")) {
            Some(ticks) => self.delayed.push((step.entry.clone(), ticks)),
            None => self.write(&step.entry, pipeline),
        }
        match step.effect {
            Effect::Regenerate(_) => self.sightings.add(Sighting::Regenerate, 1),
            Effect::Switch(..) => self.sightings.add(Sighting::Switch, 1),
            _ => self.sightings.add(Sighting::MessageRemoved, step.removes.len()),
        }
        self.chat.apply(&step.effect);
        self.condemned.extend(&step.removes);
        self.script.push(step);
        self.history.record(self.script.len(), &self.chat.text());
    }

    fn write(&mut self, entry: &LogEntry, pipeline: &mut Pipeline) {
        self.last_write = Instant::now();
        pipeline.cmd("XADD").arg(&self.key).arg("*").arg(entry.fields());
    }

    /// Its latest entries are written again, but for removed text, whose bytes that would bring back.
    pub fn repeat(&mut self) {
        let latest = self.script[self.repeats_from..].iter().rev().take(self.rng.usize(1..20));
        let is_kept = |step: &&Step| marks_in(&step.entry.event).is_disjoint(&self.condemned);
        self.delayed.extend(latest.filter(is_kept).map(|step| (step.entry.clone(), 1)));
    }

    pub fn leave_hole(&mut self, ticks: u32) {
        self.next_hole = Some(ticks);
    }

    /// Call it just before its stream is deleted.
    pub fn forget_stream(&mut self, has_archive: bool) {
        self.was_recreated = true;
        self.history.note_replacement();
        self.go_on_from(Vec::new(), has_archive);
    }

    /// Call it once all of its sessions have been erased.
    pub fn note_erased(&mut self) {
        self.marks.erase(&Self::owner_of_marks(&self.session));
        self.copies.iter_mut().for_each(|copy| copy.exists = Some(false));
    }

    /// Redis now has just what this script wrote.
    fn go_on_from(&mut self, script: Vec<Step>, has_archive: bool) {
        let shared =
            self.script.iter().zip(&script).take_while(|(a, b)| a.entry == b.entry).count();
        let lost = std::mem::replace(&mut self.script, script).split_off(shared);
        if has_archive && !lost.is_empty() {
            self.doubtful.extend(lost.into_iter().map(|step| step.entry));
            self.has_doubts = true;
            self.history.allow_doubts();
        }
        self.chat = Chat::default();
        self.script.iter().for_each(|step| self.chat.apply(&step.effect));
        self.show_to_copies();
        self.requests.iter_mut().for_each(Request::note_loss);
        self.delayed.clear();
        (self.deed, self.repeats_from) = (Deed::stop(&mut self.rng), self.script.len());
    }
}
