//! A real server. `REDIS_SERVER` names another binary to test, such as `valkey-server`.

use std::{cell::RefCell, process::Command};

use redis::{Connection, FromRedisValue, RedisResult};
use serde_json::Value;
use tempfile::TempDir;

use super::{Process, eventually, free_port};

pub struct Redis {
    pub port: u16,
    process: Process,
    connection: RefCell<Option<Connection>>,
    pub options: Vec<String>,
    directory: TempDir,
}

impl Redis {
    pub async fn start() -> Self {
        Self::start_with(&[]).await
    }

    /// Each of `options` is a line of its configuration file. One that starts with `sentinel` makes
    /// it a sentinel.
    pub async fn start_with(options: &[&str]) -> Self {
        let (port, directory) = (free_port(), TempDir::new().unwrap());
        let options: Vec<_> = options.iter().map(|line| line.to_string()).collect();
        let process = launch(port, &directory, &options).await;
        Self { port, process, connection: RefCell::default(), options, directory }
    }

    pub fn url(&self) -> String {
        format!("redis://127.0.0.1:{}", self.port)
    }

    pub fn signal(&self, name: &str) {
        self.process.signal(name);
    }

    pub fn kill(&mut self) {
        self.process.kill();
        self.connection.take();
    }

    /// Starts again with whatever was last saved.
    pub async fn restart(&mut self) {
        self.kill();
        self.process = launch(self.port, &self.directory, &self.options).await;
        eventually("Redis to load", async || self.try_run::<()>(&["PING"]).ok()).await;
    }

    pub fn try_run<T: FromRedisValue>(&self, command: &[&str]) -> RedisResult<T> {
        self.with_connection(|connection| {
            redis::cmd(command[0]).arg(&command[1..]).query(connection)
        })
    }

    pub fn run<T: FromRedisValue>(&self, command: &[&str]) -> T {
        self.try_run(command).unwrap_or_else(|error| panic!("{command:?}: {error}"))
    }

    /// Runs the commands in one transaction.
    pub fn atomically(&self, commands: impl IntoIterator<Item = Vec<String>>) {
        let mut transaction = redis::pipe();
        for command in commands {
            transaction.cmd(&command[0]).arg(&command[1..]).ignore();
        }
        self.with_connection(|connection| transaction.atomic().exec(connection)).unwrap();
    }

    /// Appends unnumbered entries.
    pub fn append<'a>(&self, session: &str, events: impl IntoIterator<Item = &'a Value>) {
        self.atomically(events.into_iter().map(|event| Self::xadd(session, "*", None, event)));
    }

    pub fn append_numbered(&self, session: &str, seq: usize, event: &Value) {
        self.atomically([Self::xadd(session, "*", Some(seq), event)]);
    }

    /// Whether any key has this text, even in a checkpoint's packed form.
    pub fn holds(&self, text: &str) -> bool {
        self.holds_in("*", text)
    }

    /// The same for the keys that fit a pattern.
    pub fn holds_in(&self, pattern: &str, text: &str) -> bool {
        self.run::<Vec<String>>(&["KEYS", pattern]).iter().any(|key| {
            let reads = [&["XRANGE", key, "-", "+"][..], &["HGETALL", key], &["GET", key]];
            let checkpoint = self.try_run::<Vec<u8>>(&["GETRANGE", key, "8", "-1"]);
            let unpacked = checkpoint.ok().and_then(|it| zstd::decode_all(&*it).ok());
            String::from_utf8_lossy(&unpacked.unwrap_or_default()).contains(text)
                || reads.iter().any(|read| {
                    format!("{:?}", self.try_run::<redis::Value>(read).ok()).contains(text)
                })
        })
    }

    /// Makes it refuse every command that would add to it, or take them again.
    pub fn set_full(&self, is_full: bool) {
        self.run::<()>(&["CONFIG", "SET", "maxmemory", if is_full { "1" } else { "0" }]);
    }

    pub fn key(session: &str) -> String {
        format!("agent:{session}:events")
    }

    pub fn xadd(session: &str, id: &str, seq: Option<usize>, event: &Value) -> Vec<String> {
        let mut command =
            vec!["XADD".into(), Self::key(session), id.into(), "event".into(), event.to_string()];
        command.extend(seq.into_iter().flat_map(|seq| ["seq".into(), seq.to_string()]));
        command
    }

    fn with_connection<T>(
        &self,
        act: impl FnOnce(&mut Connection) -> RedisResult<T>,
    ) -> RedisResult<T> {
        let mut connection = match self.connection.take() {
            Some(connection) => connection,
            None => redis::Client::open(self.url())?.get_connection()?,
        };
        let reply = act(&mut connection)?;
        self.connection.replace(Some(connection));
        Ok(reply)
    }
}

async fn launch(port: u16, directory: &TempDir, options: &[String]) -> Process {
    let file = directory.path().join("redis.conf");
    std::fs::write(&file, format!("bind 127.0.0.1\nport {port}\n{}\n", options.join("\n")))
        .unwrap();
    let mut command =
        Command::new(std::env::var_os("REDIS_SERVER").unwrap_or("redis-server".into()));
    command.current_dir(directory).arg(file);
    if options.iter().any(|line| line.starts_with("sentinel")) {
        command.arg("--sentinel");
    } else {
        command.args(["--save", "", "--repl-diskless-sync-delay", "0"]);
    }
    let mut process = Process::spawn(&mut command);
    process.until_it_listens(port).await;
    process
}
