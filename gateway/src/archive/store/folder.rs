//! One session's objects.
//!
//! No object but a checkpoint is ever overwritten. A change is a new manifest, under the next version's name, which
//! the store gives to only one of those who ask. A folder that holds anything holds a manifest.

use bytes::Bytes;
use futures_util::{StreamExt, TryStreamExt, future::OptionFuture, stream};
use tokio::sync::Semaphore;

use super::{
    bucket::Bucket,
    manifest::Manifest,
    names::{self, Object},
    segment::Segment,
};
use crate::{
    log::{Edition, EntryId, Error, Lines, RawEntry, Result},
    offload::{LARGE, offload, offload_if},
    session_id::SessionId,
    telemetry::METRICS,
};

/// A manifest may be replaced between the listing of it and the reading, or be damaged on its way.
const TRIES: usize = 3;
const DELETIONS_AT_ONCE: usize = 8;
/// How much text the large segments may have that a process is fetching and unpacking at once. After a
/// failover, every open session may want one.
const UNPACKING_BYTES: usize = 32 << 20;
static UNPACKING: Semaphore = Semaphore::const_new(UNPACKING_BYTES);

pub struct Folder<'a> {
    bucket: &'a Bucket,
    session: &'a SessionId,
    name: String,
}

impl<'a> Folder<'a> {
    pub fn new(bucket: &'a Bucket, session: &'a SessionId) -> Self {
        Self { bucket, session, name: names::folder(session) }
    }

    pub async fn objects(&self) -> Result<Vec<(String, Object)>> {
        let names = self.bucket.list(&self.name).await?.into_iter();
        Ok(names.filter_map(|name| Object::named(&name).map(|object| (name, object))).collect())
    }

    pub async fn newest_version(&self) -> Result<u64> {
        Ok(newest(&self.objects().await?))
    }

    /// The manifest that counts, which is known to have at least this version.
    pub async fn manifest(&self, at_least: u64) -> Result<Option<Manifest>> {
        let mut fault = String::new();
        for _ in 0..TRIES {
            // It is nearly always that very version, so the two requests go together.
            let guess = OptionFuture::from((at_least > 0).then(|| self.read_manifest(at_least)));
            let (objects, guess) = tokio::join!(self.objects(), guess);
            let objects = objects?;
            if objects.is_empty() && at_least == 0 {
                return Ok(None);
            }
            let version = newest(&objects).max(at_least).max(1);
            let read = match guess.filter(|_| version == at_least) {
                Some(read) => read,
                None => self.read_manifest(version).await,
            };
            match read? {
                Ok(manifest) => return Ok(Some(manifest)),
                Err(cause) => fault = format!("its manifest {} {cause}", names::manifest(version)),
            }
        }
        self.bucket.check_present().await?;
        Err(self.damaged(fault))
    }

    /// Makes it the manifest that counts, and reads it back. `None` if somebody else has changed the archive.
    pub async fn commit(&self, mut manifest: Manifest) -> Result<Option<Manifest>> {
        for _ in 0..TRIES {
            let name = self.path(&names::manifest(manifest.version));
            if !self.bucket.create(&name, manifest.encode()).await? {
                return Ok(None);
            }
            let read = self.read_manifest(manifest.version).await?;
            // The name may have been free only because later versions have come and tidied it away.
            if self.newest_version().await? != manifest.version {
                return Ok(None);
            } else if let Ok(read) = read {
                return Ok((read == manifest).then_some(manifest));
            }
            // Another replica may have read it whole, and rely on it. So it is replaced, not deleted.
            manifest.version += 1;
        }
        Err(self.damaged("its new manifest does not read back as it was written".into()))
    }

    /// Deletes what neither this manifest nor any later one can name.
    pub async fn tidy(&self, manifest: &Manifest) -> Result<()> {
        let is_named = |name: &str| manifest.segments.iter().any(|segment| segment.name == name);
        let mut unused = self.objects().await?;
        unused.retain(|(name, object)| match *object {
            Object::Manifest(version) => version < manifest.version,
            Object::Segment(version) => version <= manifest.version && !is_named(name),
            // An erasure by 0.2 leaves no record, and so begins no edition.
            Object::Checkpoint(of) => of < manifest.edition() || manifest.segments.is_empty(),
        });
        let deletions = stream::iter(unused).map(async |(name, _)| self.delete(&name).await);
        deletions.buffer_unordered(DELETIONS_AT_ONCE).try_collect().await
    }

    pub async fn checkpoint(&self, edition: Edition) -> Result<Option<Bytes>> {
        self.bucket.get(&self.path(&names::checkpoint(edition))).await
    }

    pub async fn set_checkpoint(&self, edition: Edition, checkpoint: Bytes) -> Result<()> {
        self.bucket.replace(&self.path(&names::checkpoint(edition)), checkpoint).await
    }

    pub async fn stored_at(&self, segment: &Segment) -> Result<Option<u64>> {
        self.bucket.stored_at(&self.path(&segment.name)).await
    }

    pub async fn delete(&self, name: &str) -> Result<()> {
        self.bucket.delete(&self.path(name)).await
    }

    pub async fn delete_unfinished(&self) -> Result<()> {
        self.bucket.delete_unfinished(&self.name).await
    }

    /// The entries of a segment that `manifest` names. [`Error::Changing`] if it has been replaced.
    pub async fn entries(&self, manifest: &Manifest, segment: &Segment) -> Result<Vec<RawEntry>> {
        self.read(manifest, segment, Lines::into_entries).await
    }

    /// The same, with only the first page from `start` on parsed, and the lines that follow it.
    pub async fn first_page(
        &self,
        manifest: &Manifest,
        segment: &Segment,
        start: EntryId,
    ) -> Result<(Vec<RawEntry>, Lines)> {
        self.read(manifest, segment, move |mut lines| Some((lines.take_page(start)?, lines))).await
    }

    async fn read<T: Send + 'static>(
        &self,
        manifest: &Manifest,
        segment: &Segment,
        parse: impl FnOnce(Lines) -> Option<T> + Send + 'static,
    ) -> Result<T> {
        let cause = match self.read_segment(segment, parse).await? {
            Ok(parsed) => return Ok(parsed),
            Err(cause) => cause,
        };
        if self.newest_version().await? > manifest.version {
            return Err(Error::Changing);
        }
        self.bucket.check_present().await?;
        Err(self.damaged(format!("its segment {} {cause}", segment.name)))
    }

    /// Stores these as the `nth` segment of the manifest with this version, and reads them back.
    pub async fn add_segment(
        &self,
        nth: usize,
        version: u64,
        entries: Vec<RawEntry>,
    ) -> Result<Segment> {
        let name = names::segment(nth, version);
        let (encoded, entries) = offload(move || (Segment::encode(name, &entries), entries)).await;
        let (segment, object) =
            encoded.map_err(|error| Error::ArchiveDamaged(format!("zstd has failed: {error}")))?;
        // If the name is taken, that was by an earlier try of this same request.
        self.bucket.create(&self.path(&segment.name), object).await?;
        match self.read_segment(&segment, Lines::into_entries).await {
            Ok(Ok(read)) if read == entries => Ok(segment),
            failed => {
                let _ = self.delete(&segment.name).await;
                let _ = failed?;
                // Another's commit tidies away the segments that were meant for the same version.
                if self.newest_version().await? >= version {
                    return Err(Error::Changing);
                }
                Err(self.damaged("a new segment does not read back as it was written".into()))
            }
        }
    }

    async fn read_manifest(&self, version: u64) -> Result<Reading<Manifest>> {
        let object = self.bucket.get(&self.path(&names::manifest(version))).await?;
        Ok(object.ok_or(MISSING).and_then(|it| Manifest::decode(&it, self.session, version)))
    }

    async fn read_segment<T: Send + 'static>(
        &self,
        segment: &Segment,
        parse: impl FnOnce(Lines) -> Option<T> + Send + 'static,
    ) -> Result<Reading<T>> {
        let (is_large, segment) = (segment.bytes > LARGE, segment.clone());
        let weight = segment.bytes.min(UNPACKING_BYTES) as u32;
        let _room = if is_large { UNPACKING.acquire_many(weight).await.ok() } else { None };
        let object = self.bucket.get(&self.path(&segment.name)).await?;
        let decode =
            move || segment.decode(&object.ok_or(MISSING)?).and_then(parse).ok_or("is damaged");
        Ok(offload_if(is_large, decode).await)
    }

    fn path(&self, name: &str) -> String {
        format!("{}/{name}", self.name)
    }

    fn damaged(&self, fault: String) -> Error {
        METRICS.archive_damaged.increment(1);
        Error::ArchiveDamaged(fault)
    }
}

/// An object, or what is wrong with it.
type Reading<T> = std::result::Result<T, &'static str>;

const MISSING: &str = "is missing";

/// The highest version of a manifest among them, or 0.
pub fn newest(objects: &[(String, Object)]) -> u64 {
    let version = |(_, object): &(_, Object)| match *object {
        Object::Manifest(version) => version,
        Object::Segment(_) | Object::Checkpoint(_) => 0,
    };
    objects.iter().map(version).max().unwrap_or_default()
}
