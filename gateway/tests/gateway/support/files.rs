//! Files that a log holds inline.

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::events::event;

pub struct InlineFile {
    pub media_type: String,
    pub name: Option<String>,
    pub bytes: Vec<u8>,
}

impl InlineFile {
    /// Files of different sizes have different bytes.
    pub fn new(media_type: &str, size: usize) -> Self {
        let mut bytes = vec![0; size];
        fastrand::Rng::with_seed(size as u64).fill(&mut bytes);
        Self { media_type: media_type.into(), name: None, bytes }
    }

    pub fn hash(&self) -> String {
        Sha256::digest(&self.bytes).iter().map(|byte| format!("{byte:02x}")).collect()
    }

    pub fn path(&self, session: &str) -> String {
        format!("/v1/sessions/{session}/files/{}", self.hash())
    }

    /// As a block of a native message.
    pub fn block(&self) -> Value {
        let data = BASE64_STANDARD.encode(&self.bytes);
        json!({ "type": "file", "mediaType": self.media_type, "name": self.name, "data": data })
    }

    pub fn in_prompt(&self, id: &str) -> Value {
        event("user/message", json!({ "id": id, "content": [self.block()] }))
    }
}
