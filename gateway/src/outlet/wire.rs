//! One connection's socket, the bytes that wait for it, and each watch's way onto it.

use std::{collections::VecDeque, net::Shutdown, sync::Arc, time::Instant};

use bytes::{Buf, Bytes};
use foldgate_projection::driver::{End, EndReason, Ping};
use futures_util::future::BoxFuture;
use parking_lot::Mutex;
use socket2::SockRef;
use tokio::{net::TcpStream, sync::Notify};

use super::{
    Event, PIECE, Tag,
    bodies::Body,
    gzip::GzipStream,
    part::{Framing, Part},
};
use crate::{budget::Holder, refusal::Refusal, telemetry::METRICS, user::User};

/// Whatever sends a watch its frames. Dropping it lets go of all that the watch holds.
pub trait FrameSource: Send + Sync {
    fn ping(&self) -> Ping;

    /// Says that the outlet has room again.
    fn wake(&self);
}

pub struct Wire {
    pub user: User,
    framing: Framing,
    /// When the viewer's token expires. The connection's task may be stuck in a write just then.
    expires: Option<Instant>,
    state: Mutex<WireState>,
    filled: Notify,
}

struct WireState {
    socket: Option<Arc<TcpStream>>,
    watches: Box<[WatchState]>,
    backlog: VecDeque<Part>,
    /// The watch and the length of the piece that the connection's task is writing.
    writing: Option<(usize, usize)>,
    /// A large event has gone out since the backlog was last put in order.
    has_sent_large: bool,
    /// `None` if the stream is not compressed, and after its last bytes.
    gzip: Option<Box<GzipStream>>,
}

struct WatchState {
    tag: Option<Tag>,
    /// `None` until it has opened, and after it has ended. It is kept here and not by the connection's
    /// task, so that a watch can be ended while that task is stuck in a write.
    source: Option<Box<dyn FrameSource>>,
    /// Its bytes in the backlog, and in the piece that is being written.
    unsent: usize,
    /// Its source has held something back for lack of room.
    is_awaited: bool,
    last_sent: Instant,
    is_closed: bool,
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
    /// Wait for a large event to be compressed.
    Compress(BoxFuture<'static, ()>),
    /// Wait to be [`filled`](Wire::filled).
    Wait,
    Finish,
}

impl Wire {
    /// With a watch for each of `tags`.
    pub fn new(
        user: User,
        framing: Framing,
        expires: Option<Instant>,
        tags: impl IntoIterator<Item = Option<Tag>>,
    ) -> Arc<Self> {
        let last_sent = Instant::now();
        let watch = |tag| WatchState {
            tag,
            source: None,
            unsent: 0,
            is_awaited: false,
            last_sent,
            is_closed: false,
        };
        let state = WireState {
            socket: None,
            watches: tags.into_iter().map(watch).collect(),
            backlog: VecDeque::new(),
            writing: None,
            has_sent_large: false,
            gzip: framing.is_gzip.then(Box::default),
        };
        Arc::new(Self { user, framing, expires, state: Mutex::new(state), filled: Notify::new() })
    }

    pub fn is_chunked(&self) -> bool {
        self.framing.is_chunked
    }

    /// `None` if the watch has yet to open.
    pub fn ping(&self, watch: usize) -> Option<Ping> {
        self.state.lock().watches[watch].source.as_ref().map(|source| source.ping())
    }

    pub fn send(&self, watch: usize, event: &Event, now: Instant) {
        if self.expires.is_some_and(|expires| expires <= now) {
            return self.end(&End::new(EndReason::TokenExpired, None));
        }
        let state = &mut *self.state.lock();
        if !state.watches[watch].is_closed {
            state.watches[watch].last_sent = now;
            self.write(state, watch, event, true);
        }
    }

    fn end_watch(&self, watch: usize, end: &End) {
        let mut state = self.state.lock();
        if !std::mem::replace(&mut state.watches[watch].is_closed, true) {
            self.write(&mut state, watch, &Event::end(end), true);
            METRICS.close(end.reason);
            self.filled.notify_one();
        }
        let source = state.watches[watch].source.take();
        drop(state);
        drop(source);
    }

    /// Ends a watch, and frees its frames that wait. Nothing can follow half of an event, so if one
    /// of them may have begun, the whole connection is cut.
    fn drop_watch(&self, watch: usize, end: &End) {
        let mut state = self.state.lock();
        let first = state.backlog.front().map(|part| part.watch);
        let has_begun = [first, state.writing.map(|(watch, _)| watch)].contains(&Some(watch));
        if has_begun {
            drop(state);
            return self.cut(end.reason);
        }
        let WireState { backlog, watches, .. } = &mut *state;
        backlog.retain(|part| part.watch != watch);
        // If it had ended already, its `end` has gone with the rest.
        let has_lost_end =
            std::mem::take(&mut watches[watch].unsent) > 0 && watches[watch].is_closed;
        if has_lost_end && !state.is_over() {
            self.write(&mut state, watch, &Event::end(end), true);
        }
        drop(state);
        self.end_watch(watch, end);
    }

    /// Ends the connection now, with an `end` if its reader has room for that.
    pub fn drop_socket(&self, end: &End) {
        self.end(end);
        let is_stuck = {
            let state = self.state.lock();
            state.socket.is_some() && !state.backlog.is_empty()
        };
        if is_stuck {
            self.cut(end.reason);
        }
    }

    /// The client sees a lost connection, and resumes from its cursors.
    fn cut(&self, reason: EndReason) {
        if let Some(socket) = &self.state.lock().socket {
            let _ = SockRef::from(&**socket).shutdown(Shutdown::Both);
        }
        (0..self.close()).for_each(|_| METRICS.close(reason));
        self.filled.notify_one();
    }

    /// Sends the connection's last event, which has no tag.
    pub fn end(&self, end: &End) {
        let state = &mut *self.state.lock();
        let open = state.close_all();
        if open > 0 {
            self.write(state, 0, &Event::end(end), false);
            (0..open).for_each(|_| METRICS.close(end.reason));
            self.filled.notify_one();
        }
    }

    fn write(&self, state: &mut WireState, watch: usize, event: &Event, with_tag: bool) {
        event.count_as_sent();
        let Framing { is_chunked, is_gzip } = self.framing;
        let part = |bytes, ends_event, body: Option<&Arc<Body>>| Part {
            watch,
            bytes,
            ends_event,
            body: body.cloned(),
            awaits_gzip: is_gzip,
        };
        let tag = state.watches[watch].tag.as_ref().filter(|_| with_tag);
        if tag.is_none() && !is_gzip {
            // The usual frame is not copied, nor even counted as a slice.
            let bytes = event.bytes(is_chunked);
            let written = state.try_write(bytes);
            if written < bytes.len() {
                let rest = event.to_bytes(is_chunked).slice(written..);
                self.queue(state, part(rest, true, event.body()));
            }
            return;
        }
        // With no tag too, so that all readers of a large event need the same text compressed.
        let (head, rest) = event.tagged(tag, is_chunked && !is_gzip);
        self.offer(state, part(head, rest.is_none(), None));
        if let Some(rest) = rest {
            self.offer(state, part(rest, true, event.body()));
        }
    }

    /// Writes as much as the socket takes, and queues the rest.
    fn offer(&self, state: &mut WireState, mut part: Part) {
        if state.free_socket().is_some() && part.prepare(&mut state.gzip, self.framing) {
            part.bytes.advance(state.try_write(&part.bytes));
        }
        if !part.bytes.is_empty() {
            self.queue(state, part);
        }
    }

    fn queue(&self, state: &mut WireState, part: Part) {
        state.watches[part.watch].unsent += part.bytes.len();
        state.backlog.push_back(part);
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
            state.watches[index].unsent -= length;
            state.watches[index].wake_if_free();
        }
        if let Some(part) = state.backlog.front_mut() {
            let length = part.bytes.len();
            if !part.prepare(&mut state.gzip, self.framing) {
                return Next::Compress(part.compression(self.user));
            }
            let unsent = &mut state.watches[part.watch].unsent;
            *unsent = *unsent - length + part.bytes.len();
        }
        if let Some(piece) = state.take_piece() {
            METRICS.sent_bytes.increment(piece.len() as u64);
            return Next::Write(piece);
        }
        if state.socket.is_some() {
            // Most such viewers never need it again after their first frame.
            state.backlog = VecDeque::new();
        }
        if !state.is_over() {
            return Next::Wait;
        }
        let last = state.gzip.take().map(|gzip| gzip.finish(|parts| self.framing.frame(parts)));
        last.map_or(Next::Finish, Next::Write)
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

    /// Lets go of the socket, the backlog and the sources. Gives how many watches were still open.
    pub fn close(&self) -> usize {
        let mut state = self.state.lock();
        // A checksum that followed half of a block could be read as text.
        (state.socket, state.backlog, state.gzip) = (None, VecDeque::new(), None);
        let open = state.close_all();
        let sources = Vec::from_iter(state.watches.iter_mut().filter_map(|it| it.source.take()));
        drop(state);
        drop(sources);
        open
    }
}

/// One watch's way onto its connection.
#[derive(Clone)]
pub struct Outlet {
    wire: Arc<Wire>,
    watch: usize,
}

impl Outlet {
    pub fn new(wire: &Arc<Wire>, watch: usize) -> Self {
        Self { wire: wire.clone(), watch }
    }

    /// Whoever is told `Full` is woken when that has passed.
    pub fn room(&self) -> Room {
        let watch = &mut self.wire.state.lock().watches[self.watch];
        watch.is_awaited = watch.unsent > 0;
        match watch {
            WatchState { is_closed: true, .. } => Room::Closed,
            WatchState { unsent: 0, .. } => Room::Free,
            _ => Room::Full,
        }
    }

    pub fn is_closed(&self) -> bool {
        self.wire.state.lock().watches[self.watch].is_closed
    }

    /// The watch has opened. It keeps its source until it ends.
    pub fn adopt(&self, source: Box<dyn FrameSource>) {
        let mut state = self.wire.state.lock();
        let watch = &mut state.watches[self.watch];
        if !watch.is_closed {
            watch.source = Some(source);
            // It may have been passed over before there was anybody to tell.
            watch.wake_if_free();
        }
    }

    /// For the shares that the watch needs. To take one back is to end the watch.
    pub fn holder(&self) -> Holder {
        let outlet = self.clone();
        Holder::new(self.wire.user, move |refusal| outlet.end(&refusal.to_end()))
    }

    /// The event, with memory for it to wait in. If there is none, the watch has been ended.
    pub fn reserve(&self, event: Event) -> Result<Event, Refusal> {
        let held = event.held_by(|| {
            let Self { wire, watch } = self.clone();
            Holder::new(wire.user, move |refusal| wire.drop_watch(watch, &refusal.to_end()))
        });
        // Another thread may have taken the share, and not got as far as ending the watch. The next
        // frame must not follow one that was dropped.
        held.inspect_err(|refusal| self.end(&refusal.to_end()))
    }

    /// Never waits. A frame must have been [reserved](Self::reserve).
    pub fn send(&self, event: &Event, now: Instant) {
        self.wire.send(self.watch, event, now);
    }

    /// Sends the watch's last event.
    pub fn end(&self, end: &End) {
        self.wire.end_watch(self.watch, end);
    }
}

impl PartialEq for Outlet {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.wire, &other.wire) && self.watch == other.watch
    }
}

impl WatchState {
    fn wake_if_free(&mut self) {
        if let Some(source) = self.source.as_ref().filter(|_| self.is_awaited && self.unsent == 0) {
            source.wake();
            self.is_awaited = false;
        }
    }
}

impl WireState {
    /// Gives how many were open.
    fn close_all(&mut self) -> usize {
        let were_closed =
            self.watches.iter_mut().map(|it| std::mem::replace(&mut it.is_closed, true));
        were_closed.filter(|was_closed| !was_closed).count()
    }

    fn is_over(&self) -> bool {
        self.watches.iter().all(|watch| watch.is_closed)
    }

    /// The socket, unless other bytes wait for it.
    fn free_socket(&self) -> Option<&TcpStream> {
        self.socket.as_deref().filter(|_| self.backlog.is_empty() && self.writing.is_none())
    }

    /// How many of the bytes the socket took.
    fn try_write(&self, bytes: &[u8]) -> usize {
        // The connection's task meets any error again when it writes the rest. Tokio's `try_write`
        // would first look up the socket's readiness, which is 4 % of a crowd's cost.
        let written = self.free_socket().and_then(|socket| SockRef::from(socket).send(bytes).ok());
        METRICS.sent_bytes.increment(written.unwrap_or(0) as u64);
        written.unwrap_or(0)
    }

    fn take_piece(&mut self) -> Option<Bytes> {
        let part = self.backlog.front_mut()?;
        self.has_sent_large |= part.bytes.len() > PIECE;
        let mut piece = part.bytes.split_to(part.bytes.len().min(PIECE));
        if part.body.is_some() && self.socket.is_none() {
            // HTTP/2 keeps a piece until its reader takes it, and a slice would keep the whole body.
            piece = Bytes::copy_from_slice(&piece);
        }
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
