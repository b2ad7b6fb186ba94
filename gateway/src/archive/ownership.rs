//! A store belongs to one deployment. It holds an identity, and that deployment's Redis names it.
//!
//! | Redis names | The store has | So it is |
//! |---|---|---|
//! | this identity | an identity | ours |
//! | another | any, or none | refused |
//! | none | none | new, or begun by 0.2: it is given one |
//! | none | an identity | ours if it was before, or once its keeper has fallen silent |
//!
//! In the last row, Redis has either lost its data, or is a second deployment's with the same settings.

use std::{
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::SeqCst},
    },
    time::Duration,
};

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use serde_json::json;
use tokio::time::sleep;

use super::store::{Bucket, Folder, Intent, names};
use crate::{
    clock::unix_millis,
    log::{Error, Listed, RedisLog, Result, Streams},
    session_id::SessionId,
    settings::{KeyPattern, Settings},
};

const CHECK_EVERY: Duration = Duration::from_secs(2);
const SIGN_EVERY: Duration = Duration::from_secs(30);
/// After this long with no new sign, the store's keeper is taken to be gone.
const SILENCE: Duration = Duration::from_secs(3 * 60);

/// This and the sign of life are stored formats.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Identity {
    id: String,
    stream_key: KeyPattern,
}

#[derive(Serialize, Deserialize)]
struct SignOfLife {
    /// In Unix milliseconds.
    at: u64,
}

#[derive(Clone, Default, PartialEq)]
enum OwnershipState {
    #[default]
    Unchecked,
    Owner,
    /// The store was begun by 0.2, and has no room for an identity yet.
    Adopting,
    /// It may read, while it waits to see whether the keeper goes on.
    Guest,
    Refused(String),
}

pub struct Ownership {
    redis: Arc<RedisLog>,
    bucket: Arc<Bucket>,
    intent: Intent,
    stream_key: KeyPattern,
    pub(super) check_every: Duration,
    state: Mutex<OwnershipState>,
    /// One check is made at a time.
    history: tokio::sync::Mutex<History>,
    /// The count of doubts about Redis at which the catalog was last marked as incomplete.
    catalog_doubted_at: AtomicU64,
}

#[derive(Default)]
struct History {
    /// The identity that Redis has been seen to name.
    owned: Option<String>,
    /// The sign of life that it first saw as a guest, and whether another has followed.
    sign: Option<u64>,
    has_seen_keeper: bool,
}

impl Ownership {
    pub(super) fn new(
        redis: Arc<RedisLog>,
        bucket: Arc<Bucket>,
        intent: Intent,
        settings: &Settings,
    ) -> Self {
        Self {
            redis,
            bucket,
            intent,
            stream_key: settings.stream_key.clone(),
            check_every: CHECK_EVERY.max(settings.slowest_poll),
            state: Mutex::default(),
            history: Default::default(),
            catalog_doubted_at: 0.into(),
        }
    }

    pub(super) fn check_not_refused(&self) -> Result<()> {
        match &*self.state.lock() {
            OwnershipState::Refused(cause) => Err(Error::WrongStore(cause.clone())),
            _ => Ok(()),
        }
    }

    /// It goes by the last check, which is at most a few seconds old.
    pub(super) async fn check_readable(&self) -> Result<()> {
        if *self.state.lock() == OwnershipState::Unchecked {
            self.check().await?;
        }
        self.check_not_refused()
    }

    /// It asks Redis and the store afresh, as it must before anything is removed from either.
    pub(super) async fn check_owned(&self, is_for_erasing: bool) -> Result<()> {
        match self.check().await? {
            OwnershipState::Owner => Ok(()),
            OwnershipState::Adopting if is_for_erasing => Ok(()),
            OwnershipState::Adopting => Err(Error::ArchiveAway),
            OwnershipState::Refused(cause) => Err(Error::WrongStore(cause)),
            _ => Err(Error::WrongStore(GUEST.into())),
        }
    }

    /// What the catalog says. A Redis that has gone back may wrongly say that it lists every session.
    pub(super) async fn listed(&self, session: &SessionId) -> Result<Listed> {
        let doubted_at = self.catalog_doubted_at.load(SeqCst);
        let mut listed = self.redis.listed(session).await?;
        listed.is_complete &= doubted_at == self.redis.signals().doubts();
        Ok(listed)
    }

    /// Keeps the state up to date, and puts back what Redis loses of it.
    pub(super) async fn start_watching(self: &Arc<Self>) {
        let _ = self.watch().await;
        let ownership = self.clone();
        tokio::spawn(async move {
            loop {
                sleep(ownership.check_every).await;
                let _ = ownership.watch().await;
            }
        });
    }

    async fn watch(&self) -> Result<()> {
        let Self { state, history, catalog_doubted_at, .. } = self;
        let doubts = self.redis.signals().doubts();
        if catalog_doubted_at.load(SeqCst) != doubts {
            self.redis.doubt_catalog().await?;
            catalog_doubted_at.store(doubts, SeqCst);
        }
        let is_owner = *state.lock() == OwnershipState::Owner;
        if !is_owner || self.redis.named_store().await? != history.lock().await.owned {
            self.check().await?;
        }
        Ok(())
    }

    /// For the keeper, which thereby keeps a second deployment out of the store. It never returns.
    pub async fn give_signs_of_life(self: Arc<Self>) {
        loop {
            let is_owner = *self.state.lock() == OwnershipState::Owner;
            let is_given = is_owner && self.give_sign().await.is_ok();
            sleep(if is_given { SIGN_EVERY } else { CHECK_EVERY }).await;
        }
    }

    async fn give_sign(&self) -> Result<()> {
        // A directory that is no longer mounted must not be made again.
        self.bucket.check_present().await?;
        let sign = json!(SignOfLife { at: unix_millis() }).to_string();
        self.bucket.replace(names::SIGN_OF_LIFE, sign.into()).await
    }

    async fn check(&self) -> Result<OwnershipState> {
        // Redis is asked first, since a replica that adopts a store names it last.
        let (named, identity) = (self.redis.named_store().await?, self.identity().await);
        let mut history = self.history.lock().await;
        let judged = async { self.judge(named, identity?, &mut history).await };
        let state = match judged.await {
            Err(Error::WrongStore(cause)) => OwnershipState::Refused(cause),
            state => state?,
        };
        let old = std::mem::replace(&mut *self.state.lock(), state.clone());
        match &state {
            _ if old == state || self.intent == Intent::Reading => {}
            OwnershipState::Refused(cause) => {
                tracing::error!("{}", Error::WrongStore(cause.clone()))
            }
            OwnershipState::Guest => {
                tracing::warn!("only reading the `archive-url` for now: {GUEST}")
            }
            OwnershipState::Owner if old != OwnershipState::Unchecked => {
                tracing::info!("the `archive-url` is this deployment's own");
            }
            _ => {}
        }
        Ok(state)
    }

    async fn judge(
        &self,
        named: Option<String>,
        identity: Option<Identity>,
        history: &mut History,
    ) -> Result<OwnershipState> {
        match &identity {
            Some(identity) => self.check_stream_key(identity)?,
            // It was there before, so it may only be unmounted.
            None if history.owned.is_some() => self.bucket.check_present().await?,
            None => {}
        }
        let id = match (&named, identity) {
            (Some(_), None) => return Err(Error::WrongStore(ANOTHER.into())),
            (Some(_), Some(identity)) => identity.id,
            (None, _) if self.intent == Intent::Reading => return Ok(OwnershipState::Guest),
            (None, Some(identity)) if history.owned.as_ref() == Some(&identity.id) => identity.id,
            (None, Some(identity)) => {
                self.check_has_listed_sessions().await?;
                if !self.is_keeper_gone(history).await? {
                    return Ok(OwnershipState::Guest);
                }
                identity.id
            }
            (None, None) => {
                self.check_has_listed_sessions().await?;
                match self.give_identity().await {
                    Err(Error::ArchiveAway) => {
                        return self
                            .bucket
                            .check_present()
                            .await
                            .map(|()| OwnershipState::Adopting);
                    }
                    id => id?,
                }
            }
        };
        let named = match named {
            Some(named) => named,
            None => self.redis.name_store(&id).await?,
        };
        if named != id {
            return Err(Error::WrongStore(ANOTHER.into()));
        }
        *history = History { owned: Some(id), ..History::default() };
        Ok(OwnershipState::Owner)
    }

    async fn identity(&self) -> Result<Option<Identity>> {
        let damaged = |_| Error::WrongStore(format!("its {} is damaged", names::IDENTITY));
        let object = self.bucket.get(names::IDENTITY).await?;
        object.map(|json| serde_json::from_slice(&json).map_err(damaged)).transpose()
    }

    /// Gives the store's id, which is another replica's choice if that one came first.
    async fn give_identity(&self) -> Result<String> {
        let id = format!("{:032x}", fastrand::u128(..));
        let identity = json!(Identity { id, stream_key: self.stream_key.clone() });
        self.bucket.create(names::IDENTITY, identity.to_string().into()).await?;
        let identity = self.identity().await?.ok_or(Error::ArchiveAway)?;
        self.check_stream_key(&identity).map(|()| identity.id)
    }

    fn check_stream_key(&self, Identity { stream_key, .. }: &Identity) -> Result<()> {
        if *stream_key == self.stream_key {
            return Ok(());
        }
        Err(Error::WrongStore(format!(
            "it was made for the `stream-key` {}; give each deployment a store of its own",
            String::from(stream_key.clone())
        )))
    }

    /// A store that has none of the sessions that Redis lists as archived is not where they went.
    async fn check_has_listed_sessions(&self) -> Result<()> {
        let listed = self.redis.some_listed().await?;
        for session in &listed {
            if !Folder::new(&self.bucket, session).objects().await?.is_empty() {
                return Ok(());
            }
        }
        let cause = "it lacks the sessions that Redis lists as archived";
        if listed.is_empty() { Ok(()) } else { Err(Error::WrongStore(cause.into())) }
    }

    async fn is_keeper_gone(&self, history: &mut History) -> Result<bool> {
        // Once it has been seen at work, a silence may only be an outage of its own.
        if !history.has_seen_keeper {
            let object = self.bucket.get(names::SIGN_OF_LIFE).await?;
            let sign = object.and_then(|json| serde_json::from_slice(&json).ok());
            let Some(SignOfLife { at }) = sign else { return Ok(true) };
            if unix_millis().saturating_sub(at) > SILENCE.as_millis() as u64 {
                return Ok(true);
            }
            history.has_seen_keeper = *history.sign.get_or_insert(at) != at;
        }
        let cause = "the keeper of another deployment, with another Redis, is at work in it";
        if history.has_seen_keeper { Err(Error::WrongStore(cause.into())) } else { Ok(false) }
    }
}

const ANOTHER: &str = "it is not the store that Redis names; every replica must have the same \
                       bucket or directory, and a directory must be shared and mounted";
const GUEST: &str = "Redis names no store, so nothing is moved or erased until the store's last \
                     keeper has been silent for 3 minutes";
