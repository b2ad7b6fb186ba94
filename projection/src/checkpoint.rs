//! A fold's state as bytes, so that another process can continue from it.

use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::{Fold, assembler::Saved, fold::Progress};

/// Changes with the layout below. A checkpoint of another version is discarded, never migrated.
const MAGIC: &[u8] = b"foldgate-checkpoint-1\n";

/// The checkpoint is damaged, or was made by another version, session or set of definitions.
#[derive(Debug, thiserror::Error)]
#[error("the checkpoint is damaged, or was made for other definitions or another session")]
#[non_exhaustive]
pub struct UnusableCheckpoint;

#[derive(Serialize, Deserialize)]
struct Contents<P> {
    progress: P,
    assembler: Saved,
    digests: ByteBuf,
}

impl Fold {
    /// The fold's state, or `None` while entries wait behind a hole or for a refold.
    pub fn checkpoint(&self) -> Option<Vec<u8>> {
        if !self.is_settled() {
            return None;
        }
        let digests: Vec<u8> =
            self.digests.iter().flat_map(|digest| digest.to_le_bytes()).collect();
        let contents = Contents {
            progress: &self.progress,
            assembler: self.assembler.save()?,
            digests: digests.into(),
        };
        let body = rmp_serde::to_vec_named(&contents).ok()?;
        Some([MAGIC, &self.seal(&body), &body].concat())
    }

    /// Turns an empty fold into the one that made `checkpoint`.
    pub fn restore(mut self, checkpoint: &[u8]) -> Result<Self, UnusableCheckpoint> {
        let sealed = checkpoint.strip_prefix(MAGIC).and_then(<[u8]>::split_first_chunk);
        let (_, body) =
            sealed.filter(|(seal, body)| **seal == self.seal(body)).ok_or(UnusableCheckpoint)?;
        let contents: Contents<Progress> =
            rmp_serde::from_slice(body).map_err(|_| UnusableCheckpoint)?;
        self.assembler.restore(contents.assembler).ok_or(UnusableCheckpoint)?;
        self.progress = contents.progress;
        self.digests =
            contents.digests.as_chunks().0.iter().copied().map(u64::from_le_bytes).collect();
        Ok(self)
    }

    /// Seeded with the scope, so that one check refuses both damaged and foreign checkpoints.
    fn seal(&self, body: &[u8]) -> [u8; 8] {
        xxh3_64_with_seed(body, self.scope).to_le_bytes()
    }
}
