//! Logs whose every entry the test knows, and work that can be stopped between any two steps.

use std::{future::poll_fn, pin::Pin, sync::Arc, task::Poll, time::Duration};

use bytes::Bytes;
use object_store::{ObjectStore, local::LocalFileSystem};
use tempfile::TempDir;

use super::support::Redis;
use crate::{
    archive::{Archive, Extent, Intent, store::Bucket},
    log::{EntryId, FromFields, Page, PageRequest, RawEntry, ReadState, RedisLog, Result, Streams},
    session_id::SessionId,
    settings::Settings,
};

pub struct Rig {
    pub redis: Redis,
    pub store: Arc<dyn ObjectStore>,
    pub archive: Archive,
    _directory: Option<TempDir>,
}

/// A session, and what its log should be.
pub struct Known {
    pub session: SessionId,
    pub entries: Vec<RawEntry>,
}

impl Known {
    pub fn whole(&self) -> Extent {
        Extent::Whole(self.entries.last().unwrap().id.without_era())
    }

    pub fn key(&self) -> String {
        Redis::key(self.session.as_str())
    }
}

/// A claim, since that may begin a log even just after an erasure.
pub fn entry(number: usize, text: &str) -> RawEntry {
    let fields = [
        "event".into(),
        format!(r#"{{"type":"run/claim","by":"{text}"}}"#),
        "own".into(),
        text.into(),
    ];
    let id = EntryId::new(number as u64 + 1, 0);
    RawEntry { id, fields: fields.map(Bytes::from).into(), seam: None }
}

impl Rig {
    pub async fn start(store: Arc<dyn ObjectStore>, _directory: Option<TempDir>) -> Self {
        let redis = Redis::start().await;
        let archive = replica(&redis, store.clone(), super::support::PATIENCE).await;
        archive.bucket.prepare().await.unwrap();
        archive.ownership.check_owned(false).await.unwrap();
        Self { redis, store, archive, _directory }
    }

    pub async fn on_a_directory() -> Self {
        let directory = TempDir::new().unwrap();
        let store = Arc::new(LocalFileSystem::new_with_prefix(&directory).unwrap());
        Self::start(store, Some(directory)).await
    }

    /// Ten entries in Redis, after ten that are archived if `is_archived`.
    pub async fn log(&self, name: String, is_archived: bool) -> Known {
        let mut known = Known { session: name.parse().unwrap(), entries: Vec::new() };
        if is_archived {
            self.append(&mut known, 10, "old");
            self.archive.move_log(&known.session, known.whole()).await.unwrap();
        }
        self.append(&mut known, 10, "new");
        known
    }

    pub fn append(&self, known: &mut Known, count: usize, text: &str) {
        let new = Vec::from_iter((0..count).map(|nth| entry(known.entries.len() + nth, text)));
        self.redis.atomically(new.iter().map(|entry| xadd(known, entry)));
        known.entries.extend(new);
    }

    /// Makes the stream hold just these, as a failover might. That undoes the note of a trim too.
    pub fn replace_stream(&self, known: &Known, entries: &[RawEntry]) {
        let notes: Vec<String> = self.redis.run(&["KEYS", &format!("*}}:{}:left", known.session)]);
        let delete = [vec!["DEL".into(), known.key()], notes].concat();
        self.redis.atomically([delete].into_iter().chain(entries.iter().map(|it| xadd(known, it))));
    }

    pub async fn objects(&self, known: &Known) -> Vec<String> {
        let objects = self.archive.folder(&known.session).objects().await.unwrap();
        objects.into_iter().map(|(name, _)| name).collect()
    }

    pub async fn check(&self, known: &Known) {
        let read = read(&self.archive, &known.session).await.unwrap();
        let ids = |log: &[RawEntry]| Vec::from_iter(log.iter().map(|it| (it.id.era, it.id.millis)));
        assert_eq!(ids(&read), ids(&known.entries), "{}", known.session);
        assert!(read == known.entries, "{}: {:.2000}", known.session, format!("{read:?}"));
    }

    /// The log is right, and stays so when all of it has been moved to the fewest objects.
    pub async fn check_to_the_end(&self, known: &Known) {
        self.check(known).await;
        self.archive.move_log(&known.session, known.whole()).await.unwrap();
        self.check(known).await;
        assert_eq!(
            self.archive.redis.length(&known.session).await.unwrap(),
            1,
            "{}",
            known.session
        );
        self.redis.run::<()>(&["DEL", &known.key()]);
        self.check(known).await;
    }
}

pub async fn replica(redis: &Redis, store: Arc<dyn ObjectStore>, timeout: Duration) -> Archive {
    let settings = Settings::default();
    let log = RedisLog::connect_now(&redis.url().into(), &settings).await.unwrap();
    let bucket = Bucket::new(store, redis.port.to_string().into(), timeout);
    Archive::new(bucket, Intent::Writing, Arc::new(log), &settings)
}

fn xadd(known: &Known, entry: &RawEntry) -> Vec<String> {
    let fields = entry.fields.iter().map(|field| String::from_utf8_lossy(field).into());
    ["XADD".into(), known.key(), entry.id.to_string()].into_iter().chain(fields).collect()
}

/// The whole log, in pages of four.
pub async fn read(archive: &Archive, session: &SessionId) -> Result<Vec<RawEntry>> {
    let (mut log, mut state) = (Vec::<RawEntry>::new(), ReadState::default());
    loop {
        let last = log.last().cloned();
        let from = last.as_ref().map_or(EntryId::START, |last| last.id);
        let Page { entries, more } =
            archive.read_as::<RawEntry>(PageRequest::bulk(session, from, 4), &mut state).await?;
        assert!(last.as_ref().is_none_or(|last| entries[0].is_same_as(last)), "{session}");
        log.extend(entries.into_iter().skip(usize::from(last.is_some())));
        if !more {
            return Ok(log);
        }
    }
}

/// Lets `work` run to its `steps`th wait for Redis or the store. `None` if it has not ended by then.
pub async fn run_for<T>(
    mut steps: usize,
    mut work: Pin<&mut impl Future<Output = T>>,
) -> Option<T> {
    poll_fn(|context| match steps.checked_sub(1) {
        Some(left) => {
            steps = left;
            work.as_mut().poll(context).map(Some)
        }
        None => Poll::Ready(None),
    })
    .await
}
