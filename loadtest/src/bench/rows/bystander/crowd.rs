//! The writers and clients that make a heavy load.
//!
//! They have a thread of their own at a low priority, and parse nothing that they read, so that
//! their work does not count as the bystander's latency.

use std::{sync::Arc, time::Duration};

use anyhow::{Context, Result, bail, ensure};
use parking_lot::Mutex;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpStream,
    runtime::{Builder, Handle, Runtime},
    task::JoinHandle,
    time::{Instant, sleep, sleep_until},
};

use super::loads::{HEAVY, Plan};
use crate::{
    bench::{publisher::Publisher, report::Answers},
    servers::{STREAM_KEY, connect, stream_key},
};

const NICENESS: i32 = 15;
/// The snapshots are taken to have all come when nothing has for this long.
const QUIET: Duration = Duration::from_millis(300);
const LAST_ANSWER_PATIENCE: Duration = Duration::from_secs(1);
const SET_UP_PATIENCE: Duration = Duration::from_secs(60);

#[derive(Default)]
struct Record {
    answers: Answers,
    /// The first answer that was neither service nor a refusal.
    error: Option<anyhow::Error>,
}

/// Dropping it closes every connection.
pub struct Crowd {
    /// `None` only while it is dropped.
    runtime: Option<Runtime>,
    handle: Handle,
    address: String,
    redis_url: String,
    record: Arc<Mutex<Record>>,
    writer: Option<JoinHandle<Result<()>>>,
}

impl Crowd {
    /// `address` is the gateway's host and port.
    pub fn new(address: &str, redis_url: String) -> Result<Self> {
        let runtime = Builder::new_multi_thread()
            .worker_threads(1)
            // On Linux this concerns one thread. Any thread may lower its own priority.
            .on_thread_start(|| _ = rustix::process::nice(NICENESS))
            .enable_all()
            .build()?;
        let (handle, address, record) = (runtime.handle().clone(), address.into(), Arc::default());
        Ok(Self { runtime: Some(runtime), handle, address, redis_url, record, writer: None })
    }

    /// Writes the logs and opens the watched streams. Returns once their snapshots have come.
    pub async fn set_up(&self, plan: &Plan) -> Result<()> {
        let redis = connect(&self.redis_url).await?;
        for session in &plan.sessions {
            Publisher::stream(redis.clone(), stream_key(STREAM_KEY, session))
                .send(&plan.log)
                .await?;
        }
        let start = Instant::now();
        plan.watched.iter().for_each(|path| self.ask_at(start, path, false));
        let mut before = 0;
        loop {
            sleep(QUIET).await;
            let answers = self.answers()?;
            ensure!(answers.refused == 0, "the gateway turned away a stream before the load began");
            if answers.served == plan.watched.len() && answers.bytes_read == before {
                self.record.lock().answers = Answers::default();
                return Ok(());
            }
            ensure!(start.elapsed() < SET_UP_PATIENCE, "the load's streams never settled");
            before = answers.bytes_read;
        }
    }

    /// Spreads the plan's writes and requests over the window. None waits for the gateway.
    pub fn begin(&mut self, plan: &Plan, start: Instant, window: Duration) {
        let time = move |nth: usize, count: usize| start + window * nth as u32 / count as u32;
        for (nth, path) in plan.requests.iter().enumerate() {
            self.ask_at(time(nth, plan.requests.len()), path, plan.leaves_unread);
        }
        let (url, writes) = (self.redis_url.clone(), plan.writes.clone());
        self.writer = Some(self.handle.spawn(async move {
            let mut log = Publisher::stream(connect(&url).await?, stream_key(STREAM_KEY, HEAVY));
            for (nth, batch) in writes.iter().enumerate() {
                sleep_until(time(nth, writes.len())).await;
                log.send(batch).await?;
            }
            Ok(())
        }));
    }

    /// What the gateway has answered since the set-up.
    pub async fn finish(&mut self) -> Result<Answers> {
        if let Some(writer) = self.writer.take() {
            writer.await??;
        }
        let deadline = Instant::now() + LAST_ANSWER_PATIENCE;
        loop {
            let answers = self.answers()?;
            if answers.served + answers.refused == answers.asked || Instant::now() > deadline {
                return Ok(answers);
            }
            sleep(Duration::from_millis(20)).await;
        }
    }

    fn answers(&self) -> Result<Answers> {
        let mut record = self.record.lock();
        record.error.take().map_or(Ok(record.answers), Err)
    }

    fn ask_at(&self, time: Instant, path: &str, leaves_unread: bool) {
        let (address, path, record) = (self.address.clone(), path.to_owned(), self.record.clone());
        record.lock().answers.asked += 1;
        self.handle.spawn(async move {
            sleep_until(time).await;
            if let Err(error) = ask(&address, &path, leaves_unread, &record).await {
                record.lock().error.get_or_insert(error.context(format!("GET {path}")));
            }
        });
    }
}

impl Drop for Crowd {
    fn drop(&mut self) {
        // A plain drop waits for the thread, which is not allowed within another runtime.
        self.runtime.take().into_iter().for_each(Runtime::shutdown_background);
    }
}

async fn ask(address: &str, path: &str, leaves_unread: bool, record: &Mutex<Record>) -> Result<()> {
    let mut socket = TcpStream::connect(address).await?;
    let request = format!("GET {path} HTTP/1.1\r\nhost: {address}\r\nconnection: close\r\n\r\n");
    socket.write_all(request.as_bytes()).await?;
    let mut beginning = Vec::with_capacity(2048);
    let is_served = loop {
        ensure!(socket.read_buf(&mut beginning).await? > 0, "the gateway closed the connection");
        if let Some(is_served) = verdict(&String::from_utf8_lossy(&beginning))? {
            break is_served;
        }
    };
    {
        let answers = &mut record.lock().answers;
        *if is_served { &mut answers.served } else { &mut answers.refused } += 1;
        answers.bytes_read += beginning.len();
    }
    if leaves_unread {
        return std::future::pending().await;
    }
    let mut buffer = vec![0; 64 << 10];
    // A gateway may end a stream to keep within a limit.
    while let Ok(read @ 1..) = socket.read(&mut buffer).await {
        record.lock().answers.bytes_read += read;
    }
    Ok(())
}

/// Whether an answer that begins so serves the request, or `None` if that does not show yet.
fn verdict(beginning: &str) -> Result<Option<bool>> {
    let Some((head, body)) = beginning.split_once("\r\n\r\n") else { return Ok(None) };
    Ok(match head.split(' ').nth(1).context("the answer has no status")? {
        "503" => Some(false),
        "200" if !head.contains("text/event-stream") => Some(true),
        "200" if body.contains("event: snapshot") => Some(true),
        "200" => body.contains("event: end").then_some(false),
        status => bail!("the gateway answered {status}: {body}"),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_refusal_is_a_503_or_a_stream_that_begins_with_its_end() {
        let stream = "HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\n\r\n";
        let verdict = |text: &str| verdict(text).ok();
        assert_eq!(verdict(stream), Some(None));
        assert_eq!(verdict(&format!("{stream}event: snapshot\n")), Some(Some(true)));
        assert_eq!(verdict(&format!("{stream}retry: 9\nevent: end\n")), Some(Some(false)));
        assert_eq!(verdict("HTTP/1.1 200 OK\r\n\r\n"), Some(Some(true)));
        assert_eq!(verdict("HTTP/1.1 503 Service Unavailable\r\n\r\n"), Some(Some(false)));
        assert_eq!(verdict("HTTP/1.1 404 Not Found\r\n\r\n"), None);
    }
}
