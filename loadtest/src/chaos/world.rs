//! One deployment with its agents and viewers, and the clock that drives its agents.

use std::{
    collections::{BTreeSet, HashMap},
    mem,
    ops::Range,
    sync::Arc,
    time::{Duration, Instant},
};

use anyhow::{Context, Result};
use fastrand::Rng;
use futures_util::future::join_all;
use reqwest::Method;
use tokio::time::{sleep, timeout};

use super::{
    activity::Activity,
    agent::{Agent, losses::Saved},
    archive::Archive,
    editor::{self, Editor},
    entry::{LogEntry, StreamId},
    filter::{LOOK_ALIKES, OWNERS},
    fleet::{Fleet, INDEX_LEASE, STALL_AFTER},
    history::History,
    journal::{Journal, confirmed_ids},
    marks::Marks,
    options::Options,
    sightings::{Sighting, Sightings},
    store::Store,
    viewer::Viewer,
    watch::Watch,
};
use crate::client::Client;

/// Agents write once a tick. Counting ticks and not time makes a seed give the same logs.
const TICK: Duration = Duration::from_millis(20);
pub const GAP_WAIT_TICKS: u32 = 15;
pub const LEASE_TICKS: u32 = (INDEX_LEASE.as_millis() / TICK.as_millis()) as u32;
/// Besides the viewers of one session, there is a viewer of a list for each so many of them.
const VIEWERS_FOR_A_LIST: usize = 3;
const VIEWERS_FOR_A_MULTIPLEXED: usize = 10;
const SESSIONS_MULTIPLEXED: Range<usize> = 2..7;
/// One for each owner and each look-alike. They follow the busy ones among the agents.
pub const RESTING_AGENTS: usize = OWNERS.len() + LOOK_ALIKES.len();
/// Besides the agents, there is an editor for each so many of them.
const AGENTS_FOR_AN_EDITOR: usize = 4;
const VIEWERS_OF_AN_EDITOR: usize = 3;
/// The odds at each rest.
const EDITOR_RETIRES_ONE_IN: u8 = 3;
const LONG_REST_ONE_IN: u8 = 4;
const PATIENCE: Duration = Duration::from_secs(20);

pub struct World<'a> {
    pub rng: Rng,
    pub agents: Vec<Agent>,
    pub editors: Vec<Editor>,
    pub viewers: Vec<Viewer>,
    pub fleet: Fleet<'a>,
    pub store: Store,
    pub archive: Option<Archive<'a>>,
    pub activity: Activity,
    pub client: Client,
    pub marks: Marks,
    /// The one that the next restore goes back to.
    pub backup: Option<Backup>,
    /// Since the tally last took them.
    pub sightings: Sightings,
    /// What the faults of this round have found.
    pub wrong: Vec<String>,
    /// When everything was last found right.
    pub settled: Instant,
    /// How many sessions have begun. It numbers their names.
    pub sessions_begun: usize,
    /// For each agent, how many entries it makes before it retires.
    lifetimes: Vec<usize>,
    /// Sessions that retired after the last round, whose keys are still in Redis.
    pub retired: Vec<Agent>,
    /// Apart from `rng`, so that `--session-events` changes no fault before the first retirement.
    lifetime_rng: Rng,
    pub options: &'a Options,
}

/// A copy of Redis, and of what the agents knew when it was made.
pub struct Backup {
    /// The sessions that have been erased since it was made.
    pub erased: BTreeSet<String>,
    pub dump: Vec<u8>,
    pub agents: HashMap<String, Saved>,
    pub editors: editor::Saved,
}

impl<'a> World<'a> {
    pub async fn start(
        options: &'a Options,
        seed: u64,
        archive: Option<Archive<'a>>,
    ) -> Result<Self> {
        let store = Store::start().await?;
        let gap_wait = TICK * GAP_WAIT_TICKS;
        let redis_url = store.url_for_gateways();
        let address = archive.as_ref().map(|archive| archive.for_gateways.clone());
        let mut world = Self {
            rng: Rng::with_seed(seed),
            agents: Vec::new(),
            editors: Vec::new(),
            viewers: Vec::new(),
            fleet: Fleet::start(&options.binary, redis_url, address, gap_wait, options.nginx)
                .await?,
            store,
            archive,
            activity: Activity::default(),
            marks: Marks::default(),
            backup: None,
            sightings: Sightings::default(),
            wrong: Vec::new(),
            settled: Instant::now(),
            sessions_begun: 0,
            lifetimes: Vec::new(),
            retired: Vec::new(),
            lifetime_rng: Rng::with_seed(!seed),
            client: Client::new(None)?,
            options,
        };
        (world.agents, world.lifetimes) =
            (0..options.sessions + RESTING_AGENTS).map(|index| world.new_agent(index)).unzip();
        let editors = options.sessions.div_ceil(AGENTS_FOR_AN_EDITOR);
        world.editors = (0..editors).map(|_| world.new_editor()).collect();
        world.seat_viewers();
        Ok(world)
    }

    /// Replaces each session that has had its time, and returns the watches that it had. Logs then
    /// stay short, and so does all that reads one whole: judging, cold loads and Redis's restarts.
    ///
    /// Call it only once the views have been judged. A session with an open hole stays, so that
    /// its repair is judged too.
    pub async fn renew_sessions(&mut self) -> Result<Vec<Arc<Watch>>> {
        // A round late, since a gateway may save a checkpoint after the last viewer has left.
        for Agent { session, .. } in mem::take(&mut self.retired) {
            self.activity.forget(&session);
            match &mut self.archive {
                Some(archive) => {
                    archive.erased.push(session.clone());
                    self.erase(&session).await?;
                }
                None => self.store.delete(&session).await?,
            }
        }
        let mut leavers = self.renew_editors().await?;
        for index in 0..self.agents.len() {
            let agent = &self.agents[index];
            // Its views can be judged only at rest, so such sessions must not come to be the rule.
            let leaves_early = agent.has_left_script && self.lifetime_rng.bool();
            if (agent.made < self.lifetimes[index] && !leaves_early) || !agent.has_written_all() {
                continue;
            }
            let (successor, lifetime) = self.new_agent(index);
            let session = self.agents[index].session.clone();
            leavers.extend(self.move_viewers(&session, (&successor.session, &successor.history)));
            self.retired.push(mem::replace(&mut self.agents[index], successor));
            self.lifetimes[index] = lifetime;
        }
        Ok(leavers)
    }

    async fn renew_editors(&mut self) -> Result<Vec<Arc<Watch>>> {
        let leaving = Vec::from_iter((0..self.editors.len()).filter(|index| {
            let (editor, lot) = (&self.editors[*index], self.rng.u8(..EDITOR_RETIRES_ONE_IN));
            editor.is_erased || editor.has_left_script || (lot == 0 && editor.script_length() > 0)
        }));
        self.erase_editors(&leaving).await?;
        let mut leavers = Vec::new();
        for index in leaving {
            let successor = self.new_editor();
            let (session, history) = (successor.session.clone(), successor.history.clone());
            let mut editor = mem::replace(&mut self.editors[index], successor);
            editor.sessions().for_each(|session| self.activity.forget(session));
            self.sightings.take(&mut editor.sightings);
            leavers.extend(self.move_viewers(&editor.session, (&session, &history)));
        }
        Ok(leavers)
    }

    /// Gives the watches that they had.
    fn move_viewers(&mut self, from: &str, to: (&str, &History)) -> Vec<Arc<Watch>> {
        let Self { viewers, marks, rng, .. } = self;
        let mut watch = || Watch::of_session(to, marks, rng);
        viewers.iter().flat_map(|viewer| viewer.replace(from, &mut watch)).collect()
    }

    /// Erases their sessions and copies, and with that ends their work.
    pub async fn erase_editors(&mut self, indexes: &[usize]) -> Result<()> {
        let mut erased = Vec::new();
        // The second time, for the copies that were under way.
        for _ in 0..2 {
            let editors = indexes.iter().map(|index| &self.editors[*index]);
            let sessions = editors.flat_map(Editor::sessions).filter(|it| !erased.contains(*it));
            let sessions = Vec::from_iter(sessions.cloned());
            self.erase_all(&sessions).await?;
            erased.extend(sessions);
            for index in indexes {
                self.editors[*index].is_erased = true;
                self.editors[*index].take_answers(true).await?;
            }
        }
        indexes.iter().for_each(|index| self.editors[*index].note_erased());
        Ok(())
    }

    pub async fn erase(&mut self, session: &str) -> Result<()> {
        self.erase_all(&[session.into()]).await
    }

    /// Asks each gateway in turn until one has done it, since an earlier fault may be in the way.
    pub async fn erase_all(&mut self, sessions: &[String]) -> Result<()> {
        let (gateways, client) = (self.fleet.urls(), &self.client);
        let erase = async |session| {
            for url in gateways.iter().map(|it| format!("{it}/v1/sessions/{session}")).cycle() {
                if client.succeeds(Method::DELETE, &url).await {
                    break;
                }
                sleep(Duration::from_millis(50)).await;
            }
        };
        timeout(PATIENCE, join_all(sessions.iter().map(erase)))
            .await
            .with_context(|| format!("no gateway would erase all of {sessions:?}"))?;
        self.note_erased(sessions);
        Ok(())
    }

    /// A gateway has just answered 204.
    pub fn note_erased(&mut self, sessions: &[String]) {
        sessions.iter().for_each(|session| self.marks.erase(session));
        self.sightings.add(Sighting::Erasure, sessions.len());
        if let Some(backup) = &mut self.backup {
            backup.erased.extend(sessions.iter().cloned());
        }
    }

    fn new_editor(&mut self) -> Editor {
        self.sessions_begun += 1;
        let (marks, client) = (self.marks.clone(), self.client.clone());
        Editor::new(self.sessions_begun, marks, client, self.fleet.balancer(), self.rng.fork())
    }

    /// An agent and its lifetime. Lifetimes differ, so that logs of all ages meet each fault.
    fn new_agent(&mut self, index: usize) -> (Agent, usize) {
        let number = self.sessions_begun;
        let resting = index.checked_sub(self.options.sessions);
        let owner = resting.and_then(|nth| OWNERS.iter().chain(&LOOK_ALIKES).nth(nth));
        let session = format!("{}chaos-{number}", owner.unwrap_or(&OWNERS[number % OWNERS.len()]));
        self.sessions_begun += 1;
        let longest = self.options.session_events;
        let mark = self.marks.begin(&session);
        let mut agent = Agent::new(session, index, mark, self.rng.fork());
        agent.journal = self.archive.as_ref().map(|_| Journal::default());
        let agent = if resting.is_some() { agent.resting() } else { agent };
        (agent, self.lifetime_rng.usize(longest / 10..=longest))
    }

    /// They open before any log exists.
    fn seat_viewers(&mut self) {
        let Self { rng, agents, editors, marks, options: Options { viewers, .. }, .. } = self;
        let mut seats = Vec::new();
        let agents = Vec::from_iter(agents.iter().map(|it| (&*it.session, &it.history)));
        let editors =
            editors.iter().flat_map(|it| [(&*it.session, &it.history); VIEWERS_OF_AN_EDITOR]);
        let (busy, resting) = agents.split_at(agents.len() - RESTING_AGENTS);
        // Only the keeper reads the others.
        let resting = resting.iter().step_by(2);
        for session in busy.iter().cycle().take(*viewers).chain(resting).copied().chain(editors) {
            seats.push(vec![Watch::of_session(session, marks, rng)]);
        }
        for _ in 0..viewers.div_ceil(VIEWERS_FOR_A_LIST) {
            seats.push(vec![Watch::of_list(marks, rng)]);
        }
        for _ in 0..viewers.div_ceil(VIEWERS_FOR_A_MULTIPLEXED) {
            let mut watches = vec![Watch::of_list(marks, rng)];
            // A session may be drawn twice, as by a page that shows it in two ways.
            for _ in 0..rng.usize(SESSIONS_MULTIPLEXED) {
                watches.push(Watch::of_session(agents[rng.usize(..agents.len())], marks, rng));
            }
            rng.shuffle(&mut watches);
            seats.push(watches);
        }
        let spawn = |watches| {
            Viewer::spawn(watches, self.client.clone(), self.fleet.balancer(), rng.fork())
        };
        self.viewers = seats.into_iter().map(spawn).collect();
    }

    /// Every watch, with the viewer that has it.
    pub fn watches(&self) -> impl Iterator<Item = (&Viewer, Arc<Watch>)> {
        let viewers = self.viewers.iter();
        viewers.flat_map(|viewer| viewer.watches().into_iter().map(move |watch| (viewer, watch)))
    }

    /// A session's stream, after its archive if there is one.
    pub async fn whole_log(&self, agent: &Agent) -> Result<Vec<(StreamId, LogEntry)>> {
        match &self.archive {
            Some(archive) => archive.export(&self.store, &agent.session).await,
            None => agent.read_log(&mut self.store.connection()).await,
        }
    }

    /// Lets the agents write for some number of ticks in this range.
    pub async fn stream(&mut self, ticks: Range<u32>) -> Result<()> {
        for _ in 0..self.rng.u32(ticks) {
            self.write(Agent::tick).await?;
            self.tick_editors().await?;
            sleep(TICK).await;
        }
        Ok(())
    }

    async fn tick_editors(&mut self) -> Result<()> {
        let mut pipeline = redis::pipe();
        for editor in &mut self.editors {
            editor.tick(pipeline.atomic()).await?;
        }
        if !pipeline.is_empty() {
            pipeline.exec_async(&mut self.store.connection()).await?;
        }
        Ok(())
    }

    pub fn save_editors(&self) -> editor::Saved {
        editor::Saved::of(&self.editors)
    }

    /// Call it just before Redis goes back to when they were saved.
    pub fn take_editors_back(&mut self, saved: editor::Saved) {
        saved.go_back(&mut self.editors, &self.marks, self.archive.is_some());
    }

    /// After Redis has lost writes, each agent continues from what survived.
    pub async fn recover(&mut self) -> Result<()> {
        // Half of the time the gateways never see the shorter log, only the rewritten one.
        let unnoticed = self.rng.bool();
        if !unnoticed {
            self.store.reconnect_gateways();
            sleep(TICK * self.rng.u32(..10)).await;
        }
        for agent in self.agents.iter_mut().chain(&mut self.retired) {
            agent.recover(&mut self.store.connection()).await?;
        }
        if unnoticed {
            self.store.reconnect_gateways();
        }
        self.store.replace_replica().await
    }

    /// Brings back the gateways and lands the delayed writes, so that every view can settle.
    pub async fn rest(&mut self) -> Result<()> {
        self.fleet.restore().await?;
        while self.agents.iter().any(Agent::has_delayed_writes) {
            self.stream(1..2).await?;
        }
        self.write(Agent::end_round).await?;
        if let Some(outage) = self.archive.as_mut().and_then(|archive| archive.outage.as_mut()) {
            outage.wait_until_over().await;
        }
        for editor in &mut self.editors {
            editor.take_answers(true).await?;
            self.wrong.append(&mut editor.wrong);
        }
        // Every run that is under way must then be listed as stalled.
        if self.rng.u8(..LONG_REST_ONE_IN) == 0 {
            sleep(STALL_AFTER).await;
        }
        self.write(Agent::label_at_rest).await
    }

    async fn write(&mut self, step: fn(&mut Agent, &mut redis::Pipeline)) -> Result<()> {
        if let Some(archive) = &mut self.archive {
            let agents = self.agents.iter_mut().chain(&mut self.retired).collect();
            archive.look_for_trims(&self.store, agents).await?;
        }
        let mut pipeline = redis::pipe();
        self.agents.iter_mut().for_each(|agent| step(agent, &mut pipeline));
        if !pipeline.is_empty() {
            let replies: Vec<_> = pipeline.query_async(&mut self.store.connection()).await?;
            let mut ids = confirmed_ids(&replies);
            let mut journals = self.agents.iter_mut().filter_map(|agent| agent.journal.as_mut());
            journals.try_for_each(|journal| journal.confirm(&mut ids))?;
        }
        Ok(())
    }
}
