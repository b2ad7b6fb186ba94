//! Reads the ends of many streams with one write to each server, on connections of its own.
//!
//! The redis crate copies each field of a reply into a tree of values, which costs more than folding
//! it. So this one path goes below it. It follows no redirection: a read that a server turns away is
//! made again through the crate, and the batcher asks where the slots are now.

use std::{
    io,
    sync::{Arc, Weak},
    time::{Duration, Instant},
};

use async_trait::async_trait;
use futures_util::FutureExt;
use redis::ConnectionInfo;
use tokio::time::timeout_at;
use tokio_util::task::AbortOnDropHandle;

use super::{
    connections::Connections,
    link::Link,
    reply::{self, RangeReply},
    slots::SlotMap,
    socket::Socket,
};
use crate::log::{Access, BatchedPage, Batcher, FromFields, Page, Tail};

/// Nothing pings these connections, and a firewall may have forgotten one that has been idle.
const LONGEST_IDLE: Duration = Duration::from_secs(30);
const RETRY_AFTER: Duration = Duration::from_secs(5);
/// The least time between two questions about a cluster's slots.
const SURVEY_EVERY: Duration = Duration::from_secs(1);
/// One node of a cluster may keep the sessions of the others waiting for this long, once.
const NODE_PATIENCE: Duration = Duration::from_millis(100);
/// The other replies of a batch wait behind each, so a larger one is not read to its end.
const LARGEST_REPLY: usize = 1 << 20;

pub(super) struct RedisBatcher {
    link: Arc<Link>,
    largest_reply: usize,
    /// The shared connections that it was set up beside. It starts over when they go.
    beside: Weak<Connections>,
    slots: SlotMap,
    /// One for each of the map's servers, in its order.
    lines: Vec<Line>,
    survey: Option<AbortOnDropHandle<Option<SlotMap>>>,
    surveyed_at: Option<Instant>,
}

/// The connection to one server, and its part of the batch in hand.
struct Line {
    server: ConnectionInfo,
    state: SocketState,
    /// When it was last used, or began to open.
    since: Instant,
    commands: Vec<u8>,
    /// The places of its reads in the batch.
    places: Vec<usize>,
}

enum SocketState {
    New,
    Failed,
    Opening(AbortOnDropHandle<io::Result<Socket>>),
    Open(Socket),
}

#[async_trait]
impl Batcher for RedisBatcher {
    async fn read(&mut self, tails: &[Tail]) -> Vec<BatchedPage> {
        self.read_as(tails).await
    }
}

impl RedisBatcher {
    pub fn new(link: Arc<Link>) -> Self {
        Self::with_limit(link, LARGEST_REPLY)
    }

    pub fn with_limit(link: Arc<Link>, largest_reply: usize) -> Self {
        let (beside, slots, lines, survey, surveyed_at) = Default::default();
        Self { link, largest_reply, beside, slots, lines, survey, surveyed_at }
    }

    /// [`Batcher::read`], into either form of entry.
    pub async fn read_as<E: FromFields>(&mut self, tails: &[Tail]) -> Vec<BatchedPage<E>> {
        let mut pages = Vec::from_iter(tails.iter().map(|_| Err(Access::Poll)));
        if let Some(connections) = self.link.current() {
            self.follow(&connections);
            let exchange = self.exchange(&connections, tails, &mut pages);
            connections.lost.run_until_cancelled(exchange).await;
            if connections.is_cluster() && pages.iter().any(Result::is_err) {
                self.begin_survey(connections);
            }
        }
        pages
    }

    /// Takes up new connections, or what a survey has found. No read waits for one.
    fn follow(&mut self, connections: &Arc<Connections>) {
        if self.beside.as_ptr() != Arc::as_ptr(connections) {
            *self = Self::with_limit(self.link.clone(), self.largest_reply);
            self.beside = Arc::downgrade(connections);
            if !connections.is_cluster() {
                self.set_slots(SlotMap::of_one(connections.server.clone()));
            }
        }
        let survey = self.survey.take_if(|survey| survey.is_finished());
        if let Some(Some(slots)) = survey.and_then(outcome) {
            self.set_slots(slots);
        }
    }

    fn set_slots(&mut self, slots: SlotMap) {
        let mut old = std::mem::take(&mut self.lines);
        let line = |server: &ConnectionInfo| {
            let known = old.iter().position(|line| line.server.addr() == server.addr());
            known.map_or_else(|| Line::new(server.clone()), |at| old.swap_remove(at))
        };
        self.lines = slots.servers.iter().map(line).collect();
        self.slots = slots;
    }

    fn begin_survey(&mut self, connections: Arc<Connections>) {
        if self.survey.is_none() && self.surveyed_at.is_none_or(|at| at.elapsed() > SURVEY_EVERY) {
            let survey = tokio::spawn(async move { SlotMap::of_cluster(&connections).await.ok() });
            self.survey = Some(AbortOnDropHandle::new(survey));
            self.surveyed_at = Some(Instant::now());
        }
    }

    /// All servers are asked before any is heard. A socket is out of its line meanwhile, so one that
    /// is left with replies unread is closed, however that comes about.
    async fn exchange<E: FromFields>(
        &mut self,
        connections: &Connections,
        tails: &[Tail],
        pages: &mut [BatchedPage<E>],
    ) {
        let settings = &self.link.settings;
        for line in &mut self.lines {
            line.commands.clear();
            line.places.clear();
        }
        for (place, tail) in tails.iter().enumerate() {
            let key = settings.stream_key.parts(&tail.session);
            if let Some(server) = self.slots.server_of(&key) {
                self.lines[server].add(place, &key, tail);
            }
        }
        let patience =
            if connections.is_cluster() { NODE_PATIENCE } else { settings.redis_timeout };
        let (now, mut asked) = (Instant::now(), Vec::new());
        let deadline = (now + patience).into();
        for line in self.lines.iter_mut().filter(|line| !line.places.is_empty()) {
            if let Some(mut socket) = line.take_socket(now)
                && let Ok(Ok(())) = timeout_at(deadline, socket.send(&line.commands)).await
            {
                asked.push((line, socket));
            }
        }
        for (line, mut socket) in asked {
            let replies =
                line.receive(&mut socket, tails, pages, &settings.event_field, self.largest_reply);
            match timeout_at(deadline, replies).await {
                Ok(Ok(())) => line.state = SocketState::Open(socket),
                Ok(Err(error)) if error.kind() == io::ErrorKind::FileTooLarge => line.open(),
                _ => line.since = Instant::now(),
            }
        }
    }
}

impl Line {
    fn new(server: ConnectionInfo) -> Self {
        let (commands, places) = Default::default();
        Self { server, state: SocketState::New, since: Instant::now(), commands, places }
    }

    fn open(&mut self) {
        let server = self.server.clone();
        let opening = tokio::spawn(async move { Socket::open(&server).await });
        self.state = SocketState::Opening(AbortOnDropHandle::new(opening));
        self.since = Instant::now();
    }

    /// The socket, if it is ready. No read waits while it is opened.
    fn take_socket(&mut self, now: Instant) -> Option<Socket> {
        let patience = match self.state {
            SocketState::New => Duration::ZERO,
            SocketState::Failed => RETRY_AFTER,
            _ => LONGEST_IDLE,
        };
        if now - self.since >= patience {
            self.open();
        }
        let socket = match std::mem::replace(&mut self.state, SocketState::Failed) {
            SocketState::Open(socket) => socket,
            SocketState::Opening(opening) if opening.is_finished() => outcome(opening)?
                .inspect_err(|error| tracing::debug!(%error, "cannot read in batches"))
                .ok()?,
            state => {
                self.state = state;
                return None;
            }
        };
        self.since = now;
        Some(socket)
    }

    fn add(&mut self, place: usize, key: &[&str], Tail { from, count, .. }: &Tail) {
        let [mut millis, mut counter, mut limit] = [itoa::Buffer::new(); 3];
        let from = [millis.format(from.millis), "-", counter.format(from.counter)];
        self.commands.extend(b"*6\r\n$6\r\nXRANGE\r\n");
        write_argument(&mut self.commands, key);
        write_argument(&mut self.commands, &from);
        self.commands.extend(b"$1\r\n+\r\n$5\r\nCOUNT\r\n");
        write_argument(&mut self.commands, &[limit.format(*count)]);
        self.places.push(place);
    }

    async fn receive<E: FromFields>(
        &mut self,
        socket: &mut Socket,
        tails: &[Tail],
        pages: &mut [BatchedPage<E>],
        event_field: &str,
        largest: usize,
    ) -> io::Result<()> {
        let mut buffer = socket.take_unread();
        for &place in &self.places {
            pages[place] = loop {
                match reply::take_range(&mut buffer, event_field)? {
                    RangeReply::Entries(entries) => {
                        break Ok(Page::of(entries, tails[place].count));
                    }
                    RangeReply::Error => break Err(Access::Poll),
                    RangeReply::Unfinished if buffer.len() > largest => {
                        pages[place] = Err(Access::Bulk);
                        return Err(io::ErrorKind::FileTooLarge.into());
                    }
                    RangeReply::Unfinished => buffer = socket.receive_after(buffer).await?,
                }
            };
        }
        if buffer.is_empty() { Ok(()) } else { Err(io::ErrorKind::InvalidData.into()) }
    }
}

fn write_argument(commands: &mut Vec<u8>, parts: &[&str]) {
    let mut length = itoa::Buffer::new();
    let head = ["$", length.format(parts.iter().map(|part| part.len()).sum::<usize>()), "\r\n"];
    head.iter().chain(parts).chain(&["\r\n"]).for_each(|part| commands.extend(part.as_bytes()));
}

/// Of a task that has finished.
fn outcome<T>(task: AbortOnDropHandle<T>) -> Option<T> {
    tokio::task::unconstrained(task).now_or_never()?.ok()
}
