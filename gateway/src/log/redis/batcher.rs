//! Reads the ends of many streams with one write, on a connection of its own.
//!
//! The redis crate copies each field of a reply into a tree of values, which costs more than folding
//! it. So this one path goes below it. A cluster's reads stay with the crate, which routes them.

use std::{
    io,
    sync::{Arc, Weak},
    time::{Duration, Instant},
};

use async_trait::async_trait;
use futures_util::FutureExt;
use tokio::time::timeout;
use tokio_util::task::AbortOnDropHandle;

use super::{connections::Connections, link::Link, reply, socket::Socket};
use crate::log::{Access, BatchedPage, Batcher, Page, Tail};

/// Nothing pings this connection, and a firewall may have forgotten one that has been idle.
const LONGEST_IDLE: Duration = Duration::from_secs(30);
const RETRY_AFTER: Duration = Duration::from_secs(5);

pub(super) struct RedisBatcher {
    link: Arc<Link>,
    state: SocketState,
    /// When it was last used, or began to open.
    since: Instant,
    /// The shared connections that it was opened beside. It goes when they do.
    beside: Weak<Connections>,
    commands: Vec<u8>,
}

enum SocketState {
    Closed,
    Opening(AbortOnDropHandle<io::Result<Socket>>),
    Open(Socket),
}

impl RedisBatcher {
    pub fn new(link: Arc<Link>) -> Self {
        let (state, since) = (SocketState::Closed, Instant::now());
        Self { link, state, since, beside: Weak::new(), commands: Vec::new() }
    }

    fn open(&mut self, connections: &Arc<Connections>) {
        let server = connections.server.clone();
        let opening = tokio::spawn(async move { Socket::open(&server).await });
        self.state = SocketState::Opening(AbortOnDropHandle::new(opening));
        (self.since, self.beside) = (Instant::now(), Arc::downgrade(connections));
    }

    /// The socket, if it is ready. No read waits while it is opened.
    fn take_socket(&mut self, connections: &Arc<Connections>) -> Option<Socket> {
        let patience =
            if matches!(self.state, SocketState::Closed) { RETRY_AFTER } else { LONGEST_IDLE };
        if self.beside.as_ptr() != Arc::as_ptr(connections) || self.since.elapsed() > patience {
            self.open(connections);
        }
        match std::mem::replace(&mut self.state, SocketState::Closed) {
            SocketState::Open(socket) => Some(socket),
            SocketState::Opening(opening) if opening.is_finished() => {
                let opened = tokio::task::unconstrained(opening).now_or_never()?.ok()?;
                opened.inspect_err(|error| tracing::debug!(%error, "cannot read in batches")).ok()
            }
            state => {
                self.state = state;
                None
            }
        }
    }

    async fn exchange(
        &mut self,
        socket: &mut Socket,
        tails: &[Tail],
        pages: &mut Vec<BatchedPage>,
    ) -> io::Result<()> {
        self.commands.clear();
        tails.iter().for_each(|tail| self.write_range(tail));
        socket.send(&self.commands).await?;
        for tail in tails {
            let (reply, bytes) = socket.reply().await?;
            let entries = reply::entries_in(&bytes, &reply, &self.link.settings.event_field);
            pages.push(entries.map(|entries| Page::of(entries, tail.count)).ok_or(Access::Poll));
        }
        Ok(())
    }

    fn write_range(&mut self, Tail { session, from, count }: &Tail) {
        let [mut millis, mut counter, mut limit] = [itoa::Buffer::new(); 3];
        let from = [millis.format(from.millis), "-", counter.format(from.counter)];
        self.commands.extend(b"*6\r\n$6\r\nXRANGE\r\n");
        write_argument(&mut self.commands, &self.link.settings.stream_key.parts(session));
        write_argument(&mut self.commands, &from);
        self.commands.extend(b"$1\r\n+\r\n$5\r\nCOUNT\r\n");
        write_argument(&mut self.commands, &[limit.format(*count)]);
    }
}

fn write_argument(commands: &mut Vec<u8>, parts: &[&str]) {
    let mut length = itoa::Buffer::new();
    let head = ["$", length.format(parts.iter().map(|part| part.len()).sum::<usize>()), "\r\n"];
    head.iter().chain(parts).chain(&["\r\n"]).for_each(|part| commands.extend(part.as_bytes()));
}

#[async_trait]
impl Batcher for RedisBatcher {
    async fn read(&mut self, tails: &[Tail]) -> Vec<BatchedPage> {
        let mut pages = Vec::with_capacity(tails.len());
        if let Some(connections) = self.link.current().filter(|current| !current.is_cluster())
            && let Some(mut socket) = self.take_socket(&connections)
        {
            let exchange = timeout(
                self.link.settings.redis_timeout,
                self.exchange(&mut socket, tails, &mut pages),
            );
            match connections.lost.run_until_cancelled(exchange).await {
                Some(Ok(Ok(()))) => self.state = SocketState::Open(socket),
                Some(Ok(Err(error))) if error.kind() == io::ErrorKind::FileTooLarge => {
                    pages.push(Err(Access::Bulk));
                    self.open(&connections);
                }
                _ => {}
            }
            self.since = Instant::now();
        }
        pages.resize_with(tails.len(), || Err(Access::Poll));
        pages
    }
}
