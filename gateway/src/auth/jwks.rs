//! An identity provider's published keys, kept fresh by a task of their own.

use std::{sync::Arc, time::Duration};

use anyhow::{Context, ensure};
use jsonwebtoken::Algorithm;
use serde::Deserialize;
use tokio::sync::{Notify, watch};
use url::Url;

use super::{Denial, key::Key};
use crate::{telemetry::METRICS, user_agent::USER_AGENT};

/// The least time between two fetches, so that made-up key ids cannot flood the provider.
const PAUSE: Duration = Duration::from_secs(2);
const TIMEOUT: Duration = Duration::from_secs(5);
const MAX_BYTES: usize = 1 << 20;

pub struct Jwks {
    cache: watch::Receiver<Cache>,
    wanted: Arc<Notify>,
}

#[derive(Default)]
struct Cache {
    /// From the last fetch that worked.
    keys: Vec<Key>,
    is_failing: bool,
}

impl Jwks {
    pub fn start(url: &str, pinned: Option<Algorithm>, refresh: Duration) -> anyhow::Result<Self> {
        let url = Url::parse(url)?;
        ensure!(
            ["https", "http"].contains(&url.scheme()),
            "it must start with https:// or http://"
        );
        let client =
            reqwest::Client::builder().user_agent(USER_AGENT).https_only(url.scheme() == "https");
        let provider = Provider { client: client.timeout(TIMEOUT).build()?, url, pinned };
        let (updates, cache) = watch::channel(Cache::default());
        let wanted = Arc::new(Notify::new());
        tokio::spawn(provider.keep_fresh(updates, wanted.clone(), refresh));
        Ok(Self { cache, wanted })
    }

    /// The keys of that id, or all of them for a token that names none. An unknown id waits for the
    /// next fetch, since it may be the first sign of a rotation.
    pub async fn find(&self, id: Option<&str>) -> Result<Vec<Key>, Denial> {
        let mut cache = self.cache.clone();
        if let Ok(keys) = cache.borrow_and_update().find(id) {
            return Ok(keys);
        }
        self.wanted.notify_one();
        cache.changed().await.map_err(|_| Denial::KeysUnavailable)?;
        cache.borrow().find(id)
    }
}

impl Cache {
    fn find(&self, id: Option<&str>) -> Result<Vec<Key>, Denial> {
        let keys = self.keys.iter().filter(|key| id.is_none() || key.id.as_deref() == id);
        match keys.cloned().collect::<Vec<_>>() {
            keys if !keys.is_empty() => Ok(keys),
            _ if self.is_failing => Err(Denial::KeysUnavailable),
            _ => Err(Denial::UnknownKey),
        }
    }
}

struct Provider {
    client: reqwest::Client,
    url: Url,
    pinned: Option<Algorithm>,
}

impl Provider {
    async fn keep_fresh(self, cache: watch::Sender<Cache>, wanted: Arc<Notify>, refresh: Duration) {
        loop {
            let fetched = self.fetch().await;
            let is_failing = fetched.is_err();
            METRICS.jwks_fetches.count(if is_failing { "failed" } else { "ok" });
            match &fetched {
                Err(error) if !cache.borrow().is_failing => {
                    tracing::warn!("cannot fetch the JWKS: {error:#}; known keys stay in use");
                }
                Ok(keys) if keys.is_empty() => tracing::warn!("the JWKS holds no usable key"),
                Ok(_) if cache.borrow().is_failing => tracing::info!("fetched the JWKS again"),
                _ => {}
            }
            cache.send_modify(|cache| {
                cache.is_failing = is_failing;
                if let Ok(keys) = fetched {
                    cache.keys = keys;
                }
            });
            tokio::time::sleep(PAUSE).await;
            if !is_failing {
                let _ =
                    tokio::time::timeout(refresh.saturating_sub(PAUSE), wanted.notified()).await;
            }
        }
    }

    async fn fetch(&self) -> anyhow::Result<Vec<Key>> {
        #[derive(Deserialize)]
        struct KeySet {
            keys: Vec<serde_json::Value>,
        }

        // The URL may hold a password.
        let response = self.client.get(self.url.clone()).send().await;
        let response = response.and_then(reqwest::Response::error_for_status);
        let mut response = response.map_err(reqwest::Error::without_url)?;
        let mut body = Vec::new();
        while let Some(chunk) = response.chunk().await.map_err(reqwest::Error::without_url)? {
            body.extend(chunk);
            ensure!(body.len() <= MAX_BYTES, "the answer is over 1 MiB");
        }
        let set: KeySet = serde_json::from_slice(&body).context("the answer is not a key set")?;
        // A set may hold keys for other uses, which must not spoil the rest.
        let key = |jwk| Key::from_jwk(serde_json::from_value(jwk)?, self.pinned);
        let skip = |error: &anyhow::Error| tracing::debug!("skipped a key of the JWKS: {error}");
        Ok(set.keys.into_iter().filter_map(|jwk| key(jwk).inspect_err(skip).ok()).collect())
    }
}
