//! Tells every replica whose archive has changed.
//!
//! A trim signals most moves. But a stream can expire, be deleted or go back while its entries are on
//! their way to the store. They then join the log with no change to any stream, ahead of what readers
//! have read since. So each rise of a version in the catalog is also added to a short stream of its own.

use std::{collections::HashMap, sync::Arc, time::Duration};

use async_stream::stream;
use futures_util::{Stream, StreamExt};
use tokio::time::sleep;

use super::RedisLog;
use crate::log::{ChangeCursor, ChangedIds, Result, Signal};

impl RedisLog {
    /// A [`Signal::Moved`] for each change from now on. It asks once in each `pause`.
    pub fn moves(self: Arc<Self>, pause: Duration) -> impl Stream<Item = Signal> {
        stream! {
            let (key, mut cursor) = (self.moves_key(), ChangeCursor::default());
            let _ = self.changed_ids(&key, None).await.map(|newest| cursor.accept(newest));
            loop {
                sleep(pause).await;
                let Ok(read) = self.changed_ids(&key, cursor.back_to()).await else { continue };
                match cursor.accept(read) {
                    Some(moves) => for session in moves.into_iter().flat_map(|it| it.sessions) {
                        yield Signal::Moved(Some(session));
                    },
                    None => yield Signal::Moved(None),
                }
            }
        }
    }

    /// Sends those to the listener of [`Streams::signals`](crate::log::Streams::signals). It never returns.
    pub async fn signal_moves(self: Arc<Self>, pause: Duration) {
        self.clone().moves(pause).for_each(async |signal| self.link.signals.send(signal)).await;
    }

    /// The entries of this stream, or the index's, that a [`ChangeCursor`] asks for.
    pub async fn changed_ids(&self, key: &str, back_to: Option<&str>) -> Result<Vec<ChangedIds>> {
        let mut range = redis::cmd("XREVRANGE");
        range.arg(key).arg("+").arg(back_to.unwrap_or("-"));
        range.arg(back_to.is_none().then_some(("COUNT", 1)));
        let entries: Vec<(String, HashMap<String, String>)> = self.run(&range).await?;
        let parse = |(id, fields): (String, HashMap<String, String>)| {
            let ids = fields.get("sessions").or(fields.get("session"));
            let sessions = ids.iter().flat_map(|ids| ids.split(' ')).flat_map(str::parse).collect();
            ChangedIds { id, stamp: fields.get("stamp").cloned().unwrap_or_default(), sessions }
        };
        Ok(entries.into_iter().map(parse).collect())
    }

    /// In a cluster, it has the catalog's slot.
    pub(super) fn moves_key(&self) -> String {
        format!("foldgate:archive:moves:{{{}}}", self.catalog_key)
    }
}
