//! `foldgate token`: signs a token with the gateway's secret.

use std::{io::Write, path::PathBuf, time::Duration};

use anyhow::{Context, ensure};
use foldgate_projection::{Parts, Targets};
use humantime_serde::re::humantime::parse_duration;
use jsonwebtoken::{EncodingKey, Header};
use serde_json::{Value, json};

use crate::{
    clock::unix_millis,
    session_id::{BadSessionId, SessionId},
    settings::Sources,
};

/// Print a token signed with FOLDGATE_AUTH_SECRET
///
/// The secret, the issuer, the audience and the names of claims are read as `serve` reads them.
#[derive(clap::Args)]
pub struct Args {
    /// A session that it may read; a trailing * matches a prefix. Repeat it for more
    #[arg(long, value_name = "ID", required = true, value_delimiter = ',', value_parser = pattern)]
    session: Vec<String>,
    /// The targets that it may read [default: chat,status,tools,analytics]
    #[arg(long, value_name = "LIST")]
    targets: Option<Targets>,
    /// Parts that it never sees: reasoning, context, toolArguments, toolResults
    #[arg(long, value_name = "LIST")]
    hide: Option<Parts>,
    /// Let it append to those sessions
    #[arg(long)]
    publish: bool,
    /// Let it read those sessions' logs and the model's history, without letting it append
    #[arg(long)]
    inspect: bool,
    /// Let it erase those sessions
    #[arg(long)]
    erase: bool,
    /// How long it lasts
    #[arg(long, value_name = "TIME", default_value = "1h", value_parser = parse_duration)]
    ttl: Duration,
    /// A TOML file of settings
    #[arg(long, value_name = "FILE", env = "FOLDGATE_CONFIG")]
    config: Option<PathBuf>,
}

pub fn run(args: &Args) -> anyhow::Result<()> {
    ensure!(args.ttl.as_secs() > 0, "--ttl must be at least 1s");
    let settings = Sources::new(args.config.clone(), &json!({}))?.load()?;
    let secret = settings
        .auth_secret
        .as_ref()
        .context("set FOLDGATE_AUTH_SECRET to the gateway's secret")?;
    let key = EncodingKey::from_secret(secret.expose().as_bytes());
    let key = key.ok().context("setting `auth-secret` is empty")?;
    let claims = [
        ("exp".into(), json!(unix_millis().div_ceil(1000).saturating_add(args.ttl.as_secs()))),
        ("iss".into(), json!(settings.auth_issuer)),
        (settings.auth_audience_claim.clone(), json!(settings.auth_audience.0.first())),
        (settings.own_claim("sessions"), json!(args.session)),
        (settings.own_claim("targets"), json!(args.targets.map(names))),
        (settings.own_claim("hide"), json!(args.hide.map(names))),
        (settings.own_claim("publish"), json!(args.publish.then_some(true))),
        (settings.own_claim("inspect"), json!(args.inspect.then_some(true))),
        (settings.own_claim("erase"), json!(args.erase.then_some(true))),
    ];
    let claims: Value = claims.into_iter().filter(|(_, value)| !value.is_null()).collect();
    Ok(writeln!(std::io::stdout(), "{}", jsonwebtoken::encode(&Header::default(), &claims, &key)?)?)
}

fn pattern(text: &str) -> Result<String, BadSessionId> {
    if text != "*" {
        text.strip_suffix('*').unwrap_or(text).parse::<SessionId>()?;
    }
    Ok(text.into())
}

fn names(set: impl ToString) -> Vec<String> {
    set.to_string().split_terminator(',').map(Into::into).collect()
}
