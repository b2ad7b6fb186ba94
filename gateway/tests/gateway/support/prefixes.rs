//! The routes that take a prefix.

use reqwest::RequestBuilder;
use serde_json::Value;

use super::{Gateway, Redis, topologies::until_reply_has};

/// Ids that begin with `alice:`, and ids that only look as if they did.
pub const HERS: [&str; 5] = ["alice:", "alice:1", "alice::", "alice:a|b", "alice:work:1"];
pub const OTHERS: [&str; 5] = ["Alice:1", "alice", "alice2:1", "bob:alice:1", "malice:1"];

impl Gateway {
    pub fn erasing_all(&self, prefix: &str) -> RequestBuilder {
        self.client.delete(self.url("/v1/sessions")).query(&[("prefix", prefix)])
    }

    /// Those of every page, in order.
    pub async fn session_ids(&self, query: &str) -> Vec<String> {
        let (mut ids, mut path) = (Vec::new(), format!("/v1/sessions?{query}"));
        loop {
            let mut page = self.json(&path).await;
            ids.extend(serde_json::from_value::<Vec<String>>(page["sessions"].take()).unwrap());
            let Value::String(next) = &page["next"] else { break };
            path = format!("/v1/sessions?{query}&page={next}");
        }
        ids.sort();
        ids.dedup();
        ids
    }

    pub async fn erasures(&self) -> usize {
        self.metric("foldgate_erased_total").await as usize
    }
}

impl Redis {
    /// The request's status, if `meanwhile` comes after its search and before its first write here.
    pub async fn status_around(
        &self,
        request: RequestBuilder,
        meanwhile: impl Future<Output = ()>,
    ) -> u16 {
        self.run::<()>(&["CLIENT", "PAUSE", "60000", "WRITE"]);
        let interrupt = async {
            until_reply_has(self, &["CLIENT", "LIST"], "flags=b").await;
            meanwhile.await;
            self.run::<()>(&["CLIENT", "UNPAUSE"]);
        };
        let (response, ()) = tokio::join!(request.send(), interrupt);
        response.unwrap().status().as_u16()
    }
}
