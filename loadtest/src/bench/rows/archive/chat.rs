//! An AI SDK chat that ended long ago, with one entry for each token and a writer for each run.

use std::{
    ops::Range,
    time::{Duration, SystemTime},
};

use anyhow::{Result, ensure};
use fastrand::Rng;
use redis::{Pipeline, aio::MultiplexedConnection};
use serde_json::{Value, json};

use super::prose::Prose;
use crate::{
    bench::timing::time_to_snapshot,
    client::{Stream, text_of},
    servers::{Gateway, STREAM_KEY, stream_key},
    transcript::{ASSISTANT, LONG_REPLY_TOKENS, USER},
};

pub const TURNS: usize = 20;
pub const TOKENS: usize = TURNS * LONG_REPLY_TOKENS;
const PROMPT_TOKENS: usize = 30;
/// About 50 tokens a second.
const MILLIS_BETWEEN_ENTRIES: Range<u64> = 0..40;
const MILLIS_BETWEEN_TURNS: Range<u64> = 5_000..120_000;
/// Well past the default `archive-after`.
const AGE: Duration = Duration::from_secs(24 * 60 * 60);

/// What is known of a chat that has been written.
pub struct Chat {
    pub session: String,
    pub key: String,
    pub entries: usize,
    /// What a view of it must show.
    pub text: String,
}

impl Chat {
    /// The same number gives the same chat.
    pub async fn write(
        number: usize,
        prose: &Prose,
        redis: &mut MultiplexedConnection,
    ) -> Result<Self> {
        Self::with_turns(TURNS, number, prose, redis).await
    }

    pub async fn with_turns(
        turns: usize,
        number: usize,
        prose: &Prose,
        redis: &mut MultiplexedConnection,
    ) -> Result<Self> {
        let rng = &mut Rng::with_seed(number as u64);
        let session = format!("user{}:{:032x}", number / 20, rng.u128(..));
        let key = stream_key(STREAM_KEY, &session);
        let mut chat = Self { session, key, entries: 0, text: String::new() };
        let mut millis = (SystemTime::UNIX_EPOCH.elapsed()? - AGE).as_millis() as u64;
        let mut pipeline = Pipeline::new();
        for _ in 0..turns {
            millis += rng.u64(MILLIS_BETWEEN_TURNS);
            let writer = format!("{:016x}", rng.u64(..));
            for (index, event) in chat.turn(prose, rng).iter().enumerate() {
                millis += rng.u64(MILLIS_BETWEEN_ENTRIES);
                pipeline.cmd("XADD").arg(&chat.key).arg(format!("{millis}-*"));
                pipeline.arg(("writer", &writer, "index", index, "event", event.to_string()));
            }
        }
        chat.entries = pipeline.len();
        pipeline.exec_async(redis).await?;
        Ok(chat)
    }

    /// The time to a snapshot of the whole chat, and the stream that it came on.
    pub async fn open(&self, gateway: &Gateway) -> Result<(Duration, Stream)> {
        let url = format!("{}/v1/sessions/{}/stream?window=all", gateway.url, self.session);
        let (time, view, stream) = time_to_snapshot(&url).await?;
        ensure!(text_of(view.nodes()) == self.text, "the snapshot does not show the whole log");
        Ok((time, stream))
    }

    fn turn(&mut self, prose: &Prose, rng: &mut Rng) -> Vec<Value> {
        let prompt = prose.words(rng, PROMPT_TOKENS);
        self.text.extend([USER, &prompt, ASSISTANT]);
        let mut id = || format!("{:016x}", rng.u64(..));
        let mut events = vec![
            json!({ "type": "user/message", "data": { "id": id(), "content": prompt } }),
            json!({ "type": "start", "messageId": id() }),
            json!({ "type": "start-step" }),
            json!({ "type": "text-start", "id": "0" }),
        ];
        for _ in 0..LONG_REPLY_TOKENS {
            let token = prose.token(rng);
            self.text.push_str(token);
            events.push(json!({ "type": "text-delta", "id": "0", "delta": token }));
        }
        events.push(json!({ "type": "text-end", "id": "0" }));
        events.extend(["finish-step", "finish"].map(|kind| json!({ "type": kind })));
        events
    }
}
