//! One agent's connection to a server. Every kind sends a burst of events in one write.

use std::{iter, net::Ipv4Addr};

use anyhow::Result;
use redis::{AsyncTypedCommands, aio::MultiplexedConnection};
use tokio::{
    io::{self, AsyncWriteExt},
    net::{TcpStream, tcp::OwnedWriteHalf},
};

/// Longer than any run. A run that is killed leaves nothing in the user's Redis for longer.
const EXPIRY_SECONDS: i64 = 3600;
/// As long as the libraries' names.
const WRITER_NAME_LENGTH: usize = 11;

pub enum Publisher {
    /// Pipelined `XADD`s.
    Stream { connection: MultiplexedConnection, key: String, writer: Option<Writer> },
    /// Pipelined `POST`s on a kept-alive connection.
    Posts { socket: OwnedWriteHalf, head: String },
    /// An event a line.
    Lines(TcpStream),
}

/// What numbers the entries in place of their `seq`.
pub struct Writer {
    name: String,
    written: u64,
}

impl Publisher {
    pub fn stream(connection: MultiplexedConnection, key: String) -> Self {
        Self::Stream { connection, key, writer: None }
    }

    pub async fn posts(port: u16, channel: &str) -> Result<Self> {
        let (mut responses, socket) = connect(port).await?.into_split();
        // The viewers find out whether every event got through.
        tokio::spawn(async move { io::copy(&mut responses, &mut io::sink()).await });
        let head = format!("POST /publish/{channel} HTTP/1.1\r\nhost: localhost\r\n");
        Ok(Self::Posts { socket, head })
    }

    pub async fn lines(port: u16, channel: &str) -> Result<Self> {
        let mut socket = connect(port).await?;
        socket.write_all(format!("PUBLISH /{channel}\n").as_bytes()).await?;
        Ok(Self::Lines(socket))
    }

    /// Gives each entry a `writer` and an `index`, as the producer libraries do. A relay has no
    /// use for them.
    pub fn name_writer(&mut self) {
        if let Self::Stream { writer, .. } = self {
            let name = iter::repeat_with(fastrand::alphanumeric).take(WRITER_NAME_LENGTH).collect();
            *writer = Some(Writer { name, written: 0 });
        }
    }

    /// Asks for the log's length, as the libraries do to hear of a stop.
    pub async fn check(&mut self) -> Result<()> {
        if let Self::Stream { connection, key, .. } = self {
            redis::cmd("XLEN").arg(&*key).exec_async(connection).await?;
        }
        Ok(())
    }

    /// Sends a session's first events.
    pub async fn begin(&mut self, events: &[String]) -> Result<()> {
        self.send(events).await?;
        if let Self::Stream { connection, key, .. } = self {
            connection.expire(&*key, EXPIRY_SECONDS).await?;
        }
        Ok(())
    }

    pub async fn send(&mut self, events: &[String]) -> Result<()> {
        match self {
            Self::Stream { connection, key, writer } => {
                for batch in events.chunks(1000) {
                    let mut pipeline = redis::pipe();
                    for event in batch {
                        pipeline.cmd("XADD").arg(&*key).arg("*");
                        if let Some(Writer { name, written }) = writer {
                            pipeline.arg("writer").arg(&*name).arg("index").arg(*written);
                            *written += 1;
                        }
                        pipeline.arg("event").arg(event);
                    }
                    pipeline.exec_async(connection).await?;
                }
            }
            Self::Posts { socket, head } => {
                let post = |event: &String| {
                    format!("{head}content-length: {}\r\n\r\n{event}", event.len())
                };
                socket.write_all(events.iter().map(post).collect::<String>().as_bytes()).await?;
            }
            Self::Lines(socket) => socket.write_all((events.join("\n") + "\n").as_bytes()).await?,
        }
        Ok(())
    }

    pub async fn delete_log(self) -> Result<()> {
        if let Self::Stream { mut connection, key, .. } = self {
            connection.del(key).await?;
        }
        Ok(())
    }
}

async fn connect(port: u16) -> Result<TcpStream> {
    let socket = TcpStream::connect((Ipv4Addr::LOCALHOST, port)).await?;
    socket.set_nodelay(true)?;
    Ok(socket)
}
