//! One session behind a gateway's HTTP routes, for the commands that publish and export.

mod retry;

use std::time::Duration;

use anyhow::{Context, anyhow};
use bytes::Bytes;
use reqwest::{
    Client, Method, RequestBuilder,
    header::{CONTENT_TYPE, HeaderMap},
    redirect::Policy,
};
use serde::{Deserialize, de::DeserializeOwned};
use url::Url;

pub use self::retry::{FIRST_PATIENCE, Failure, PATIENCE, retry};
use crate::{
    log::{Digest, MOST_LINES, NewEvent, RawEntry},
    session_id::SessionId,
    settings::Secret,
    user_agent::USER_AGENT,
};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
const APPEND_TIMEOUT: Duration = Duration::from_secs(40);
/// The gateway reads the whole log for a digest, and one line of a page can be large.
const READ_TIMEOUT: Duration = Duration::from_secs(300);

pub struct Gateway {
    client: Client,
    url: Url,
    session_path: String,
    token: Option<Secret>,
}

#[derive(Deserialize)]
struct Appended {
    appended: usize,
}

#[derive(Deserialize)]
struct ProblemBody {
    detail: String,
}

impl Gateway {
    pub fn new(url: Url, session: &SessionId, token: Option<Secret>) -> anyhow::Result<Self> {
        // A redirect would turn a POST into a GET.
        let client = Client::builder().connect_timeout(CONNECT_TIMEOUT).redirect(Policy::none());
        Ok(Self {
            client: client
                .user_agent(USER_AGENT)
                .build()
                .context("cannot set up an HTTP client")?,
            session_path: format!("{}/v1/sessions/{session}", url.path().trim_end_matches('/')),
            url,
            token: token.filter(|token| !token.expose().is_empty()),
        })
    }

    pub async fn digest(&self) -> Result<Digest, Failure> {
        self.send(self.request(Method::GET, "digest").timeout(READ_TIMEOUT)).await
    }

    /// A page of export lines, and what to ask for after it, unless the log ends there.
    pub async fn page(&self, after: Option<&str>) -> Result<(Bytes, Option<String>), Failure> {
        let request = self.request(Method::GET, "events").timeout(READ_TIMEOUT);
        let request = request.query(&[("after", after)]).query(&[("limit", MOST_LINES)]);
        let (headers, lines) = self.receive(request).await?;
        let header = |name| headers.get(name).and_then(|value| value.to_str().ok());
        if header("content-type") != Some("application/x-ndjson") {
            return Err(self.no_gateway());
        }
        Ok((lines, header("foldgate-next").map(Into::into)))
    }

    pub async fn append(&self, events: &[NewEvent]) -> Result<(), Failure> {
        let has_fields = events.iter().any(|new| !new.fields.is_empty());
        let line = |new: &NewEvent| if has_fields { with_fields(new) } else { new.event.clone() };
        let lines: Vec<_> = events.iter().map(line).collect();
        let writer = events.first().and_then(|first| first.writer.as_deref());
        let number = events.first().and_then(|first| first.number);
        let request = self
            .request(Method::POST, "events")
            .query(&[("writer", writer)])
            .query(&[(if writer.is_some() { "index" } else { "seq" }, number)])
            .query(&[("opens", events.first().and_then(|first| first.opens.then_some(true)))])
            .query(&[("fields", has_fields.then_some(true))])
            .header(CONTENT_TYPE, "application/x-ndjson")
            .body(lines.join(&b'\n'))
            .timeout(APPEND_TIMEOUT);
        match self.send(request).await? {
            Appended { appended } if appended == events.len() => Ok(()),
            Appended { appended } => Err(Failure::Lasting(anyhow!(
                "the gateway took {} events for {appended}",
                events.len()
            ))),
        }
    }

    fn request(&self, method: Method, route: &str) -> RequestBuilder {
        let mut url = self.url.clone();
        url.set_path(&format!("{}/{route}", self.session_path));
        let request = self.client.request(method, url);
        match &self.token {
            Some(token) => request.bearer_auth(token.expose().trim()),
            None => request,
        }
    }

    async fn send<T: DeserializeOwned>(&self, request: RequestBuilder) -> Result<T, Failure> {
        let (_, body) = self.receive(request).await?;
        serde_json::from_slice(&body).map_err(|_| self.no_gateway())
    }

    fn no_gateway(&self) -> Failure {
        let origin = self.url.origin().ascii_serialization();
        Failure::Lasting(anyhow!("{origin} does not answer as a gateway"))
    }

    async fn receive(&self, request: RequestBuilder) -> Result<(HeaderMap, Bytes), Failure> {
        let origin = self.url.origin().ascii_serialization();
        let unreachable = |error: reqwest::Error| {
            if error.is_builder() {
                return Failure::Lasting(anyhow!("the token is not one line of plain text"));
            }
            let error = anyhow::Error::new(error.without_url());
            Failure::Passing(anyhow!("cannot reach {origin}: {}", error.root_cause()))
        };
        let response = request.send().await.map_err(unreachable)?;
        let (status, headers) = (response.status(), response.headers().clone());
        let body = response.bytes().await.map_err(unreachable)?;
        if status.is_success() {
            return Ok((headers, body));
        }
        let detail =
            serde_json::from_slice(&body).map(|ProblemBody { detail }| format!(": {detail}"));
        let error = anyhow!("{origin} answered {status}{}", detail.unwrap_or_default());
        Err(match status.as_u16() {
            408 | 429 | 500 | 502..=504 => Failure::Passing(error),
            _ => Failure::Lasting(error),
        })
    }
}

fn with_fields(NewEvent { event, fields, .. }: &NewEvent) -> Vec<u8> {
    let mut line = [br#"{"event":"#, &event[..], br#","fields":"#].concat();
    RawEntry::write_fields(fields.iter().flat_map(|(name, value)| [name, value]), &mut line);
    line.push(b'}');
    line
}
