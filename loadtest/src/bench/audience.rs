//! Viewers that check each token they receive, and time it.

use std::{
    borrow::Cow,
    sync::{Arc, OnceLock},
    time::Duration,
};

use anyhow::{Context, Result, ensure};
use futures_util::{StreamExt, TryStreamExt, stream};
use hdrhistogram::Histogram;
use parking_lot::Mutex;
use serde::Deserialize;
use tokio::{
    task::JoinSet,
    time::{Instant, timeout},
};

use super::service::{Peer, Service};
use crate::{
    client::{Frame, Stream, View},
    transcript::{ASSISTANT, OPENING_EVENTS, Transcript},
};

/// Few enough to fit in any server's listen backlog.
const CONNECTING_AT_ONCE: usize = 100;
const JOIN_PATIENCE: Duration = Duration::from_secs(30);

/// Tokens come `burst` at a time, once a `period`.
#[derive(Clone, Copy)]
pub struct Pace {
    pub name: &'static str,
    pub burst: usize,
    pub period: Duration,
}

impl Pace {
    pub const BURSTY: Self = Self { name: "bursty", burst: 4, period: Duration::from_millis(25) };
    pub const EVEN: Self = Self { name: "even", burst: 1, period: Duration::from_millis(20) };

    /// How long after the first token this one is due.
    pub fn time_of(self, token: usize) -> Duration {
        self.period * (token / self.burst) as u32
    }

    pub fn tokens_in(self, time: Duration) -> usize {
        time.div_duration_f64(self.period).round() as usize * self.burst
    }
}

/// One session's single reply, and when each of its tokens is due.
pub struct Script {
    pub session: String,
    pub pace: Pace,
    /// When the first token is due. It is set once every viewer has joined.
    pub start: OnceLock<Instant>,
    transcript: Transcript,
}

impl Script {
    pub fn new(session: String, seed: u64, pace: Pace, tokens: usize) -> Arc<Self> {
        let mut transcript = Transcript::new(seed, tokens);
        transcript.extend(OPENING_EVENTS + tokens);
        Arc::new(Self { session, pace, start: OnceLock::new(), transcript })
    }

    pub fn opening(&self) -> &[String] {
        &self.transcript.events()[..OPENING_EVENTS]
    }

    pub fn tokens(&self) -> &[String] {
        &self.transcript.events()[OPENING_EVENTS..]
    }

    pub fn due(&self, token: usize) -> Instant {
        let start = *self.start.get_or_init(Instant::now);
        start + self.pace.time_of(token)
    }

    /// The reply up to and including `token`.
    fn reply_through(&self, token: usize) -> &str {
        let from = self.transcript.text_at(OPENING_EVENTS).len() + ASSISTANT.len();
        &self.transcript.text_at(OPENING_EVENTS + token + 1)[from..]
    }
}

/// What all the viewers have received since it was last taken.
pub struct Tally {
    pub frames: u64,
    /// One value, in microseconds, for each token and viewer.
    pub latency: Histogram<u64>,
}

impl Tally {
    fn new() -> Result<Self> {
        Ok(Self { frames: 0, latency: Histogram::new_with_max(3_600_000_000, 3)? })
    }
}

pub struct Audience {
    viewers: JoinSet<Result<Stream>>,
    tally: Arc<Mutex<Tally>>,
}

impl Audience {
    pub fn new() -> Result<Self> {
        Ok(Self { viewers: JoinSet::new(), tally: Arc::new(Mutex::new(Tally::new()?)) })
    }

    /// Adds a viewer for each item, and returns when all have had their first frame.
    pub async fn join(
        &mut self,
        service: &Service,
        query: &str,
        scripts: impl Iterator<Item = &Arc<Script>>,
    ) -> Result<()> {
        let open = async |script: &Arc<Script>| {
            let url = service.stream_url(&script.session, query);
            let mut stream = service.client.open(&url, None).await?;
            let mut reply = Reply::new(service.peer);
            reply.take(stream.next().await?)?;
            anyhow::Ok((stream, reply, script.clone()))
        };
        let mut opened = stream::iter(scripts).map(open).buffer_unordered(CONNECTING_AT_ONCE);
        while let Some((stream, reply, script)) = timeout(JOIN_PATIENCE, opened.try_next())
            .await
            .context("a viewer got no first frame")?
            .context("a viewer could not join")?
        {
            self.viewers.spawn(watch(stream, reply, script, self.tally.clone()));
        }
        Ok(())
    }

    pub fn take_tally(&self) -> Result<Tally> {
        let fresh = Tally::new()?;
        Ok(std::mem::replace(&mut self.tally.lock(), fresh))
    }

    /// Whether every viewer has the whole reply within `patience`. Wrong text is an error.
    pub async fn finish(&mut self, patience: Duration) -> Result<bool> {
        // Closing a stream is work for the server, which would delay the other viewers.
        let mut streams = Vec::new();
        let all = async {
            while let Some(stream) = self.viewers.join_next().await {
                streams.push(stream??);
            }
            Ok(true)
        };
        timeout(patience, all).await.unwrap_or(Ok(false))
    }
}

async fn watch(
    mut stream: Stream,
    mut reply: Reply,
    script: Arc<Script>,
    tally: Arc<Mutex<Tally>>,
) -> Result<Stream> {
    let (mut received, tokens) = (0, script.tokens().len());
    let whole = script.reply_through(tokens - 1);
    while received < tokens {
        let frame = stream.next().await?;
        let now = Instant::now();
        let text = reply.take(frame)?;
        ensure!(whole.starts_with(text), "a viewer got wrong text after token {received}");
        let mut tally = tally.lock();
        tally.frames += 1;
        while received < tokens && script.reply_through(received).len() <= text.len() {
            tally.latency.saturating_record((now - script.due(received)).as_micros() as u64);
            received += 1;
        }
    }
    Ok(stream)
}

/// The reply as a client builds it: from Foldgate's operations, or from the events of a relay.
enum Reply {
    Folded(View),
    Relayed(String),
}

impl Reply {
    fn new(peer: Peer) -> Self {
        if peer.folds() { Self::Folded(View::default()) } else { Self::Relayed(String::new()) }
    }

    fn take(&mut self, frame: Frame) -> Result<&str> {
        match self {
            Self::Folded(view) => {
                view.apply(frame)?;
                Ok(view.only_reply())
            }
            Self::Relayed(text) => {
                let json = frame.data.unwrap_or_default();
                text.push_str(&serde_json::from_str::<Event<'_>>(&json)?.data.chunk.text);
                Ok(text)
            }
        }
    }
}

#[derive(Deserialize)]
struct Event<'a> {
    #[serde(default, borrow)]
    data: EventData<'a>,
}

#[derive(Default, Deserialize)]
struct EventData<'a> {
    #[serde(default, borrow)]
    chunk: Chunk<'a>,
}

#[derive(Default, Deserialize)]
struct Chunk<'a> {
    #[serde(borrow)]
    text: Cow<'a, str>,
}
