//! Live sessions that keep asking for approvals, and how long each takes to show in a list.

use std::{collections::VecDeque, pin::pin, time::Duration};

use anyhow::{Result, ensure};
use serde_json::json;
use tokio::time::{Instant, interval};

use crate::{
    bench::publisher::Publisher,
    client::{Client, View},
    servers::{Redis, STREAM_KEY, stream_key},
};

pub const SESSIONS: usize = 20;
const PREFIX: &str = "live:";
/// Out of step with the indexer's beat, so that approvals fall all over it.
const PERIOD: Duration = Duration::from_millis(70);
const PATIENCE: Duration = Duration::from_secs(120);

pub struct Approvals(Vec<Session>);

struct Session {
    id: String,
    publisher: Publisher,
    shown: u64,
    /// When each approval that does not show yet was appended.
    unshown: VecDeque<Instant>,
}

impl Approvals {
    /// Starts a run in each session.
    pub async fn begin(redis: &Redis) -> Result<Self> {
        let mut sessions = Vec::new();
        for number in 0..SESSIONS {
            let id = format!("{PREFIX}{number}");
            let mut publisher =
                Publisher::stream(redis.connection.clone(), stream_key(STREAM_KEY, &id));
            publisher.send(&[json!({ "type": "start" }).to_string()]).await?;
            sessions.push(Session { id, publisher, shown: 0, unshown: VecDeque::new() });
        }
        Ok(Self(sessions))
    }

    /// Asks in one session after another until `work` is done. Gives what that gave, and the delay
    /// of every approval, shortest first. There is at least one.
    pub async fn during<T>(
        mut self,
        gateway: &str,
        work: impl Future<Output = Result<T>>,
    ) -> Result<(T, Vec<Duration>)> {
        let url = format!("{gateway}/v1/summaries/stream?prefix={PREFIX}&state=waiting&window=all");
        let (mut stream, mut view) = (Client::new(None)?.open(&url, None).await?, View::default());
        let (mut work, mut outcome) = (pin!(work), None);
        let (mut ticks, mut asked, mut delays) = (interval(PERIOD), 0, Vec::new());
        loop {
            tokio::select! {
                done = &mut work, if outcome.is_none() && asked > 0 => outcome = Some(done?),
                frame = stream.next() => {
                    view.apply(frame?)?;
                    self.0.iter_mut().for_each(|session| delays.extend(session.see(&view)));
                }
                _ = ticks.tick() => {
                    let mut waits = self.0.iter().filter_map(|session| session.unshown.front());
                    ensure!(waits.all(|since| since.elapsed() < PATIENCE), "an approval never showed");
                    if outcome.is_none() {
                        self.0[asked % SESSIONS].ask(asked).await?;
                        asked += 1;
                    }
                }
            }
            if let Some(outcome) = outcome.take_if(|_| delays.len() == asked) {
                delays.sort();
                return Ok((outcome, delays));
            }
        }
    }
}

impl Session {
    async fn ask(&mut self, number: usize) -> Result<()> {
        let event = json!({ "type": "approval/asked", "data": { "id": format!("q{number}") } });
        self.unshown.push_back(Instant::now());
        self.publisher.send(&[event.to_string()]).await
    }

    /// The delays of the approvals that show for the first time. None is ever answered, so the
    /// count of those pending says which.
    fn see(&mut self, view: &View) -> Vec<Duration> {
        let row = view.nodes().into_iter().find(|node| node["id"] == self.id);
        let pending = row.and_then(|node| node["data"]["pendingApprovals"].as_u64()).unwrap_or(0);
        let new = (self.shown..pending).map_while(|_| self.unshown.pop_front());
        let delays = new.map(|since| since.elapsed()).collect();
        self.shown = self.shown.max(pending);
        delays
    }
}
