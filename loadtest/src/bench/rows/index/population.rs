//! A Redis full of small, finished sessions.

use anyhow::Result;
use indicatif::HumanCount;
use redis::Pipeline;

use crate::{
    bench::options::Bench,
    servers::{Redis, STREAM_KEY, stream_key},
    transcript::Transcript,
};

pub const ALICE: &str = "alice:";
/// One whole turn, with a reply of this many tokens.
const REPLY_TOKENS: usize = 2;
const EVENTS: usize = 10;
const SESSIONS_OF_OTHER_OWNERS: usize = 20;
const COMMANDS_AT_ONCE: usize = 2000;

pub struct Population {
    pub sessions: usize,
    /// How many of the sessions are alice's. They are spread evenly in time among the others.
    pub of_alice: usize,
    /// Keys that are no log.
    pub other_keys: usize,
}

impl Population {
    pub async fn load(&self, bench: &Bench) -> Result<Redis> {
        let count = HumanCount(self.sessions as u64);
        bench.progress.set_message(format!("Redis: writing {count} sessions"));
        let mut redis = Redis::start(&bench.cores.redis).await?;
        let mut pipeline = redis::pipe();
        for (seed, session) in (0..).zip(self.ids()) {
            let key = stream_key(STREAM_KEY, &session);
            for event in Transcript::new(seed, REPLY_TOKENS).extend(EVENTS) {
                pipeline.cmd("XADD").arg(&key).arg("*").arg("event").arg(event).ignore();
            }
            send_if_full(&mut pipeline, &mut redis).await?;
        }
        for number in 0..self.other_keys {
            pipeline.set(format!("cache:{number}"), number).ignore();
            send_if_full(&mut pipeline, &mut redis).await?;
        }
        pipeline.ping().exec_async(&mut redis.connection).await?;
        Ok(redis)
    }

    /// In the order in which they are written, and so of their `updatedAt`.
    pub fn ids(&self) -> impl Iterator<Item = String> {
        let Self { sessions, of_alice, .. } = *self;
        // Padded, so that sessions of the same millisecond sort in this order too.
        (0..sessions).map(move |number| match number * of_alice % sessions < of_alice {
            true => format!("{ALICE}{number:09}"),
            false => format!("user{}:{number:09}", number / SESSIONS_OF_OTHER_OWNERS),
        })
    }
}

async fn send_if_full(pipeline: &mut Pipeline, redis: &mut Redis) -> Result<()> {
    if pipeline.len() >= COMMANDS_AT_ONCE {
        pipeline.exec_async(&mut redis.connection).await?;
        pipeline.clear();
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn alice_has_just_her_share_however_many_others_there_are() {
        for sessions in [200, 1000, 1234] {
            let population = Population { sessions, of_alice: 200, other_keys: 0 };
            assert_eq!(population.ids().filter(|id| id.starts_with(ALICE)).count(), 200);
        }
    }
}
