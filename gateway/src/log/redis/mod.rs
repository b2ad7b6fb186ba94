//! Logs in Redis Streams: one server, Sentinel or Cluster.

mod address;
mod archiving;
mod batcher;
mod broadcast;
mod catalog;
mod commands;
mod connections;
mod dial;
mod erasing;
mod link;
mod moves;
mod node;
mod pages;
mod polled;
mod primaries;
mod purging;
mod record;
mod reply;
mod scan;
mod search;
mod sentinels;
mod slots;
mod socket;
mod tls;
mod untracked;

use std::sync::Arc;

use anyhow::{Context, bail};
use async_trait::async_trait;
use futures_util::stream::BoxStream;
use redis::{
    Cmd, ErrorKind, FromRedisValue, ToRedisArgs, Value,
    cluster_routing::{Route, SlotAddr},
};
use serde_json::json;
use tokio_util::task::AbortOnDropHandle;
use xxhash_rust::xxh3::xxh3_64;

use self::{
    address::RedisAddress, batcher::RedisBatcher, link::Link, pages::Pages, record::record_name,
    tls::Tls,
};
pub use self::{archiving::Trim, catalog::Listed, search::Traces};
use super::{
    Access, AgeCheck, Batcher, CleanerHandle, Entry, EntryId, Erasure, ErasureState, ErasureUpdate,
    Error, Found, FromFields, Head, Listing, Log, NewEvent, Page, PageRequest, Purging, RawEntry,
    ReadState, Replacement, Result, Signal, Signals, Streams, Vacancy, erase_live, erase_live_if,
};
use crate::{
    offload::LARGE,
    session_id::SessionId,
    settings::{Secret, Settings},
};

/// With this first line, a full Redis refuses the whole script and never only its end.
const BEGIN: &str = concat!("#!lua\n", include_str!("record.lua"), include_str!("begin.lua"));

pub struct RedisLog {
    link: Arc<Link>,
    pages: Pages,
    catalog_key: String,
    cleaner: CleanerHandle,
    _maintenance: AbortOnDropHandle<()>,
}

impl RedisLog {
    /// Fails on a bad URL or login. If the server is only away, the cause comes back beside the
    /// log, which keeps trying.
    pub async fn connect(
        url: &Secret,
        settings: &Settings,
    ) -> anyhow::Result<(Self, Option<anyhow::Error>)> {
        let mut address = RedisAddress::parse(url).context("the Redis URL cannot be used")?;
        Tls::set_up(settings, address.has_tls())?;
        let link = Link::new(settings);
        let failure = link.connect(&mut address).await.err();
        if let Some(error) = &failure
            && (error.kind() == ErrorKind::AuthenticationFailed
                || matches!(error.code(), Some("NOAUTH" | "WRONGPASS")))
        {
            bail!("Redis refused the user name or password in the Redis URL");
        }
        let log = Self {
            _maintenance: AbortOnDropHandle::new(tokio::spawn(link.clone().maintain(address))),
            link,
            pages: Pages::new(),
            catalog_key: catalog_key(settings),
            cleaner: CleanerHandle::default(),
        };
        Ok((log, failure.map(|error| anyhow::anyhow!("cannot connect to Redis: {error}"))))
    }

    /// For a command of the command line, which has no use for a server that is away.
    pub async fn connect_now(url: &Secret, settings: &Settings) -> anyhow::Result<Self> {
        let (log, failure) = Self::connect(url, settings).await?;
        failure.map_or(Ok(log), Err)
    }

    /// A page of the stream in either form of entry, less the late ones. A key that holds no stream
    /// is an error.
    pub async fn read_as<E: FromFields>(
        &self,
        request: PageRequest<'_>,
        erased: &mut ErasureState,
    ) -> Result<Page<E>> {
        erased.read(self, request, |request| self.read_stored(request)).await
    }

    /// The same, with the late ones.
    pub async fn read_stored<E: FromFields>(&self, request: PageRequest<'_>) -> Result<Page<E>> {
        self.pages.read(&self.link, request).await
    }

    /// Runs a command that is not about a log, on the connection that carries no tokens.
    pub async fn run<T: FromRedisValue>(&self, command: &Cmd) -> Result<T> {
        let reply = self.link.request(async |connections| {
            Ok(redis::from_redis_value(connections.get(Access::Bulk).command(command).await?)?)
        });
        reply.await.map_err(|error| match error {
            Error::NotAStream => Error::Refused(
                "WRONGTYPE a key of Foldgate's own, or the `activity-key`, holds another type"
                    .into(),
            ),
            error => error,
        })
    }

    /// The same, for what a user that may only read logs does without.
    async fn run_if_allowed<T: FromRedisValue + Default>(&self, command: &Cmd) -> Result<T> {
        match self.run(command).await {
            Err(Error::Refused(cause)) if cause.starts_with("NOPERM") => Ok(T::default()),
            reply => reply,
        }
    }

    /// Names and values in turn, as `XADD` takes them.
    fn fields_of<'a>(&'a self, new: &'a NewEvent) -> impl ToRedisArgs + 'a {
        let NewEvent { event, number, writer, opens, fields } = new;
        let name = if writer.is_some() { "index" } else { "seq" };
        (
            writer.as_deref().map(|writer| ("writer", writer)),
            number.map(|number| (name, number)),
            opens.then_some(("opens", 1)),
            (&self.link.settings.event_field, event),
            Vec::from_iter(fields.iter().map(|(name, value)| (&name[..], &value[..]))),
        )
    }

    /// What an erasure or a purge needs around its `removal`, where there is no archive.
    async fn remove_for_good<T>(
        &self,
        session: &SessionId,
        removal: impl Future<Output = Result<T>>,
    ) -> Result<()> {
        self.remove_from_primary(session, removal).await?;
        self.until_replicated(Route::with_key(self.link.key(session), SlotAddr::Master)).await
    }

    async fn remove_from_primary<T>(
        &self,
        session: &SessionId,
        removal: impl Future<Output = Result<T>>,
    ) -> Result<()> {
        self.check_unarchived(session).await?;
        removal.await?;
        self.drop_checkpoint(session).await?;
        // An archiver lists a session before it reads any entry, so one that began meanwhile shows.
        self.check_unarchived(session).await
    }

    fn checkpoint_key(&self, session: &SessionId) -> String {
        self.link.settings.checkpoint_key.key(session)
    }

    async fn long_command(&self, command: &Cmd) -> Result<Value> {
        self.link.request(async |connections| connections.long_command(command).await).await
    }
}

#[async_trait]
impl Streams for RedisLog {
    async fn read_live(&self, request: PageRequest<'_>) -> Result<Page> {
        match self.read_stored(request).await {
            Err(Error::NotAStream) => {
                let entries =
                    (request.from == EntryId::START).then(Entry::default).into_iter().collect();
                Ok(Page { entries, more: false })
            }
            page => page,
        }
    }

    async fn head(&self, session: &SessionId, access: Access) -> Result<Head> {
        let mut info = redis::cmd("XINFO");
        info.arg("STREAM").arg(self.link.key(session));
        let head = self.link.request(async |connections| {
            // The reply has the first and the last entry in it, whole.
            let reply = match access {
                Access::Bulk => connections.long_command(&info).await,
                _ => connections.get(Access::Poll).command(&info).await,
            };
            match reply {
                Err(error) if error.detail() == Some("no such key") => Ok(Head::default()),
                reply => reply::head(reply?),
            }
        });
        match head.await {
            Err(Error::NotAStream) => Ok(Head { first: Some(EntryId::START), removed: 0 }),
            head => head,
        }
    }

    async fn erasure(&self, session: &SessionId) -> Result<Option<Erasure>> {
        self.read_record(session).await
    }

    async fn amend(&self, session: &SessionId, update: ErasureUpdate<'_>) -> Result<bool> {
        self.write_record(session, update).await
    }

    async fn replace(&self, session: &SessionId, replacement: Replacement<'_>) -> Result<bool> {
        self.replace_entries(session, replacement).await
    }

    fn event_field(&self) -> &str {
        &self.link.settings.event_field
    }

    fn batcher(&self) -> Option<Box<dyn Batcher>> {
        Some(Box::new(RedisBatcher::new(self.link.clone())))
    }

    async fn length(&self, session: &SessionId) -> Result<u64> {
        let length = redis::cmd("XLEN").arg(self.link.key(session)).clone();
        let ask = self
            .link
            .request(async |connections| connections.get(Access::Poll).command(&length).await);
        match ask.await {
            Ok(Value::Int(length)) => Ok(length.unsigned_abs()),
            Ok(_) | Err(Error::NotAStream) => Ok(0),
            Err(error) => Err(error),
        }
    }

    async fn append(&self, session: &SessionId, events: &[NewEvent]) -> Result<EntryId> {
        let key = self.link.key(session);
        let mut transaction = redis::pipe();
        if events.len() > 1 {
            transaction.atomic();
        }
        for new in events {
            transaction.cmd("XADD").arg(&key).arg("*").arg(self.fields_of(new));
        }
        let bytes: usize = events.iter().map(NewEvent::bytes).sum();
        let access = if bytes > LARGE { Access::Bulk } else { Access::Poll };
        self.link
            .request(async |connections| {
                if transaction.is_transaction() && !connections.has_transactions {
                    let detail = "this user may not run MULTI, which several events at once need";
                    return Err(redis::make_extension_error("NOPERM".into(), Some(detail.into())));
                }
                reply::last_id(connections.get(access).pipeline(&transaction).await?)
            })
            .await
    }

    async fn append_if_vacant(
        &self,
        session: &SessionId,
        Vacancy { erasure, last }: &Vacancy,
        events: &[NewEvent],
    ) -> Result<bool> {
        let mut script = self.script(BEGIN, session);
        script.arg(record_name(erasure.as_ref()));
        script.arg(last.unwrap_or(EntryId::START).to_string());
        for new in events {
            let fields = self.fields_of(new).to_redis_args();
            script.arg(fields.len()).arg(fields);
        }
        Ok(self.long_command(&script).await? == Value::Int(1))
    }

    async fn sessions(&self, page: Option<&str>) -> Result<Listing> {
        scan::sessions(&self.link, page).await
    }

    async fn load_checkpoint(&self, session: &SessionId) -> Result<Option<Vec<u8>>> {
        match self.long_command(redis::cmd("GET").arg(self.checkpoint_key(session))).await? {
            Value::BulkString(checkpoint) => Ok(Some(checkpoint)),
            _ => Ok(None),
        }
    }

    async fn save_checkpoint(&self, session: &SessionId, checkpoint: &[u8]) -> Result<()> {
        let mut set = redis::cmd("SET");
        set.arg(self.checkpoint_key(session))
            .arg(checkpoint)
            .arg("PX")
            .arg(self.link.settings.checkpoint_ttl.as_millis());
        // With GET, Redis refuses to overwrite anything but a string, so no log can be lost to this.
        self.long_command(set.arg("GET")).await.map(drop)
    }

    async fn drop_checkpoint(&self, session: &SessionId) -> Result<()> {
        self.remove_checkpoint(session).await
    }

    fn signals(&self) -> &Signals {
        &self.link.signals
    }

    fn cleaner(&self) -> &CleanerHandle {
        &self.cleaner
    }
}

#[async_trait]
impl Log for RedisLog {
    fn streams(&self) -> &dyn Streams {
        self
    }

    async fn read(&self, request: PageRequest<'_>, state: &mut ReadState) -> Result<Page> {
        let (PageRequest { session, from, .. }, erased) = (request, &mut state.erased);
        let is_first = !erased.is_known();
        let page = match self.read_as(request, erased).await {
            Err(Error::NotAStream) => self.read_live(request).await?,
            page => page?,
        };
        // After the read, since an archiver lists a session before it trims.
        if is_first || (from == EntryId::START && !page.entries.is_empty()) {
            self.check_unarchived(session)
                .await
                .inspect_err(|_| *erased = ErasureState::default())?;
        }
        Ok(page)
    }

    async fn read_raw(
        &self,
        request: PageRequest<'_>,
        state: &mut ReadState,
    ) -> Result<Page<RawEntry>> {
        let is_first = !state.erased.is_known();
        let page = self.read_as(request, &mut state.erased).await?;
        if is_first {
            self.check_unarchived(request.session).await?;
        }
        Ok(page)
    }

    async fn erase(&self, session: &SessionId) -> Result<()> {
        self.remove_for_good(session, erase_live(self, session, Erasure::default())).await
    }

    async fn erase_if(&self, session: &SessionId, check: AgeCheck<'_>) -> Result<()> {
        // A catalog that has gone back may lack a session whose newer entries are in the store.
        if self.named_store().await?.is_some() {
            return Err(Error::NeedsArchive);
        }
        let erasure = erase_live_if(self, session, Erasure::default(), None, check);
        self.remove_for_good(session, erasure).await
    }

    async fn find(&self, prefix: &SessionId) -> Result<Found<'_>> {
        self.find_unarchived(prefix).await
    }

    async fn erase_found(&self, session: &SessionId) -> Result<()> {
        self.remove_from_primary(session, erase_live(self, session, Erasure::default())).await
    }

    async fn purge(&self, session: &SessionId, purging: Purging) -> Result<()> {
        self.remove_for_good(session, purging.replace_live(self, session)).await
    }

    fn all_signals(&self) -> BoxStream<'static, Signal> {
        broadcast::signals(self.link.clone())
    }
}

/// Deployments that read different logs of one Redis have a catalog each.
fn catalog_key(settings: &Settings) -> String {
    let name = xxh3_64(json!(settings.stream_key).to_string().as_bytes()) as u32;
    format!("foldgate:archive:{name:08x}")
}
