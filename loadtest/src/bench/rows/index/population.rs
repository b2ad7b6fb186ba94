//! A Redis full of small sessions that finished a day ago.

use std::time::{Duration, SystemTime};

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
/// The indexer treats a log that was written moments ago as busy, which these are not meant to be.
const AGE: Duration = Duration::from_secs(24 * 60 * 60);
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
        let first_millis = (SystemTime::UNIX_EPOCH.elapsed()? - AGE).as_millis() as u64;
        for (number, session) in (0..).zip(self.ids()) {
            let id = format!("{}-*", first_millis + number);
            let key = stream_key(STREAM_KEY, &session);
            for event in Transcript::new(number, REPLY_TOKENS).extend(EVENTS) {
                pipeline.cmd("XADD").arg(&key).arg(&id).arg("event").arg(event).ignore();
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

    /// Oldest first.
    pub fn ids(&self) -> impl Iterator<Item = String> {
        let Self { sessions, of_alice, .. } = *self;
        (0..sessions).map(move |number| match number * of_alice % sessions < of_alice {
            true => format!("{ALICE}{number}"),
            false => format!("user{}:{number}", number / SESSIONS_OF_OTHER_OWNERS),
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
