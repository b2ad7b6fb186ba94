//! A log as `GET /events` gives it.

use reqwest::RequestBuilder;
use serde_json::Value;

use super::{Gateway, saved::run};

pub struct Page {
    pub text: String,
    pub next: Option<String>,
}

impl Page {
    /// The `entry` of each line.
    pub fn ids(&self) -> Vec<String> {
        let id = |line| serde_json::from_str::<Value>(line).unwrap()["entry"].take();
        self.text.lines().map(|line| id(line).as_str().unwrap().into()).collect()
    }
}

impl Gateway {
    pub fn paging(&self, session: &str, after: Option<&str>, limit: usize) -> RequestBuilder {
        let request = self.request(&format!("/v1/sessions/{session}/events?limit={limit}"));
        request.query(&[("after", after)])
    }

    pub async fn page(&self, session: &str, after: Option<&str>, limit: usize) -> Page {
        let response = self.paging(session, after, limit).send().await.unwrap();
        let next = response.headers().get("foldgate-next").map(|it| it.to_str().unwrap().into());
        let (status, text) = (response.status(), response.text().await.unwrap());
        assert_eq!(status, 200, "{text}");
        Page { text, next }
    }

    /// The text of every page.
    pub async fn pages(&self, session: &str, limit: usize) -> Vec<String> {
        let (mut pages, mut after) = (Vec::new(), None);
        while pages.is_empty() || after.is_some() {
            let Page { text, next } = self.page(session, after.as_deref(), limit).await;
            pages.push(text);
            after = next;
        }
        pages
    }

    /// What `foldgate export` prints from this gateway.
    pub fn export(&self, session: &str) -> String {
        run(&["export", session, "--from", &self.url("")], b"").succeeds_saying("").stdout
    }
}
