//! A list of sessions, as one request to `/v1/summaries/view` gives it.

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
