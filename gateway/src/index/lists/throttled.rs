//! The store, as lists read it: a few commands at a time.

use std::sync::Arc;

use tokio::sync::Semaphore;

use crate::{
    index::{
        order::Range,
        record::Record,
        store::{End, Store},
    },
    log::Result,
    session_id::SessionId,
};

/// After a failover every list reads itself afresh. Commits and loads share the connection, and
/// must not wait behind them all.
const COMMANDS_AT_ONCE: usize = 16;

pub struct ThrottledStore {
    store: Arc<dyn Store>,
    turns: Semaphore,
}

impl ThrottledStore {
    pub fn new(store: Arc<dyn Store>) -> Self {
        Self { store, turns: Semaphore::new(COMMANDS_AT_ONCE) }
    }

    pub async fn records(&self, sessions: &[SessionId]) -> Result<Vec<Option<Record>>> {
        let _turn = self.turns.acquire().await;
        self.store.records(sessions).await
    }

    pub async fn members(&self, ranges: &[Range], end: End, count: usize) -> Result<Vec<String>> {
        let _turn = self.turns.acquire().await;
        self.store.members(ranges, end, count).await
    }

    pub async fn is_complete(&self) -> Result<bool> {
        let _turn = self.turns.acquire().await;
        self.store.is_complete().await
    }
}
