//! Server-sent events over HTTP/1.1, with a connection for each stream.

use std::{
    io::{self, Write},
    time::Duration,
};

use anyhow::{Context, Result, bail, ensure};
use flate2::write::GzDecoder;
use futures_util::{StreamExt, stream::BoxStream};
use reqwest::RequestBuilder;
use serde_json::Value;
pub use sse_stream::Sse as Frame;
use sse_stream::SseStream;

#[derive(Clone)]
pub struct Client {
    http: reqwest::Client,
    token: Option<String>,
    compresses: bool,
}

impl Client {
    pub fn new(token: Option<String>) -> Result<Self> {
        let builder = reqwest::Client::builder().no_proxy().http1_only().pool_max_idle_per_host(0);
        Ok(Self { http: builder.build()?, token, compresses: false })
    }

    /// For timing short requests, where a new connection for each would hide what they cost.
    pub fn keeping_connections() -> Result<Self> {
        let http = reqwest::Client::builder().no_proxy().http1_only().build()?;
        Ok(Self { http, token: None, compresses: false })
    }

    /// Whether it asks for its streams to be compressed.
    pub fn compressing(self, compresses: bool) -> Self {
        Self { compresses, ..self }
    }

    pub async fn open(&self, url: &str, cursor: Option<&str>) -> Result<Stream> {
        let mut request = self.http.get(url);
        if let Some(cursor) = cursor {
            request = request.header("last-event-id", cursor);
        }
        self.stream(url, request).await
    }

    /// A stream that is asked for with a `POST`.
    pub async fn open_with(&self, url: &str, body: &Value) -> Result<Stream> {
        self.stream(url, self.http.post(url).json(body)).await
    }

    async fn stream(&self, url: &str, request: RequestBuilder) -> Result<Stream> {
        let mut request = request.header("accept", "text/event-stream");
        if let Some(token) = &self.token {
            request = request.bearer_auth(token);
        }
        if self.compresses {
            request = request.query(&[("compress", true)]).header("accept-encoding", "gzip");
        }
        let response = request.send().await?;
        let status = response.status();
        if !status.is_success() {
            bail!("{url} answered {status}: {}", response.text().await?.trim());
        }
        if !response.headers().contains_key("content-encoding") {
            return Ok(Stream(SseStream::from_bytes_stream(response.bytes_stream()).boxed()));
        }
        let mut decoder = GzDecoder::new(Vec::new());
        let text = response.bytes_stream().map(move |bytes| {
            decoder.write_all(&bytes.map_err(io::Error::other)?)?;
            decoder.flush()?;
            Ok::<_, io::Error>(io::Cursor::new(std::mem::take(decoder.get_mut())))
        });
        Ok(Stream(SseStream::from_bytes_stream(text).boxed()))
    }

    /// The body of a short answer.
    pub async fn text(&self, url: &str) -> Result<String> {
        let response = self.http.get(url).timeout(Duration::from_secs(20)).send().await?;
        Ok(response.error_for_status()?.text().await?)
    }

    /// The same for any bytes. `None` if the answer is 404.
    pub async fn bytes(&self, url: &str) -> Result<Option<Vec<u8>>> {
        let response = self.http.get(url).timeout(Duration::from_secs(20)).send().await?;
        if response.status() == reqwest::StatusCode::NOT_FOUND {
            return Ok(None);
        }
        Ok(Some(response.error_for_status()?.bytes().await?.into()))
    }

    pub async fn put(&self, url: &str, body: &'static str) -> Result<()> {
        self.http.put(url).body(body).send().await?.error_for_status()?;
        Ok(())
    }

    /// The status and body of the answer, if one comes.
    pub async fn post(&self, url: &str, body: Option<Value>) -> Option<(u16, String)> {
        answer(body.iter().fold(self.http.post(url), RequestBuilder::json)).await
    }

    /// The same for a `DELETE`.
    pub async fn delete(&self, url: &str) -> Option<(u16, String)> {
        answer(self.http.delete(url)).await
    }

    /// Every page of a log's `/events`.
    pub async fn pages(&self, url: &str) -> Result<String> {
        let (mut lines, mut page) = (String::new(), Some(url.to_owned()));
        while let Some(page_url) = page {
            let response = self.http.get(&page_url).timeout(Duration::from_secs(20)).send().await?;
            let next = response.headers().get("foldgate-next").map(|it| it.to_str()).transpose()?;
            page = next.map(|next| format!("{url}&after={next}"));
            let (status, text) = (response.status(), response.text().await?);
            ensure!(status.is_success(), "{page_url} answered {status}: {}", text.trim());
            lines.push_str(&text);
        }
        Ok(lines)
    }

    /// Whether a request with no body gets a success.
    pub async fn succeeds(&self, method: reqwest::Method, url: &str) -> bool {
        let response = self.http.request(method, url).send().await;
        response.is_ok_and(|response| response.status().is_success())
    }
}

async fn answer(request: RequestBuilder) -> Option<(u16, String)> {
    let response = request.timeout(Duration::from_secs(20)).send().await.ok()?;
    Some((response.status().as_u16(), response.text().await.ok()?))
}

pub struct Stream(BoxStream<'static, Result<Frame, sse_stream::Error>>);

impl Stream {
    /// The first frame, or `None` if the stream was turned away and told when to come back.
    pub async fn first_unless_told_to_retry(&mut self) -> Result<Option<Frame>> {
        loop {
            let frame = self.0.next().await.context("the server closed the stream")??;
            match frame.event.as_deref() {
                Some("snapshot") => return Ok(Some(frame)),
                Some("end") if frame.retry.is_some() => return Ok(None),
                Some("ping") => {}
                _ => bail!("a stream began with {frame:?}"),
            }
        }
    }

    /// The next frame that holds content. The end of the stream is an error.
    pub async fn next(&mut self) -> Result<Frame> {
        loop {
            let frame = self.0.next().await.context("the server closed the stream")??;
            match (frame.event.as_deref(), &frame.data) {
                (Some("end"), data) => {
                    bail!("the server ended the stream: {}", data.as_deref().unwrap_or_default())
                }
                (None | Some("snapshot" | "patch"), Some(_)) => return Ok(frame),
                _ => {}
            }
        }
    }
}
