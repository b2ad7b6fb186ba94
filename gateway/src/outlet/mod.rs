//! Where a session's frames meet a viewer's connection.
//!
//! The session writes straight to the socket. What does not fit, and all that goes over HTTP/2, waits
//! in the backlog for the stream's own task. The session sends no frame while anything waits, so a
//! slow reader's changes stay in the fold and merge.

mod budget;
mod sse;

use std::{collections::VecDeque, sync::Arc, time::Instant};

use bytes::Bytes;
use foldgate_projection::driver::{End, EndReason};
use parking_lot::Mutex;
use socket2::SockRef;
use tokio::{net::TcpStream, sync::Notify};

pub use self::{budget::Budget, sse::Event};

/// A large body goes out in pieces, so that a slow reader can be told from one that has stopped.
pub const PIECE: usize = 32 << 10;

pub struct Outlet {
    is_chunked: bool,
    state: Mutex<State>,
    filled: Notify,
}

struct State {
    socket: Option<Arc<TcpStream>>,
    backlog: VecDeque<Bytes>,
    /// The backlog has bytes, or the stream's task is still writing the last that it took.
    is_full: bool,
    /// The session has held something back for lack of room.
    is_awaited: bool,
    last_sent: Instant,
    ended: Option<EndReason>,
    is_closed: bool,
}

#[derive(PartialEq)]
pub enum Room {
    Free,
    Full,
    /// It takes nothing more.
    Closed,
}

/// What the stream's task should do next.
pub enum Next {
    Write(Bytes),
    /// Tell the session that there is room again.
    Wake,
    /// Wait to be [`filled`](Outlet::filled). The last event was sent at this time.
    Wait(Instant),
    Finish,
}

impl Outlet {
    pub fn new(is_chunked: bool) -> Arc<Self> {
        let state = State {
            socket: None,
            backlog: VecDeque::new(),
            is_full: false,
            is_awaited: false,
            last_sent: Instant::now(),
            ended: None,
            is_closed: false,
        };
        Arc::new(Self { is_chunked, state: Mutex::new(state), filled: Notify::new() })
    }

    pub fn is_chunked(&self) -> bool {
        self.is_chunked
    }

    /// Whoever is told `Full` is woken when that has passed.
    pub fn room(&self) -> Room {
        let mut state = self.state.lock();
        state.is_awaited = state.is_full;
        match (state.is_closed, state.is_full) {
            (true, _) => Room::Closed,
            (_, true) => Room::Full,
            _ => Room::Free,
        }
    }

    pub fn is_closed(&self) -> bool {
        self.state.lock().is_closed
    }

    /// Never waits.
    pub fn send(&self, event: &Event, now: Instant) {
        let state = &mut *self.state.lock();
        state.last_sent = now;
        self.write(state, event);
    }

    /// Sends the last event.
    pub fn end(&self, end: &End) {
        let state = &mut *self.state.lock();
        if !state.is_closed {
            self.write(state, &Event::end(end));
            (state.ended, state.is_closed) = (Some(end.reason), true);
            self.filled.notify_one();
        }
    }

    fn write(&self, state: &mut State, event: &Event) {
        let bytes = event.bytes(self.is_chunked);
        let written = match &state.socket {
            _ if state.is_closed => return,
            // The stream's task meets any error again when it writes the rest. Tokio's `try_write`
            // would first look up the socket's readiness, which is 4 % of a crowd's cost.
            Some(socket) if !state.is_full => SockRef::from(&**socket).send(bytes).unwrap_or(0),
            _ => 0,
        };
        event.count_as_sent();
        if written < bytes.len() {
            state.backlog.push_back(event.to_bytes(self.is_chunked).slice(written..));
            state.is_full = true;
            self.filled.notify_one();
        }
    }

    /// From now on, events go straight to this socket.
    pub fn attach(&self, socket: Arc<TcpStream>) {
        self.state.lock().socket = Some(socket);
    }

    /// Call it only when the bytes from the last call have been written.
    pub fn next(&self) -> Next {
        let state = &mut *self.state.lock();
        if let Some(bytes) = state.backlog.front_mut() {
            let piece = bytes.split_to(bytes.len().min(PIECE));
            state.backlog.pop_front_if(|rest| rest.is_empty());
            return Next::Write(piece);
        }
        state.is_full = false;
        if state.is_closed {
            Next::Finish
        } else if std::mem::take(&mut state.is_awaited) {
            Next::Wake
        } else {
            Next::Wait(state.last_sent)
        }
    }

    pub async fn filled(&self) {
        self.filled.notified().await;
    }

    /// Lets go of the socket and the backlog. Gives the reason in the last event, if there was one.
    pub fn close(&self) -> Option<EndReason> {
        let state = &mut *self.state.lock();
        (state.socket, state.backlog, state.is_closed) = (None, VecDeque::new(), true);
        state.ended
    }
}
