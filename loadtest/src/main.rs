//! Tests a `foldgate` binary from the outside: its cost beside its peers, and its views under
//! faults. It needs Linux, for `/proc` and for pinning processes to cores.

mod bench;
mod chaos;
mod client;
mod servers;
mod summary;
mod terminal;
mod transcript;
mod wait;

use std::process::ExitCode;

use anyhow::{Result, bail};
use clap::Parser;
use tokio::signal::unix::{SignalKind, signal};

/// Load, fault and peer tests for Foldgate.
#[derive(Parser)]
#[command(version)]
enum Command {
    Bench(Box<bench::Options>),
    Chaos(chaos::Options),
    /// The relay that `bench` starts as its floor.
    #[command(hide = true)]
    BareLoop {
        port: u16,
    },
    /// The folding server that `bench` starts as the gateway's limit.
    #[command(hide = true)]
    PlainLoop {
        port: u16,
        redis_port: u16,
    },
}

fn main() -> ExitCode {
    run(Command::parse()).unwrap_or_else(|error| {
        eprintln!("error: {error:#}");
        ExitCode::FAILURE
    })
}

fn run(command: Command) -> Result<ExitCode> {
    rlimit::increase_nofile_limit(u64::MAX)?;
    // An error means that a provider is installed already.
    #[expect(deprecated, reason = "ring is the one provider that the workspace builds")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    match command {
        Command::Bench(options) => {
            // Before the runtime starts, so that its threads inherit the pinning.
            let cores = options.claim_cores()?;
            until_interrupted(bench::run(*options, cores))
        }
        Command::Chaos(options) => until_interrupted(chaos::run(options)),
        Command::BareLoop { port } => servers::bare_loop::serve(port),
        Command::PlainLoop { port, redis_port } => servers::plain_loop::serve(port, redis_port),
    }
}

/// A signal drops `work`, and with it every child process and temporary directory.
fn until_interrupted(work: impl Future<Output = Result<ExitCode>>) -> Result<ExitCode> {
    tokio::runtime::Runtime::new()?.block_on(async {
        let mut interrupt = signal(SignalKind::interrupt())?;
        let mut terminate = signal(SignalKind::terminate())?;
        let mut hangup = signal(SignalKind::hangup())?;
        tokio::select! {
            biased;
            _ = interrupt.recv() => bail!("interrupted"),
            _ = terminate.recv() => bail!("terminated"),
            _ = hangup.recv() => bail!("hung up"),
            outcome = work => outcome,
        }
    })
}
