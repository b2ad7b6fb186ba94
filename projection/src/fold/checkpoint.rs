//! A fold's state as bytes, so that another process can continue from it.

use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::{
    Fold,
    state::{Bookkeeping, FoldState},
};
use crate::{assembler, vocabularies};

/// Changes with the layout below. A checkpoint of another version is discarded, never migrated.
const MAGIC: &[u8] = b"foldgate-checkpoint-8\n";

/// The hashes behind cursors do not compress, so they may add only this fraction to the content.
const DIGEST_SHARE: usize = 4;
/// However small the content is, it can check the cursors of this many revisions.
const FEWEST_DIGESTS: usize = 256;

/// The checkpoint is damaged, or was made by another version, session or set of definitions.
#[derive(Debug, thiserror::Error)]
#[error("the checkpoint is damaged, or was made for other definitions or another session")]
#[non_exhaustive]
pub struct UnusableCheckpoint;

/// In a checkpoint, the newest digests follow this.
#[derive(Serialize, Deserialize)]
struct Contents<P> {
    bookkeeping: P,
    position: u64,
    translator: vocabularies::Saved,
    assembler: assembler::Saved,
}

impl Fold {
    /// The fold's state, or `None` while entries wait behind a hole or for a refold, or within a settled log.
    ///
    /// It keeps as many revisions as suit its size: one for each 32 bytes, and at least 256. A fold
    /// that is restored from it answers an older cursor with a snapshot.
    pub fn checkpoint(&self) -> Option<Vec<u8>> {
        let FoldState { bookkeeping, translator, view, .. } = &self.state;
        if !bookkeeping.gap_buffer.is_settled() || bookkeeping.settled.is_within() {
            return None;
        }
        let contents = Contents {
            bookkeeping,
            position: view.position,
            translator: translator.save()?,
            assembler: view.assembler.save()?,
        };
        let mut body = rmp_serde::to_vec_named(&contents).ok()?;
        let content_bytes = body.len().saturating_sub(bookkeeping.numbering.saved_hash_bytes());
        let kept = (content_bytes / DIGEST_SHARE / size_of::<u64>()).max(FEWEST_DIGESTS);
        let newest = view.digests.range(view.digests.len().saturating_sub(kept)..);
        let digests: Vec<u8> = newest.flat_map(|digest| digest.to_le_bytes()).collect();
        rmp_serde::encode::write(&mut body, &ByteBuf::from(digests)).ok()?;
        Some([MAGIC, &self.seal(&body), &body].concat())
    }

    /// Turns an empty fold into the one that made `checkpoint`.
    pub fn restore(mut self, checkpoint: &[u8]) -> Result<Self, UnusableCheckpoint> {
        let sealed = checkpoint.strip_prefix(MAGIC).and_then(<[u8]>::split_first_chunk);
        let (_, body) =
            sealed.filter(|(seal, body)| **seal == self.seal(body)).ok_or(UnusableCheckpoint)?;
        let mut parts = rmp_serde::Deserializer::from_read_ref(body);
        let contents =
            Contents::<Bookkeeping>::deserialize(&mut parts).map_err(|_| UnusableCheckpoint)?;
        let digests = ByteBuf::deserialize(&mut parts).map_err(|_| UnusableCheckpoint)?;
        let FoldState { bookkeeping, translator, view, .. } = &mut self.state;
        translator.restore(&contents.translator).ok_or(UnusableCheckpoint)?;
        view.assembler.restore(contents.assembler).ok_or(UnusableCheckpoint)?;
        (*bookkeeping, view.position) = (contents.bookkeeping, contents.position);
        view.digests = digests.as_chunks().0.iter().copied().map(u64::from_le_bytes).collect();
        self.state.recall_tags();
        Ok(self)
    }

    /// Seeded with the scope, so that one check refuses both damaged and foreign checkpoints.
    fn seal(&self, body: &[u8]) -> [u8; 8] {
        xxh3_64_with_seed(body, self.state.view.scope).to_le_bytes()
    }
}
