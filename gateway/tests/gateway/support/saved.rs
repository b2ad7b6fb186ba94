//! Saved logs, and the commands that read them.

use std::{fs, io::Write, process::Stdio};

use serde_json::Value;
use tempfile::NamedTempFile;

use super::{View, foldgate};

pub const ALL_TARGETS: &str = "chat,status,tools,model,analytics,state";

pub fn lines(events: &[Value]) -> String {
    events.iter().map(|event| format!("{event}\n")).collect()
}

pub fn zstd_frame(text: &str) -> Vec<u8> {
    zstd::encode_all(text.as_bytes(), 0).unwrap()
}

pub fn with_seq(mut event: Value, seq: usize) -> Value {
    event["seq"] = seq.into();
    event
}

pub fn numbered(events: Vec<Value>) -> Vec<Value> {
    events.into_iter().enumerate().map(|(seq, event)| with_seq(event, seq)).collect()
}

pub struct SavedFile(NamedTempFile);

impl SavedFile {
    pub fn new(bytes: impl AsRef<[u8]>) -> Self {
        let file = Self(NamedTempFile::new().unwrap());
        file.add(bytes);
        file
    }

    pub fn add(&self, bytes: impl AsRef<[u8]>) {
        self.0.as_file().write_all(bytes.as_ref()).unwrap();
    }

    pub fn truncate(&self) {
        fs::write(self.path(), "").unwrap();
    }

    pub fn path(&self) -> &str {
        self.0.path().to_str().unwrap()
    }

    pub fn project(&self, flags: &[&str]) -> Ran {
        run(&[&["project", self.path(), "--targets", ALL_TARGETS], flags].concat(), b"")
    }

    pub fn publish(&self, session: &str, to: &str, flags: &[&str]) -> Ran {
        run(&[&["publish", self.path(), "--session", session, "--to", to], flags].concat(), b"")
    }
}

#[derive(Debug)]
pub struct Ran {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Ran {
    #[track_caller]
    pub fn succeeds_saying(self, text: &str) -> Self {
        assert!(self.code == Some(0) && self.stderr.contains(text), "{self:?}");
        self
    }

    #[track_caller]
    pub fn fails_saying(self, text: &str) -> Self {
        assert!(self.code == Some(1) && self.stderr.contains(text), "{self:?}");
        self
    }

    #[track_caller]
    pub fn view(&self) -> View {
        assert_eq!(self.code, Some(0), "{self:?}");
        View::of(&serde_json::from_str(&self.stdout).unwrap())
    }
}

/// Runs the binary to its end, with `input` on a pipe.
pub fn run(arguments: &[&str], input: &[u8]) -> Ran {
    run_with(&[], arguments, input)
}

pub fn run_with(variables: &[(&str, &str)], arguments: &[&str], input: &[u8]) -> Ran {
    let mut command = foldgate();
    command.envs(variables.iter().copied());
    command.args(arguments).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn().unwrap();
    child.stdin.take().unwrap().write_all(input).unwrap();
    let output = child.wait_with_output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    Ran { code: output.status.code(), stdout: text(output.stdout), stderr: text(output.stderr) }
}
