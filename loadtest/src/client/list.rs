//! Lists of sessions, as `/v1/summaries/view` and `/v1/sessions` give them.

use std::collections::BTreeSet;

use anyhow::{Context, Result};
use serde::Deserialize;
use serde_json::Value;

use super::Client;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct List {
    /// Oldest first.
    pub nodes: Vec<Value>,
    pub has_earlier: bool,
    /// The index is being built, or nobody keeps it.
    #[serde(default)]
    pub incomplete: bool,
}

impl List {
    pub fn url(gateway: &str, query: &str) -> String {
        format!("{gateway}/v1/summaries/view?{query}")
    }

    pub async fn fetch(client: &Client, gateway: &str, query: &str) -> Result<Self> {
        Self::parse(&client.text(&Self::url(gateway, query)).await?)
    }

    pub fn parse(body: &str) -> Result<Self> {
        serde_json::from_str(body).context("a list is malformed")
    }

    pub fn row(&self, session: &str) -> Option<&Value> {
        self.nodes.iter().find(|node| node["id"] == session)
    }
}

/// Those that begin with `prefix`, from every page.
pub async fn session_ids(client: &Client, gateway: &str, prefix: &str) -> Result<BTreeSet<String>> {
    #[derive(Deserialize)]
    struct Page {
        sessions: Vec<String>,
        next: Option<String>,
    }
    let (mut ids, mut next) = (BTreeSet::new(), None);
    loop {
        let parameters = next.iter().map(|page: &String| ("page", &**page));
        let query = form_urlencoded::Serializer::new(String::new())
            .extend_pairs(parameters.chain([("prefix", prefix)]))
            .finish();
        let body = client.text(&format!("{gateway}/v1/sessions?{query}")).await?;
        let page: Page = serde_json::from_str(&body).context("a page of sessions is malformed")?;
        ids.extend(page.sessions);
        next = page.next;
        if next.is_none() {
            return Ok(ids);
        }
    }
}
