//! A loopback port that is kept for a server before it starts, and after it ends.

use std::net::Ipv4Addr;

use anyhow::Result;
use tokio::net::TcpSocket;

/// Holds a socket that is bound and never listens. The kernel then gives the port to nobody who
/// asks for any free one, while a server that sets `SO_REUSEADDR` can still listen on it.
pub struct Port {
    pub number: u16,
    _holder: TcpSocket,
}

impl Port {
    pub fn reserve() -> Result<Self> {
        let socket = TcpSocket::new_v4()?;
        socket.set_reuseaddr(true)?;
        socket.bind((Ipv4Addr::LOCALHOST, 0).into())?;
        Ok(Self { number: socket.local_addr()?.port(), _holder: socket })
    }
}
