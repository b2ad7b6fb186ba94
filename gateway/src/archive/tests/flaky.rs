//! A real store behind one that fails, from a chosen request on.

use std::{
    fmt,
    sync::{
        Arc,
        atomic::{AtomicIsize, Ordering::SeqCst},
    },
    time::Duration,
};

use async_trait::async_trait;
use bytes::Bytes;
use futures_util::{StreamExt, stream, stream::BoxStream};
use object_store::{
    CopyOptions, GetOptions, GetResult, GetResultPayload, ListResult, MultipartUpload, ObjectMeta,
    ObjectStore, PutMultipartOptions, PutOptions, PutPayload, PutResult, Result, path::Path,
};

use super::{
    rig::{Rig, read, replica},
    support::PATIENCE,
};
use crate::log::{Error, Log, Streams};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Fault {
    Hangs,
    IsFull,
    /// It stores the object, and the request times out all the same.
    LosesAnswers,
    /// It says that it has stored an object, and stores an empty one.
    DamagesOneWrite,
    DamagesReads,
}

#[derive(Debug)]
struct Flaky {
    store: Arc<dyn ObjectStore>,
    fault: Fault,
    /// How many more reads and writes go well.
    left: AtomicIsize,
}

impl Flaky {
    fn new(rig: &Rig, fault: Fault) -> Arc<Self> {
        Arc::new(Self { store: rig.store.clone(), fault, left: isize::MAX.into() })
    }

    async fn fault(&self) -> Option<Fault> {
        let fault = (self.left.fetch_sub(1, SeqCst) <= 0).then_some(self.fault);
        if fault == Some(Fault::Hangs) { std::future::pending().await } else { fault }
    }

    fn heal(&self) {
        self.left.store(isize::MAX, SeqCst);
    }
}

impl fmt::Display for Flaky {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}", self.fault)
    }
}

#[async_trait]
impl ObjectStore for Flaky {
    async fn put_opts(&self, path: &Path, body: PutPayload, how: PutOptions) -> Result<PutResult> {
        let failure = object_store::Error::Generic { store: "flaky", source: "no".into() };
        match self.fault().await {
            Some(Fault::IsFull) => Err(failure),
            Some(Fault::LosesAnswers) => {
                self.store.put_opts(path, body, how).await.and(Err(failure))
            }
            Some(Fault::DamagesOneWrite) => {
                self.heal();
                self.store.put_opts(path, "\n".into(), how).await
            }
            _ => self.store.put_opts(path, body, how).await,
        }
    }

    async fn get_opts(&self, path: &Path, how: GetOptions) -> Result<GetResult> {
        let fault = self.fault().await;
        let mut object = self.store.get_opts(path, how.clone()).await?;
        if fault == Some(Fault::DamagesReads) {
            let mut bytes = Vec::from(self.store.get_opts(path, how).await?.bytes().await?);
            let middle = bytes.len() / 2;
            bytes[middle] ^= 1;
            object.payload =
                GetResultPayload::Stream(stream::iter([Ok(Bytes::from(bytes))]).boxed());
        }
        Ok(object)
    }

    fn delete_stream(
        &self,
        paths: BoxStream<'static, Result<Path>>,
    ) -> BoxStream<'static, Result<Path>> {
        self.store.delete_stream(paths)
    }

    fn list(&self, prefix: Option<&Path>) -> BoxStream<'static, Result<ObjectMeta>> {
        self.store.list(prefix)
    }

    async fn list_with_delimiter(&self, _: Option<&Path>) -> Result<ListResult> {
        unreachable!()
    }

    async fn put_multipart_opts(
        &self,
        _: &Path,
        _: PutMultipartOptions,
    ) -> Result<Box<dyn MultipartUpload>> {
        unreachable!()
    }

    async fn copy_opts(&self, _: &Path, _: &Path, _: CopyOptions) -> Result<()> {
        unreachable!()
    }
}

pub async fn a_store_that_fails_at_any_request_loses_nothing(rig: &Rig) {
    /// A move makes fewer reads and writes than this.
    const REQUESTS: isize = 9;
    for fault in [Fault::IsFull, Fault::LosesAnswers, Fault::DamagesOneWrite, Fault::DamagesReads] {
        let flaky = Flaky::new(rig, fault);
        let (archive, mut failures) = (replica(&rig.redis, flaky.clone(), PATIENCE).await, 0);
        archive.bucket.prepare().await.unwrap();
        archive.ownership.check_owned(false).await.unwrap();
        for (requests, is_archived) in (0..REQUESTS).flat_map(|it| [(it, false), (it, true)]) {
            let known = rig.log(format!("{fault:?}:{requests}:{is_archived}"), is_archived).await;
            flaky.left.store(requests, SeqCst);
            failures += usize::from(archive.move_log(&known.session, known.whole()).await.is_err());
            match read(&archive, &known.session).await {
                Ok(log) => assert_eq!(log, known.entries),
                Err(error) => assert!(
                    matches!(error, Error::ArchiveDamaged(_) | Error::WrongStore(_)),
                    "{error}"
                ),
            }
            flaky.heal();
            archive.ownership.check_owned(false).await.unwrap();
            rig.check_to_the_end(&known).await;
        }
        assert!((2..2 * REQUESTS as usize).contains(&failures), "{fault:?} failed {failures}");
    }
}

pub async fn a_store_that_hangs_is_said_to_be_away(rig: &Rig) {
    let (flaky, known) = (Flaky::new(rig, Fault::Hangs), rig.log("hangs".into(), true).await);
    let archive = replica(&rig.redis, flaky.clone(), Duration::from_millis(100)).await;
    flaky.left.store(0, SeqCst);
    assert!(matches!(
        archive.move_log(&known.session, known.whole()).await,
        Err(Error::ArchiveAway)
    ));
    assert!(matches!(read(&archive, &known.session).await, Err(Error::ArchiveAway)));
    rig.check_to_the_end(&known).await;
}

pub async fn erasing_works_on_a_full_store(rig: &Rig) {
    for is_archived in [false, true] {
        let mut known = rig.log(format!("full:{is_archived}"), is_archived).await;
        let (flaky, old) = (Flaky::new(rig, Fault::IsFull), std::mem::take(&mut known.entries));
        flaky.left.store(0, SeqCst);
        let archive = replica(&rig.redis, flaky.clone(), PATIENCE).await;
        archive.erase(&known.session).await.unwrap();
        rig.check(&known).await;
        let objects = rig.objects(&known).await;
        assert!(objects.iter().all(|name| name.ends_with(".json")), "{objects:?}");

        // Once there is room, another replica writes the tombstone, for a Redis that goes back.
        rig.archive.write_owed_tombstones().await.unwrap();
        assert_eq!(rig.archive.redis.owed().await.unwrap(), []);
        let record = format!("foldgate:archive:erased:{{{0}}}:{0}", known.key());
        assert!(rig.redis.run::<bool>(&["DEL", &record]));
        rig.replace_stream(&known, &old);
        rig.check(&known).await;
        assert_eq!(rig.archive.redis.length(&known.session).await.unwrap(), 0);
    }
}
