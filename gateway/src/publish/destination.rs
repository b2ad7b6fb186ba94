//! A session to publish to, in Redis or behind a gateway.

use std::sync::Arc;

use anyhow::{Context, bail};

use crate::{
    archive::{Archive, Intent},
    log::{self, Digest, Log, NewEvent, RedisLog},
    remote::{Failure, Gateway},
    session_id::SessionId,
    settings::{Secret, Settings},
};

pub struct Destination {
    pub(super) session: SessionId,
    route: Route,
}

enum Route {
    Redis(Arc<dyn Log>),
    Gateway(Gateway),
}

impl Destination {
    /// No error repeats the URL, which may hold a password.
    pub async fn open(
        url: &Secret,
        session: SessionId,
        token: Option<Secret>,
        settings: &Settings,
    ) -> anyhow::Result<Self> {
        let route = match url.expose().split_once("://").map(|(scheme, _)| scheme) {
            Some("http" | "https") => {
                let url = url.expose().parse().context("the URL in --to cannot be used")?;
                Route::Gateway(Gateway::new(url, &session, token)?)
            }
            Some(scheme) if scheme.starts_with("redis") || scheme.starts_with("valkey") => {
                let redis = Arc::new(RedisLog::connect_now(url, settings).await?);
                Route::Redis(match &settings.archive_url {
                    Some(url) => {
                        Arc::new(Archive::open(url, Intent::Reading, redis, settings).await?)
                    }
                    None => redis.check_unarchived(&session).await.map(|()| redis)?,
                })
            }
            _ => bail!("--to must start with redis://, rediss://, http:// or https://"),
        };
        Ok(Self { session, route })
    }

    /// Redis stores anything, and viewers get a notice for it. A gateway refuses a bad event.
    pub(super) fn takes_bad_events(&self) -> bool {
        matches!(self.route, Route::Redis(_))
    }

    pub(super) async fn digest(&self) -> Result<Digest, Failure> {
        match &self.route {
            Route::Redis(log) => Ok(Digest::of(&**log, &self.session).await?),
            Route::Gateway(gateway) => gateway.digest().await,
        }
    }

    /// `events` have consecutive numbers.
    pub(super) async fn append(&self, events: &[NewEvent]) -> Result<(), Failure> {
        match &self.route {
            Route::Redis(log) => Ok(log.streams().append(&self.session, events).await.map(drop)?),
            Route::Gateway(gateway) => gateway.append(events).await,
        }
    }
}

impl From<log::Error> for Failure {
    fn from(error: log::Error) -> Self {
        match &error {
            // Redis also refuses while it loads, fails over or is short of memory.
            log::Error::Refused(cause) if !cause.to_lowercase().contains("noperm") => {
                Self::Passing(error.into())
            }
            log::Error::Unreachable | log::Error::Changing | log::Error::ArchiveAway => {
                Self::Passing(error.into())
            }
            _ => Self::Lasting(error.into()),
        }
    }
}
