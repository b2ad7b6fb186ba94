//! `foldgate publish`: appends a saved log to a session.

use std::path::PathBuf;

use foldgate_projection::Registry;

use crate::{
    publish::{Destination, Job, Start},
    saved::Source,
    session_id::SessionId,
    settings::{Secret, Sources},
};

/// Append a saved log, or a live one, to a session
///
/// Events keep the log's numbers or count from 0, so running it again adds only what the session
/// lacks. A session that holds other events is refused. Outages are retried for a minute, and with
/// --follow for as long as they last.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  foldgate publish run.jsonl --session s1 --to redis://127.0.0.1:6379 --pace
  curl -sN $AGENT_URL | foldgate publish - --session s2 --to http://127.0.0.1:8080")]
pub struct Args {
    /// JSON Lines, a JSON array or an SSE capture, plain or zstd; - for standard input
    file: PathBuf,
    /// The session to append to
    #[arg(long, value_name = "ID")]
    session: SessionId,
    /// A Redis URL, or a gateway's http:// or https:// address
    #[arg(long, value_name = "URL")]
    to: Secret,
    /// Keep reading as the file grows. Stop it and start it again at any time
    #[arg(long)]
    follow: bool,
    /// Replay at the speed of the log's timestamps, with pauses cut to 2s, or at 50 events a second
    /// where it has none
    #[arg(long)]
    pace: bool,
    /// Add the whole log after whatever the session holds. To resume an append that was stopped,
    /// give the number at which it began
    #[arg(long, value_name = "SEQ", require_equals = true)]
    append: Option<Option<u64>>,
    /// A TOML file with the stream key, event field, archive, limits and plugins to go by
    #[arg(long, value_name = "FILE", env = "FOLDGATE_CONFIG")]
    config: Option<PathBuf>,
    /// A token that lets its bearer publish to the session, for a gateway with auth
    #[arg(long, env = "FOLDGATE_TOKEN", hide_env_values = true)]
    token: Option<Secret>,
}

pub fn run(args: Args, base: &Registry) -> anyhow::Result<()> {
    let settings = Sources::new(args.config, &())?.load()?;
    let job = Job {
        source: Source { path: args.file, follow: args.follow },
        start: match args.append {
            None => Start::Beginning,
            Some(None) => Start::End,
            Some(Some(seq)) => Start::At(seq),
        },
        pace: args.pace,
        registry: settings.registry(base)?,
        limits: settings.limits(),
        event_field: settings.event_field.clone(),
    };
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
        job.run(Destination::open(&args.to, args.session, args.token, &settings).await?).await
    })
}
