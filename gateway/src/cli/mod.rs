//! The command line.

mod demo;
mod export;
mod health;
mod project;
mod publish;
mod serve;
mod token;

use std::process::ExitCode;

use clap::{Parser, Subcommand};
use foldgate_projection::Registry;

/// Folds AI agent events from Redis Streams into view nodes, and streams their changes over SSE.
#[derive(Parser)]
#[command(name = "foldgate", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Serve(serve::Args),
    Publish(publish::Args),
    Project(project::Args),
    Export(export::Args),
    Token(token::Args),
    Health(health::Args),
    /// Run the gateway with a scripted agent, to watch in the built-in viewer
    ///
    /// It needs no Redis, and takes every flag and setting of `serve`.
    Demo(serve::Args),
}

/// Runs the `foldgate` command line with the definitions in `registry`.
///
/// It starts its own async runtime, so call it from a plain `main`.
pub fn run(registry: Registry) -> ExitCode {
    // An embedding program may have chosen a provider already, and that one serves as well.
    #[allow(
        deprecated,
        reason = "ring lacks only post-quantum key exchange, and builds far faster"
    )]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let outcome = match Cli::parse().command {
        Command::Serve(args) => serve::run(&args, &registry, async |_| Ok(())),
        Command::Publish(args) => publish::run(args, &registry),
        Command::Project(args) => project::run(&args, &registry),
        Command::Export(args) => export::run(&args),
        Command::Token(args) => token::run(&args),
        Command::Health(args) => health::run(&args),
        Command::Demo(mut args) => {
            args.index = true;
            serve::run(&args, &registry, demo::run)
        }
    };
    if let Err(error) = &outcome {
        eprintln!("error: {error:#}");
    }
    ExitCode::from(u8::from(outcome.is_err()))
}
