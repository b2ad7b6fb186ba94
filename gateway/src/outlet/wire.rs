//! One connection's socket, and the bytes that wait for it.

use std::{collections::VecDeque, sync::Arc, time::Instant};

use bytes::Bytes;
use foldgate_projection::driver::{End, EndReason};
use parking_lot::Mutex;
use socket2::SockRef;
use tokio::{net::TcpStream, sync::Notify};

use super::{Event, PIECE, Tag};
use crate::telemetry::METRICS;

pub struct Wire {
    is_chunked: bool,
    /// When the viewer's token expires. The connection's task may be stuck in a write just then.
    expires: Option<Instant>,
    state: Mutex<State>,
    filled: Notify,
}

struct State {
    socket: Option<Arc<TcpStream>>,
    watches: Box<[Watch]>,
    backlog: VecDeque<Part>,
    /// The watch and the length of the piece that the connection's task is writing.
    writing: Option<(usize, usize)>,
    /// A large event has gone out since the backlog was last put in order.
    has_sent_large: bool,
    /// The watches that have ended, and whose supplies are yet to be dropped.
    ended: Vec<usize>,
}

struct Watch {
    tag: Option<Tag>,
    /// Its bytes in the backlog, and in the piece that is being written.
    unsent: usize,
    /// Its supply has held something back for lack of room.
    is_awaited: bool,
    last_sent: Instant,
    is_closed: bool,
}

/// An event or the rest of one. A tagged event is two parts, so that the larger can be shared.
struct Part {
    watch: usize,
    bytes: Bytes,
    ends_event: bool,
}

#[derive(PartialEq)]
pub enum Room {
    Free,
    Full,
    /// It takes nothing more.
    Closed,
}

/// What the connection's task should do next.
pub enum Next {
    Write(Bytes),
    /// Tell this watch's supply that there is room again.
    Wake(usize),
    /// Drop this watch's supply.
    Release(usize),
    /// Wait to be [`filled`](Wire::filled).
    Wait,
    Finish,
}

impl Wire {
    /// With a watch for each of `tags`.
    pub fn new(
        is_chunked: bool,
        expires: Option<Instant>,
        tags: impl IntoIterator<Item = Option<Tag>>,
    ) -> Arc<Self> {
        let last_sent = Instant::now();
        let watch = |tag| Watch { tag, unsent: 0, is_awaited: false, last_sent, is_closed: false };
        let state = State {
            socket: None,
            watches: tags.into_iter().map(watch).collect(),
            backlog: VecDeque::new(),
            writing: None,
            has_sent_large: false,
            ended: Vec::new(),
        };
        Arc::new(Self { is_chunked, expires, state: Mutex::new(state), filled: Notify::new() })
    }

    pub fn is_chunked(&self) -> bool {
        self.is_chunked
    }

    pub(super) fn room(&self, watch: usize) -> Room {
        let watch = &mut self.state.lock().watches[watch];
        watch.is_awaited = watch.unsent > 0;
        match watch {
            Watch { is_closed: true, .. } => Room::Closed,
            Watch { unsent: 0, .. } => Room::Free,
            _ => Room::Full,
        }
    }

    pub(super) fn is_closed(&self, watch: usize) -> bool {
        self.state.lock().watches[watch].is_closed
    }

    pub fn send(&self, watch: usize, event: &Event, now: Instant) {
        if self.expires.is_some_and(|expires| expires <= now) {
            return self.end(&End::new(EndReason::TokenExpired, None));
        }
        let state = &mut *self.state.lock();
        if !state.watches[watch].is_closed {
            state.watches[watch].last_sent = now;
            self.write(state, watch, event);
        }
    }

    pub(super) fn end_watch(&self, watch: usize, end: &End) {
        let state = &mut *self.state.lock();
        if !std::mem::replace(&mut state.watches[watch].is_closed, true) {
            self.write(state, watch, &Event::end(end));
            METRICS.close(end.reason);
            state.ended.push(watch);
            self.filled.notify_one();
        }
    }

    /// Sends the connection's last event, which has no tag.
    pub fn end(&self, end: &End) {
        let state = &mut *self.state.lock();
        let open = state.close_all();
        if open > 0 {
            self.write_untagged(state, 0, &Event::end(end));
            (0..open).for_each(|_| METRICS.close(end.reason));
            self.filled.notify_one();
        }
    }

    fn write(&self, state: &mut State, watch: usize, event: &Event) {
        let Some(tag) = &state.watches[watch].tag else {
            return self.write_untagged(state, watch, event);
        };
        event.count_as_sent(Some(tag));
        let (head, rest) = event.tagged(tag, self.is_chunked);
        let written = state.try_write(&head);
        if written < head.len() {
            self.queue(state, watch, head.slice(written..), rest.is_none());
        }
        if let Some(rest) = rest {
            self.queue(state, watch, rest, true);
        }
    }

    fn write_untagged(&self, state: &mut State, watch: usize, event: &Event) {
        event.count_as_sent(None);
        let bytes = event.bytes(self.is_chunked);
        let written = state.try_write(bytes);
        if written < bytes.len() {
            self.queue(state, watch, event.to_bytes(self.is_chunked).slice(written..), true);
        }
    }

    fn queue(&self, state: &mut State, watch: usize, bytes: Bytes, ends_event: bool) {
        state.watches[watch].unsent += bytes.len();
        state.backlog.push_back(Part { watch, bytes, ends_event });
        self.filled.notify_one();
    }

    /// From now on, events go straight to this socket.
    pub fn attach(&self, socket: Arc<TcpStream>) {
        self.state.lock().socket = Some(socket);
    }

    /// Call it only when the bytes from the last call have been written.
    pub fn next(&self) -> Next {
        let state = &mut *self.state.lock();
        if let Some((index, length)) = state.writing.take() {
            let watch = &mut state.watches[index];
            watch.unsent -= length;
            if watch.unsent == 0 && std::mem::take(&mut watch.is_awaited) {
                return Next::Wake(index);
            }
        }
        if let Some(next) =
            state.ended.pop().map(Next::Release).or_else(|| state.take_piece().map(Next::Write))
        {
            next
        } else if state.is_over() {
            Next::Finish
        } else {
            Next::Wait
        }
    }

    /// The open watch that has gone longest without an event, and since when.
    pub fn quietest(&self) -> Option<(Instant, usize)> {
        let state = self.state.lock();
        let open = state.watches.iter().enumerate().filter(|(_, watch)| !watch.is_closed);
        open.map(|(index, watch)| (watch.last_sent, index)).min()
    }

    pub async fn filled(&self) {
        self.filled.notified().await;
    }

    /// Lets go of the socket and the backlog. Gives how many watches were still open.
    pub fn close(&self) -> usize {
        let state = &mut *self.state.lock();
        (state.socket, state.backlog) = (None, VecDeque::new());
        state.close_all()
    }
}

impl State {
    /// Gives how many were open.
    fn close_all(&mut self) -> usize {
        let were_closed =
            self.watches.iter_mut().map(|it| std::mem::replace(&mut it.is_closed, true));
        were_closed.filter(|was_closed| !was_closed).count()
    }

    fn is_over(&self) -> bool {
        self.watches.iter().all(|watch| watch.is_closed)
    }

    /// How many of the bytes the socket took. It is offered none while others wait.
    fn try_write(&self, bytes: &[u8]) -> usize {
        let socket =
            self.socket.as_ref().filter(|_| self.backlog.is_empty() && self.writing.is_none());
        // The connection's task meets any error again when it writes the rest. Tokio's `try_write`
        // would first look up the socket's readiness, which is 4 % of a crowd's cost.
        socket.map_or(0, |socket| SockRef::from(&**socket).send(bytes).unwrap_or(0))
    }

    fn take_piece(&mut self) -> Option<Bytes> {
        let part = self.backlog.front_mut()?;
        self.has_sent_large |= part.bytes.len() > PIECE;
        let piece = part.bytes.split_to(part.bytes.len().min(PIECE));
        self.writing = Some((part.watch, piece.len()));
        let done = self.backlog.pop_front_if(|part| part.bytes.is_empty());
        // Nothing can interrupt a large event, but small ones need not wait for the next one too. The
        // connection's last event must stay the last.
        if done.is_some_and(|part| part.ends_event)
            && std::mem::take(&mut self.has_sent_large)
            && !self.is_over()
        {
            let watches = &self.watches;
            self.backlog.make_contiguous().sort_by_key(|part| watches[part.watch].unsent > PIECE);
        }
        Some(piece)
    }
}
