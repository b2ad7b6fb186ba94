//! A child process: starting it, measuring it and ending it.

use std::{
    fs,
    process::{Child, Command, ExitStatus, Stdio},
    time::{Duration, Instant},
};

use anyhow::{Context, Result, bail};
use nix::{
    sys::signal::{Signal, kill},
    time::clock_getcpuclockid,
    unistd::Pid,
};
use rlimit::Resource;
use tempfile::NamedTempFile;

use super::Cores;

const PATIENCE: Duration = Duration::from_secs(20);
const POLL: Duration = Duration::from_millis(5);

pub struct Process {
    name: String,
    child: Child,
    output: NamedTempFile,
}

impl Process {
    pub fn spawn(command: &mut Command, cores: &Cores) -> Result<Self> {
        let name = command.get_program().display().to_string();
        let output = NamedTempFile::new()?;
        let file = output.as_file();
        command.stdin(Stdio::null()).stdout(file.try_clone()?).stderr(file.try_clone()?);
        let child = cores.run(|| command.spawn())?;
        let child = child.with_context(|| format!("cannot run {name}; is it installed?"))?;
        Ok(Self { name, child, output })
    }

    pub async fn wait_until(&mut self, is_ready: impl AsyncFn() -> bool) -> Result<()> {
        self.wait_up_to(PATIENCE, is_ready).await
    }

    pub async fn wait_up_to(
        &mut self,
        patience: Duration,
        is_ready: impl AsyncFn() -> bool,
    ) -> Result<()> {
        let deadline = Instant::now() + patience;
        loop {
            self.ensure_running()?;
            if tokio::time::timeout(patience, is_ready()).await == Ok(true) {
                return Ok(());
            }
            if Instant::now() > deadline {
                bail!("{} was not ready after {patience:?}{}", self.name, self.last_words());
            }
            tokio::time::sleep(POLL).await;
        }
    }

    pub fn ensure_running(&mut self) -> Result<()> {
        match self.child.try_wait()? {
            Some(status) => Err(self.exited(status)),
            None => Ok(()),
        }
    }

    pub fn terminate(&self) -> Result<()> {
        Ok(kill(self.pid(), Signal::SIGTERM)?)
    }

    /// Stops it where it is. Dropping it kills it all the same.
    pub fn pause(&self) -> Result<()> {
        Ok(kill(self.pid(), Signal::SIGSTOP)?)
    }

    pub fn resume(&self) -> Result<()> {
        Ok(kill(self.pid(), Signal::SIGCONT)?)
    }

    /// Waits for it to exit with status 0.
    pub async fn finish(mut self) -> Result<()> {
        let deadline = Instant::now() + PATIENCE;
        while Instant::now() < deadline {
            match self.child.try_wait()? {
                Some(status) if status.success() => return Ok(()),
                Some(status) => return Err(self.exited(status)),
                None => tokio::time::sleep(POLL).await,
            }
        }
        bail!("{} was still running {PATIENCE:?} after SIGTERM{}", self.name, self.last_words())
    }

    /// Its own id and its children's, since nginx does its work in a child.
    pub fn family(&self) -> Vec<Pid> {
        let everyone = procfs::process::all_processes().into_iter().flatten();
        let children = everyone
            .filter_map(|process| process.ok()?.stat().ok())
            .filter(|stat| stat.ppid == self.pid().as_raw())
            .map(|stat| Pid::from_raw(stat.pid));
        [self.pid()].into_iter().chain(children).collect()
    }

    /// The family's proportional set size, in bytes.
    pub fn memory(&self) -> Result<u64> {
        let size = |pid: Pid| {
            let rollup = procfs::process::Process::new(pid.as_raw())?.smaps_rollup()?;
            let pss = rollup.memory_map_rollup.iter().find_map(|map| map.extension.map.get("Pss"));
            pss.copied().context("the kernel reports no PSS")
        };
        self.family().into_iter().map(size).sum()
    }

    /// The most that has been resident in it at any moment, in bytes.
    pub fn peak_memory(&self) -> Result<u64> {
        let status = procfs::process::Process::new(self.pid().as_raw())?.status()?;
        Ok(status.vmhwm.context("the kernel reports no peak memory")? * 1024)
    }

    /// Past this much address space its allocations fail. If it then aborts, it dumps no core.
    pub fn cap_memory(&self, bytes: u64) -> Result<()> {
        for (resource, limit) in [(Resource::AS, bytes), (Resource::CORE, 0)] {
            let limit = limit.min(resource.get_hard()?);
            rlimit::prlimit(self.pid().as_raw(), resource, Some((limit, limit)), None)?;
        }
        Ok(())
    }

    fn pid(&self) -> Pid {
        Pid::from_raw(self.child.id().cast_signed())
    }

    fn exited(&self, status: ExitStatus) -> anyhow::Error {
        anyhow::anyhow!("{} ended with {status}{}", self.name, self.last_words())
    }

    fn last_words(&self) -> String {
        let output = fs::read_to_string(&self.output).unwrap_or_default();
        let lines: Vec<_> = output.lines().rev().take(10).collect();
        lines.iter().rev().flat_map(|line| ["\n  ", line]).collect()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        // Once it has been reaped, its id may belong to someone else.
        if let Ok(None) = self.child.try_wait() {
            for pid in self.family() {
                let _ = kill(pid, Signal::SIGKILL);
            }
            let _ = self.child.wait();
        }
    }
}

/// How long the scheduler has run these processes, in the kernel too. Unlike a sum over
/// `/proc/PID/task`, the clock keeps the time of threads that have ended.
pub fn cpu_time(pids: &[Pid]) -> Result<Duration> {
    pids.iter().map(|pid| Ok(Duration::from(clock_getcpuclockid(*pid)?.now()?))).sum()
}
