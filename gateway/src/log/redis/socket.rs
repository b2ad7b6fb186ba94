//! A plain connection to a server that the redis crate has found, for replies that are read in place.

use std::io;

use bytes::{Buf, Bytes, BytesMut};
use futures_util::FutureExt;
use redis::{ConnectionAddr, ConnectionInfo};
use rustls::pki_types::ServerName;
use tokio::{
    io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt},
    net::TcpStream,
};

use super::{polled::Polled, tls::Tls};
use crate::offload::offload;

const READ_AT_ONCE: usize = 64 << 10;
/// A sender that outruns its reader must not keep it reading for ever.
const MOST_AT_ONCE: usize = 16 << 20;

trait Stream: AsyncRead + AsyncWrite + Send + Unpin {}
impl<S: AsyncRead + AsyncWrite + Send + Unpin> Stream for S {}

pub(super) struct Socket {
    stream: Box<dyn Stream>,
    unread: BytesMut,
}

impl Socket {
    pub async fn open(server: &ConnectionInfo) -> io::Result<Self> {
        let mut socket = Self::open_on(server, Ok).await?;
        // The system accepts connections for a server that hangs, too.
        socket.answers(&redis::cmd("PING")).await?;
        Ok(socket)
    }

    /// One that does not wake the runtime when bytes come.
    pub async fn open_polled(server: &ConnectionInfo) -> io::Result<Self> {
        Self::open_on(server, Polled::new).await
    }

    async fn open_on<S: Stream + 'static>(
        server: &ConnectionInfo,
        wrap: fn(TcpStream) -> io::Result<S>,
    ) -> io::Result<Self> {
        let stream: Box<dyn Stream> = match server.addr() {
            ConnectionAddr::Tcp(host, port) => Box::new(wrap(tcp(host, *port).await?)?),
            ConnectionAddr::TcpTls { host, port, .. } => {
                let tls = Tls::current();
                let name = tls.name.as_ref().unwrap_or(host).clone();
                let name = ServerName::try_from(name).map_err(io::Error::other)?;
                let connector = offload(|| tls.connector()).await?;
                Box::new(connector.connect(name, wrap(tcp(host, *port).await?)?).await?)
            }
            _ => return Err(io::ErrorKind::Unsupported.into()),
        };
        let (mut socket, login) =
            (Self { stream, unread: BytesMut::new() }, server.redis_settings());
        if let Some(password) = login.password() {
            socket.set_up(redis::cmd("AUTH").arg(login.username()).arg(password)).await?;
        }
        if login.db() != 0 {
            socket.set_up(redis::cmd("SELECT").arg(login.db())).await?;
        }
        Ok(socket)
    }

    async fn set_up(&mut self, command: &redis::Cmd) -> io::Result<()> {
        if self.answers(command).await? {
            Ok(())
        } else {
            Err(io::ErrorKind::PermissionDenied.into())
        }
    }

    /// For a command whose reply is one line: whether that is no error.
    async fn answers(&mut self, command: &redis::Cmd) -> io::Result<bool> {
        self.send(&command.get_packed_command()).await?;
        while !self.unread.ends_with(b"\r\n") {
            self.receive().await?;
        }
        Ok(self.take_unread().starts_with(b"+"))
    }

    pub async fn send(&mut self, commands: &[u8]) -> io::Result<()> {
        self.stream.write_all(commands).await?;
        self.stream.flush().await
    }

    /// All that has come, so that its parts can be kept with no copy.
    pub fn take_unread(&mut self) -> Bytes {
        let bytes = self.unread.split().freeze();
        if bytes.len() > READ_AT_ONCE {
            // Or the buffer would stay as large as the largest reply.
            self.unread = BytesMut::new();
        }
        bytes
    }

    /// Waits for more bytes, and gives them behind the rest of what was taken before.
    pub async fn receive_after(&mut self, rest: Bytes) -> io::Result<Bytes> {
        // Where nothing else has a slice of it, the same memory is used again.
        match rest.try_into_mut() {
            Ok(rest) => self.unread = rest,
            Err(rest) => self.unread.extend_from_slice(&rest),
        }
        self.receive().await?;
        Ok(self.take_unread())
    }

    /// Waits for more bytes.
    pub async fn receive(&mut self) -> io::Result<()> {
        self.unread.reserve(READ_AT_ONCE.max(self.unread.len()));
        let length = self.stream.read_buf(&mut self.unread).await?;
        if length == 0 { Err(io::ErrorKind::UnexpectedEof.into()) } else { Ok(()) }
    }

    /// Waits for more bytes, and takes all that have come.
    pub async fn receive_all(&mut self) -> io::Result<()> {
        self.receive().await?;
        while self.unread.len() < MOST_AT_ONCE
            && self.receive().now_or_never().transpose()?.is_some()
        {}
        Ok(())
    }

    pub fn unread(&self) -> &[u8] {
        &self.unread
    }

    pub fn consume(&mut self, length: usize) {
        self.unread.advance(length);
    }
}

async fn tcp(host: &str, port: u16) -> io::Result<TcpStream> {
    let stream = TcpStream::connect((host, port)).await?;
    stream.set_nodelay(true)?;
    Ok(stream)
}
