//! The least that a relay can do: one blocking `write` for each viewer and event.
//!
//! A viewer sends `GET /CHANNEL`. A publisher sends `PUBLISH /CHANNEL`, and then an event a line.

use std::{
    collections::HashMap,
    env,
    io::{BufRead, BufReader, Write},
    net::{Ipv4Addr, TcpListener, TcpStream},
    process::{Command, ExitCode},
    sync::Arc,
    thread,
};

use anyhow::{Context, Result};
use parking_lot::Mutex;

use super::{Cores, Process};

/// The first frame tells a viewer that it has joined.
const GREETING: &[u8] = b"HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\n\r\ndata: {}\n\n";

type Channels = Mutex<HashMap<String, Vec<TcpStream>>>;

/// Runs [`serve`] in a process of its own, so that its CPU time can be told from the load's.
pub async fn start(port: u16, cores: &Cores) -> Result<Process> {
    let mut command = Command::new(env::current_exe()?);
    let mut process = Process::spawn(command.args(["bare-loop", &port.to_string()]), cores)?;
    process.wait_until(async || TcpStream::connect((Ipv4Addr::LOCALHOST, port)).is_ok()).await?;
    Ok(process)
}

pub fn serve(port: u16) -> Result<ExitCode> {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port))?;
    let channels = Arc::new(Channels::default());
    loop {
        let ((socket, _), channels) = (listener.accept()?, channels.clone());
        thread::spawn(move || handle(socket, &channels));
    }
}

fn handle(mut socket: TcpStream, channels: &Channels) -> Result<()> {
    socket.set_nodelay(true)?;
    let mut lines = BufReader::new(socket.try_clone()?).lines().map_while(Result::ok);
    let request = lines.next().context("no request")?;
    let channel = request.split(' ').nth(1).context("no channel")?;
    if request.starts_with("GET") {
        lines.find(String::is_empty);
        let mut channels = channels.lock();
        socket.write_all(GREETING)?;
        channels.entry(channel.into()).or_default().push(socket);
        return Ok(());
    }
    for event in lines {
        let frame = format!("data: {event}\n\n");
        if let Some(viewers) = channels.lock().get_mut(channel) {
            viewers.retain_mut(|viewer| viewer.write_all(frame.as_bytes()).is_ok());
        }
    }
    Ok(())
}
