//! Tells every replica whose archive has changed.
//!
//! A trim signals most moves. But a stream can expire, be deleted or go back while its entries are on
//! their way to the store. They then join the log with no change to any stream, ahead of what readers
//! have read since. So each rise of a version in the catalog is also added to a short stream of its own.

use std::{sync::Arc, time::Duration};

use async_stream::stream;
use futures_util::{Stream, StreamExt};
use tokio::time::sleep;

use super::RedisLog;
use crate::log::{Result, Signal};

/// An entry's id, with the field that names its session.
type Move = (String, [String; 2]);

/// Below the id of any entry.
const START: &str = "0-0";

impl RedisLog {
    /// A [`Signal::Moved`] for each change from now on. It asks once in each `pause`.
    pub fn moves(self: Arc<Self>, pause: Duration) -> impl Stream<Item = Signal> {
        stream! {
            let mut last = self.last_move().await.ok();
            loop {
                sleep(pause).await;
                let Ok(moves) = self.moves_from(last.as_deref().unwrap_or(START)).await else {
                    continue;
                };
                let first = moves.first().map(|(id, _)| id.as_str());
                let known = match last.as_deref() {
                    Some(START) => Some(0),
                    Some(last) if first == Some(last) => Some(1),
                    // Redis has lost or trimmed some, or was away at the start.
                    _ => None,
                };
                last = Some(moves.last().map_or(START, |(id, _)| id).into());
                match known {
                    Some(known) => for (_, [_, session]) in &moves[known..] {
                        yield Signal::Moved(session.parse().ok());
                    },
                    None => yield Signal::Moved(None),
                }
            }
        }
    }

    /// Sends those to the listener of [`Log::signals`](crate::log::Log::signals). It never returns.
    pub async fn signal_moves(self: Arc<Self>, pause: Duration) {
        self.clone().moves(pause).for_each(async |signal| self.link.signals.send(signal)).await;
    }

    async fn last_move(&self) -> Result<String> {
        let mut range = redis::cmd("XREVRANGE");
        let moves: Vec<Move> =
            self.run(range.arg(self.moves_key()).arg(&["+", "-", "COUNT", "1"])).await?;
        Ok(moves.into_iter().next().map_or(START.into(), |(id, _)| id))
    }

    async fn moves_from(&self, id: &str) -> Result<Vec<Move>> {
        self.run(redis::cmd("XRANGE").arg(self.moves_key()).arg(id).arg("+")).await
    }

    /// In a cluster, it has the catalog's slot.
    pub(super) fn moves_key(&self) -> String {
        format!("foldgate:archive:moves:{{{}}}", self.catalog_key)
    }
}
