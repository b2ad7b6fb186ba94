//! Finds the summaries under a prefix, in whatever state the index is.

use std::collections::BTreeSet;

use super::{IndexKey, RedisStore, is_for_lack_of_rights, order};
use crate::{
    log::{Error, Result},
    session_id::SessionId,
};

const PAGE: usize = 1000;

impl RedisStore {
    pub(super) async fn find(&self, prefix: &SessionId) -> Result<BTreeSet<SessionId>> {
        let (records, order) = (self.key(IndexKey::Records), self.key(IndexKey::Order));
        match self.redis.run(redis::cmd("HMGET").arg(records).arg("!stamp")).await {
            Ok::<(Option<String>,), _>((Some(_),)) => {}
            Err(Error::Refused(cause)) if is_for_lack_of_rights(&cause) => {
                return Ok(BTreeSet::new());
            }
            no_index => return no_index.map(|_| BTreeSet::new()),
        }
        let mut sessions = BTreeSet::new();
        loop {
            let order::Range { above, below } = order::by_id(prefix.as_str(), sessions.last());
            let mut range = redis::cmd("ZRANGE");
            range.arg(order).arg(format!("({above}")).arg(format!("({below}")).arg("BYLEX");
            let members: Vec<String> = self.redis.run(range.arg("LIMIT").arg(0).arg(PAGE)).await?;
            sessions.extend(members.iter().filter_map(|member| order::id_of(member)));
            if members.len() < PAGE {
                break;
            }
        }
        // If the order alone has been deleted, the titles stay until there is a keeper.
        match self.redis.run::<Option<f64>>(redis::cmd("ZSCORE").arg(order).arg("!")).await? {
            Some(_) => Ok(sessions),
            None => self.redis.fields_under(records, prefix).await,
        }
    }
}
