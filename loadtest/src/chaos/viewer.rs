//! A client that follows one session through every fault, on whichever gateway it is sent to.

use std::{sync::Arc, time::Duration};

use anyhow::Result;
use fastrand::Rng;
use foldgate_projection::{Part, Parts, Selection, Targets};
use parking_lot::Mutex;
use tokio::{sync::mpsc, time::sleep};

use super::{
    agent::Agent,
    fleet::Balancer,
    history::{History, judge_mid_stream},
};
use crate::client::{Client, Frame, View};

/// Judging costs a step for each node, and a wrong view stays wrong, so a sample is enough.
const JUDGE_ONE_PATCH_IN: u8 = 16;

pub enum Order {
    /// Drop the connection, and come back with the cursor after this long.
    Leave(Duration),
    /// Keep the connection, and read nothing for this long.
    Stall(Duration),
}

#[derive(Default)]
pub struct State {
    pub view: View,
    /// The least number of chat nodes that it is owed, or `None` for all.
    pub window: Option<usize>,
    /// Why it has no stream just now.
    pub absence: Option<String>,
    /// The first thing that was found wrong mid-stream.
    pub wrong: Option<String>,
    pub frames_judged: u64,
    pub resumes: u64,
}

pub struct Viewer {
    pub session: String,
    pub selection: Selection,
    pub state: Arc<Mutex<State>>,
    orders: mpsc::UnboundedSender<Order>,
}

impl Viewer {
    /// It stops when it is dropped.
    pub fn spawn(agent: &Agent, client: Client, balancer: Balancer, mut rng: Rng) -> Self {
        let usual = Selection::default();
        let selection = match rng.u8(..6) {
            0 => Selection::new(Targets::ALL, Parts::NONE),
            1 => Selection::new(usual.targets, [Part::ToolResults].into_iter().collect()),
            _ => usual,
        };
        let window = [None, None, Some(50), Some(5)][rng.usize(..4)];
        let cadence = [0, 33, 33, 200][rng.usize(..4)];
        let absence = Some("it has not connected yet".into());
        let state = Arc::new(Mutex::new(State { window, absence, ..State::default() }));
        let (session, Selection { targets, hide, .. }) = (agent.session.clone(), selection);
        let (orders, inbox) = mpsc::unbounded_channel();
        let follower = Follower {
            path: format!(
                "/v1/sessions/{session}/stream?targets={targets}&hide={hide}&cadence={cadence}"
            ),
            history: (hide == Parts::NONE).then(|| agent.history.clone()),
            state: state.clone(),
            client,
            balancer,
            inbox,
            rng,
        };
        tokio::spawn(follower.run());
        Self { session, selection, state, orders }
    }

    pub fn send(&self, order: Order) {
        // The follower outlives this sender.
        let _ = self.orders.send(order);
    }
}

struct Follower {
    path: String,
    /// `None` if it hides part of the text.
    history: Option<History>,
    state: Arc<Mutex<State>>,
    client: Client,
    balancer: Balancer,
    inbox: mpsc::UnboundedReceiver<Order>,
    rng: Rng,
}

impl Follower {
    async fn run(mut self) {
        while !self.inbox.is_closed() {
            let (absence, pause) = match self.follow().await {
                Ok(pause) => ("it was told to leave".into(), pause),
                Err(error) => (format!("{error:#}"), Duration::from_millis(self.rng.u64(20..200))),
            };
            self.state.lock().absence = Some(absence);
            sleep(pause).await;
        }
    }

    /// Reads one stream. If it is told to leave, returns for how long.
    async fn follow(&mut self) -> Result<Duration> {
        let gateway = self.balancer.pick(&mut self.rng).unwrap_or_default();
        let (cursor, window) = {
            let state = self.state.lock();
            // Now and then it pages back as it reconnects.
            let earlier = if self.rng.u8(..4) == 0 { state.view.nodes().len() } else { 0 };
            let window = state.window.map_or("all".into(), |window| (window + earlier).to_string());
            (state.view.cursor.clone(), window)
        };
        let url = format!("{gateway}{}&window={window}", self.path);
        let mut stream = self.client.open(&url, cursor.as_deref()).await?;
        loop {
            tokio::select! {
                frame = stream.next() => self.receive(frame?),
                order = self.inbox.recv() => match order {
                    Some(Order::Stall(time)) => sleep(time).await,
                    Some(Order::Leave(time)) => return Ok(time),
                    None => return Ok(Duration::ZERO),
                },
            }
        }
    }

    fn receive(&mut self, frame: Frame) {
        let state = &mut *self.state.lock();
        let is_first = state.absence.take().is_some();
        let is_snapshot = frame.event.as_deref() == Some("snapshot");
        state.resumes += u64::from(is_first && !is_snapshot);
        let mut verdict = state.view.apply(frame);
        if let (Ok(()), Some(history)) = (&verdict, &self.history)
            && (is_first || is_snapshot || self.rng.u8(..JUDGE_ONE_PATCH_IN) == 0)
            && let Some(judged) = judge_mid_stream(&state.view, history)
        {
            state.frames_judged += 1;
            verdict = judged;
        }
        if let Err(error) = verdict {
            let frame = match (is_snapshot, is_first) {
                (true, _) => "a snapshot",
                (false, true) => "the patch that resumed it",
                (false, false) => "a patch",
            };
            state.wrong.get_or_insert(format!("after {frame}, {error:#}"));
        }
    }
}
