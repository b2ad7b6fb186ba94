//! The least that a folding server can do: Foldgate's own fold, with nothing around it.
//!
//! One thread reads a quarter of the sessions' logs four times a cadence, and writes each frame to
//! its sockets. It has no access control, metrics or tracking, and a slow reader stops it. So it is
//! a limit for the gateway to approach, and not a rival.

mod replies;

use std::{
    env,
    io::{BufRead, BufReader, Write},
    net::{Ipv4Addr, TcpListener, TcpStream},
    process::{Command, ExitCode},
    thread,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, ensure};
use foldgate_projection::{
    Fold, Frame, FrameKind, Limits, Origin, Registry, Selection, Viewer, Window,
};

use self::replies::Replies;
use super::{Cores, Process, STREAM_KEY, stream_key};

const GROUPS: usize = 4;
const DEFAULT_CADENCE: Duration = Duration::from_millis(33);
/// How often every log is read at `cadence=0`.
const FASTEST: Duration = Duration::from_millis(2);
const HEAD: &[u8] = b"HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\n\r\n";

/// Runs [`serve`] in a process of its own, so that its CPU time can be told from the load's.
pub async fn start(port: u16, redis_port: u16, cores: &Cores) -> Result<Process> {
    let mut command = Command::new(env::current_exe()?);
    command.args(["plain-loop", &port.to_string(), &redis_port.to_string()]);
    let mut process = Process::spawn(&mut command, cores)?;
    process.wait_until(async || TcpStream::connect((Ipv4Addr::LOCALHOST, port)).is_ok()).await?;
    Ok(process)
}

pub fn serve(port: u16, redis_port: u16) -> Result<ExitCode> {
    let mut redis = TcpStream::connect((Ipv4Addr::LOCALHOST, redis_port))?;
    redis.set_nodelay(true)?;
    let mut replies = Replies::new(redis.try_clone()?);
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port))?;
    listener.set_nonblocking(true)?;
    let (mut sessions, mut cadence, mut out) = (Vec::new(), DEFAULT_CADENCE, Vec::new());
    let (start, mut turn) = (Instant::now(), 0);
    let mut due = start;
    loop {
        while turn % GROUPS == 0
            && let Ok((socket, _)) = listener.accept()
        {
            // The newest viewer sets the cadence for all. A probe of the port sends no request.
            cadence = admit(socket, &mut sessions).unwrap_or(cadence);
        }
        let groups = if cadence.is_zero() { 1 } else { GROUPS };
        out.clear();
        for session in sessions.iter().skip(turn % groups).step_by(groups) {
            session.ask(&mut out)?;
        }
        redis.write_all(&out)?;
        let now = start.elapsed().as_millis() as u64;
        for session in sessions.iter_mut().skip(turn % groups).step_by(groups) {
            session.fold_reply(&mut replies, now)?;
            session.publish(&mut out);
        }
        turn += 1;
        due = Instant::now().max(due + FASTEST.max(cadence / GROUPS as u32));
        thread::sleep(due.saturating_duration_since(Instant::now()));
    }
}

/// Answers `GET /SESSION?cadence=MS` with a snapshot, and returns the cadence.
fn admit(mut socket: TcpStream, sessions: &mut Vec<Session>) -> Result<Duration> {
    socket.set_nodelay(true)?;
    let mut lines = BufReader::new(&socket).lines().map_while(Result::ok);
    let request = lines.next().context("no request")?;
    lines.find(String::is_empty);
    let target = request.split(' ').nth(1).context("no path")?.trim_start_matches('/');
    let (name, query) = target.split_once('?').unwrap_or((target, ""));
    let key = stream_key(STREAM_KEY, name);
    let index = sessions.iter().position(|session| session.key == key).unwrap_or_else(|| {
        sessions.push(Session::new(name, key));
        sessions.len() - 1
    });
    let session = &mut sessions[index];
    let mut answer = HEAD.to_vec();
    encode(&open(&mut session.fold).1, &mut answer);
    socket.write_all(&answer)?;
    session.sockets.push(socket);
    let cadence = query.strip_prefix("cadence=").map(str::parse).transpose()?;
    Ok(cadence.map_or(DEFAULT_CADENCE, Duration::from_millis))
}

struct Session {
    key: String,
    fold: Fold,
    /// Stands for all the sockets, since none of them ever falls behind.
    viewer: Viewer,
    sockets: Vec<TcpStream>,
    /// The id of the last entry that was folded.
    last: Option<(u64, u64)>,
}

impl Session {
    fn new(name: &str, key: String) -> Self {
        let mut fold = Fold::new(name, Registry::built_in(), Limits::default());
        Self { key, viewer: open(&mut fold).0, fold, sockets: Vec::new(), last: None }
    }

    /// The range begins with the last entry, as the gateway's does to notice a rewritten log.
    fn ask(&self, out: &mut Vec<u8>) -> Result<()> {
        let (millis, counter) = self.last.unwrap_or_default();
        let digits = |number: u64| number.checked_ilog10().unwrap_or(0) + 1;
        let (key, key_length) = (&self.key, self.key.len());
        let id_length = digits(millis) + 1 + digits(counter);
        write!(out, "*4\r\n$6\r\nXRANGE\r\n${key_length}\r\n{key}\r\n")?;
        Ok(write!(out, "${id_length}\r\n{millis}-{counter}\r\n$1\r\n+\r\n")?)
    }

    fn fold_reply(&mut self, replies: &mut Replies, now: u64) -> Result<()> {
        self.fold.tidy(now);
        let mut overlap = self.last;
        replies.read_range(|entry| {
            let Origin::Stream(millis, counter) = entry.origin else { return };
            if overlap.take_if(|id| *id == (millis, counter)).is_none() {
                self.fold.push(entry);
                self.last = Some((millis, counter));
            }
        })?;
        // An empty reply passes, since the bench deletes each log at the end of a trial.
        ensure!(overlap.is_none() || overlap == self.last, "{} was rewritten", self.key);
        Ok(())
    }

    fn publish(&mut self, out: &mut Vec<u8>) {
        if let Some(frame) = self.viewer.poll(&mut self.fold) {
            out.clear();
            encode(&frame, out);
            self.sockets.retain_mut(|socket| socket.write_all(out).is_ok());
        }
    }
}

fn open(fold: &mut Fold) -> (Viewer, Frame) {
    Viewer::open(fold, Selection::default(), Window::All, None)
}

fn encode(frame: &Frame, out: &mut Vec<u8>) {
    let kind = if matches!(frame.kind, FrameKind::Snapshot(_)) { "snapshot" } else { "patch" };
    for part in ["event: ", kind, "\nid: ", &frame.cursor, "\ndata: ", &frame.data, "\n\n"] {
        out.extend_from_slice(part.as_bytes());
    }
}
