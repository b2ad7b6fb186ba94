//! The few requests that are made of a store, each with a time limit.

use std::{
    io::ErrorKind,
    path::PathBuf,
    sync::Arc,
    time::{Duration, Instant},
};

use anyhow::{Context, anyhow, ensure};
use backon::{ConstantBuilder, Retryable};
use bytes::Bytes;
use futures_util::{Stream, StreamExt, TryStreamExt};
use object_store::{
    Error::{AlreadyExists, NotFound},
    ObjectStore, ObjectStoreExt, PutMode, RetryError,
    client::{HttpError, HttpErrorKind},
    list::PaginatedListStore,
    path::Path,
};
use parking_lot::Mutex;
use tokio::{
    sync::{OnceCell, Semaphore},
    time::{error::Elapsed, timeout},
};

use super::{address::StoreAddress, names};
use crate::{
    log::{Error, Result, as_time},
    settings::Secret,
    telemetry::METRICS,
};

/// After a failover every open session asks at once, and each request may take a socket.
const REQUESTS_AT_ONCE: usize = 48;
const WARN_EVERY: Duration = Duration::from_secs(10);
/// Google Cloud Storage allows one write a second to a name, which is longer than the library waits.
const SECOND_TRIES: ConstantBuilder =
    ConstantBuilder::new().with_delay(Duration::from_millis(1100)).with_max_times(2);

#[derive(Clone, Copy, PartialEq)]
pub enum Intent {
    Reading,
    Writing,
}

/// The store. The names of its objects are relative to the `archive-url`.
pub struct Bucket {
    store: Arc<dyn ObjectStore>,
    prefix: Path,
    pub(super) pages: Option<Arc<dyn PaginatedListStore>>,
    pub(super) directory: Option<PathBuf>,
    timeout: Duration,
    turns: Semaphore,
    /// Set once the store has been seen to keep what it is given, and to refuse a name that is taken.
    tried: OnceCell<()>,
    warned: Mutex<Option<Instant>>,
}

impl Bucket {
    pub async fn open(url: &Secret, intent: Intent, timeout: Duration) -> anyhow::Result<Self> {
        let address = StoreAddress::parse(url.expose(), timeout, intent == Intent::Writing);
        let StoreAddress { store, prefix, pages, directory } =
            address.context("the `archive-url` cannot be used")?;
        let bucket = Self { pages, directory, ..Self::new(store, prefix, timeout) };
        let plain = |error| anyhow!(describe(&error));
        // A store that has never answered may never do so, as when a credential has been forgotten.
        let is_present = patiently(|| bucket.is_present())
            .await
            .map_err(plain)
            .context("cannot read the `archive-url`; check its endpoint and its credentials")?;
        match intent {
            Intent::Reading => ensure!(is_present, "the `archive-url` holds no archive"),
            Intent::Writing => match bucket.try_out().await {
                Err(error) if is_present && (is_full(&error) || is_passing(&error)) => {
                    tracing::warn!(
                        "cannot write to the `archive-url`, so logs stay in Redis for now: {}",
                        describe(&error)
                    );
                }
                tried => tried.map_err(plain).context("cannot write to the `archive-url`")?,
            },
        }
        Ok(bucket)
    }

    pub fn new(store: Arc<dyn ObjectStore>, prefix: Path, timeout: Duration) -> Self {
        let (turns, tried) = (Semaphore::new(REQUESTS_AT_ONCE), OnceCell::new());
        let (pages, directory, warned) = Default::default();
        Self { store, prefix, pages, directory, timeout, turns, tried, warned }
    }

    /// Makes up for the trial at the start, if the store took no write then.
    pub async fn prepare(&self) -> Result<()> {
        self.try_out().await.map_err(|error| self.away(&error))
    }

    /// A directory that is no longer mounted lists as empty, and must not pass for an empty archive.
    pub async fn check_present(&self) -> Result<()> {
        match self.is_present().await {
            Ok(true) => Ok(()),
            Ok(false) => Err(self.away(&anyhow!("its {} is gone", names::IDENTITY))),
            Err(error) => Err(self.away(&error)),
        }
    }

    async fn is_present(&self) -> anyhow::Result<bool> {
        Ok(self.try_get(names::IDENTITY).await?.is_some()
            || self.try_get(names::MARKER).await?.is_some())
    }

    pub async fn get(&self, name: &str) -> Result<Option<Bytes>> {
        self.try_get(name).await.map_err(|error| self.away(&error))
    }

    /// A time by which the store had the object, in Unix milliseconds. `None` if it is gone, or has no
    /// likely time, as after a copy that keeps none.
    pub async fn stored_at(&self, name: &str) -> Result<Option<u64>> {
        let modified = self.request(async {
            match self.store.head(&self.path(name)).await {
                Err(NotFound { .. }) => Ok(None),
                object => Ok(u64::try_from(object?.last_modified.timestamp()).ok()),
            }
        });
        let seconds = modified.await.map_err(|error| self.away(&error))?;
        // Most stores leave out the fraction of a second.
        Ok(seconds.and_then(|seconds| as_time((seconds + 1).saturating_mul(1000))))
    }

    /// `false` if the name is taken.
    pub async fn create(&self, name: &str, content: Bytes) -> Result<bool> {
        let bytes = content.len() as u64;
        let created = self.try_create(name, content).await.map_err(|error| self.away(&error))?;
        METRICS.archived_bytes.increment(if created { bytes } else { 0 });
        Ok(created)
    }

    /// Only for an object whose loss does no harm.
    pub async fn replace(&self, name: &str, content: Bytes) -> Result<()> {
        let path = self.path(name);
        let put = self.request(self.store.put(&path, content.into())).await;
        put.map(drop).map_err(|error| self.away(&error))
    }

    pub async fn delete(&self, name: &str) -> Result<()> {
        self.try_delete(name).await.map_err(|error| self.away(&error))
    }

    /// The names of the objects in a folder, without the folder's.
    pub async fn list(&self, folder: &str) -> Result<Vec<String>> {
        self.request(self.names_in(folder, None).try_collect())
            .await
            .map_err(|error| self.away(&error))
    }

    /// The same for a folder of any size, some at a time. With `after`, only the names that sort after it.
    pub fn list_in_parts(
        &self,
        folder: &str,
        after: Option<&str>,
    ) -> impl Stream<Item = Result<Vec<String>>> {
        const PART: usize = 1000;
        let mut names = self.names_in(folder, after).boxed().fuse();
        async_stream::try_stream! {
            while !names.is_done() {
                let part = self.request(names.by_ref().take(PART).try_collect()).await;
                yield part.map_err(|error| self.away(&error))?;
            }
        }
    }

    /// A write to a directory that was cut short leaves a file, which the store neither lists nor deletes.
    pub async fn delete_unfinished(&self, folder: &str) -> Result<()> {
        let Some(directory) = &self.directory else { return Ok(()) };
        let delete = async {
            let mut files = tokio::fs::read_dir(directory.join(folder)).await?;
            while let Some(file) = files.next_entry().await? {
                if file.file_name().as_encoded_bytes().contains(&b'#') {
                    match tokio::fs::remove_file(file.path()).await {
                        Err(error) if error.kind() == ErrorKind::NotFound => {}
                        removed => removed?,
                    }
                }
            }
            Ok(())
        };
        delete.await.map_err(|error| self.away(&error))
    }

    async fn try_out(&self) -> anyhow::Result<()> {
        let trial = async || {
            let (name, content) = (names::trial(), Bytes::from_static(b"{\"trial\":1}\n"));
            patiently(|| self.try_create(&name, content.clone())).await?;
            let is_replaced = patiently(|| self.try_create(&name, "{}".into())).await;
            let read = self.try_get(&name).await;
            self.try_delete(&name).await?;
            ensure!(!is_replaced?, "the store ignores conditional writes (If-None-Match)");
            ensure!(
                read? == Some(content.clone()),
                "the store does not give back what it is given"
            );
            self.request(self.names_in(names::TRIALS, None).try_collect::<Vec<_>>()).await.map(drop)
        };
        self.tried.get_or_try_init(trial).await.copied()
    }

    async fn try_get(&self, name: &str) -> anyhow::Result<Option<Bytes>> {
        self.request(async {
            match self.store.get(&self.path(name)).await {
                Err(NotFound { .. }) => Ok(None),
                object => object?.bytes().await.map(Some),
            }
        })
        .await
    }

    async fn try_create(&self, name: &str, content: Bytes) -> anyhow::Result<bool> {
        self.request(async {
            let path = self.path(name);
            match self.store.put_opts(&path, content.into(), PutMode::Create.into()).await {
                Err(AlreadyExists { .. }) => Ok(false),
                created => created.map(|_| true),
            }
        })
        .await
    }

    async fn try_delete(&self, name: &str) -> anyhow::Result<()> {
        let delete = || {
            self.request(async {
                match self.store.delete(&self.path(name)).await {
                    Err(NotFound { .. }) => Ok(()),
                    deleted => deleted,
                }
            })
        };
        // S3 reports the failure of one key inside a reply of 200, which the library does not try again.
        delete.retry(SECOND_TRIES).when(|error| !error.is::<Elapsed>()).await
    }

    fn names_in(
        &self,
        folder: &str,
        after: Option<&str>,
    ) -> impl Stream<Item = object_store::Result<String>> + use<> {
        let folder = self.path(folder);
        let start = folder.as_ref().len() + 1;
        let objects = match after {
            Some(after) => self.store.list_with_offset(Some(&folder), &folder.clone().join(after)),
            None => self.store.list(Some(&folder)),
        };
        objects.map_ok(move |it| it.location.as_ref().get(start..).unwrap_or_default().into())
    }

    pub(super) fn path(&self, name: &str) -> Path {
        name.split('/').fold(self.prefix.clone(), Path::join)
    }

    pub(super) async fn request<T>(
        &self,
        request: impl Future<Output = object_store::Result<T>>,
    ) -> anyhow::Result<T> {
        let in_turn = async {
            let _turn = self.turns.acquire().await;
            request.await
        };
        let answer = timeout(self.timeout, in_turn).await;
        METRICS.archive_requests.count(if matches!(answer, Ok(Ok(_))) { "ok" } else { "failed" });
        Ok(answer.context("no answer within the `archive-timeout`")??)
    }

    pub(super) fn away(&self, cause: &anyhow::Error) -> Error {
        let mut warned = self.warned.lock();
        if warned.is_none_or(|warned| warned.elapsed() > WARN_EVERY) {
            *warned = Some(Instant::now());
            tracing::warn!("the archive's store has failed: {}", describe(cause));
        }
        Error::ArchiveAway
    }
}

/// Tries again after a failure that may pass, unless that has already taken the whole time limit.
async fn patiently<T, F: Future<Output = anyhow::Result<T>>>(
    request: impl FnMut() -> F,
) -> anyhow::Result<T> {
    request.retry(SECOND_TRIES).when(|error| is_passing(error) && !error.is::<Elapsed>()).await
}

/// The library's errors quote most of their causes, so a chain of them would say everything twice.
fn describe(error: &anyhow::Error) -> String {
    let (text, root) = (error.to_string(), error.root_cause().to_string());
    if transport_fault(error) == Some(HttpErrorKind::InvalidRequest) {
        format!("{text}: {root} (an http:// endpoint needs AWS_ALLOW_HTTP=true)")
    } else if text.contains(&root) {
        text
    } else {
        format!("{text}: {root}")
    }
}

/// Whether the store may only be away, and has refused nothing.
fn is_passing(error: &anyhow::Error) -> bool {
    error.is::<Elapsed>()
        || matches!(status(error), Some(429 | 500 | 502..=504))
        || transport_fault(error).is_some_and(|kind| kind != HttpErrorKind::InvalidRequest)
}

/// Whether the store has no room. S3 has no status for that, so each server has its own way to say it.
fn is_full(error: &anyhow::Error) -> bool {
    let kind = error.chain().find_map(|cause| cause.downcast_ref().map(std::io::Error::kind));
    matches!(kind, Some(ErrorKind::StorageFull | ErrorKind::QuotaExceeded))
        || status(error) == Some(507)
        || describe(error).contains("QuotaExceeded")
}

fn status(error: &anyhow::Error) -> Option<u16> {
    Some(
        error.chain().find_map(|cause| cause.downcast_ref().and_then(RetryError::status))?.as_u16(),
    )
}

fn transport_fault(error: &anyhow::Error) -> Option<HttpErrorKind> {
    error.chain().find_map(|cause| cause.downcast_ref().map(HttpError::kind))
}
