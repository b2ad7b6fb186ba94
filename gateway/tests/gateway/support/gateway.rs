//! The real binary.

use std::process::Command;

use reqwest::{RequestBuilder, Response};
use serde_json::{Value, json};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::{TcpSocket, TcpStream},
};

use super::{Process, Redis, Stream, View, eventually, free_port};

/// The binary, with none of the developer's own settings. `FOLDGATE_BIN` names another build to test.
pub fn foldgate() -> Command {
    let binary = std::env::var_os("FOLDGATE_BIN").unwrap_or(env!("CARGO_BIN_EXE_foldgate").into());
    let mut command = Command::new(binary);
    for (name, _) in std::env::vars()
        .filter(|(name, _)| name.starts_with("FOLDGATE_") || name.starts_with("OTEL_"))
    {
        command.env_remove(name);
    }
    command
}

pub fn http() -> reqwest::ClientBuilder {
    #[allow(deprecated, reason = "it is the provider that the gateway uses")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    reqwest::Client::builder().no_proxy().tls_certs_only([])
}

pub struct Gateway {
    pub port: u16,
    pub process: Process,
    pub client: reqwest::Client,
    variables: Vec<(String, String)>,
}

impl Gateway {
    pub async fn on(redis: &Redis) -> Self {
        Self::on_with(redis, &[]).await
    }

    pub async fn on_with(redis: &Redis, settings: &[(&str, &str)]) -> Self {
        Self::start(&[&[("redis-url", &*redis.url())], settings].concat()).await
    }

    /// Takes settings by their keys. A name in capitals is a variable as it stands.
    pub async fn start(settings: &[(&str, &str)]) -> Self {
        let variables = variables(settings);
        let (port, client) = (free_port(), http().build().unwrap());
        Self { port, process: launch(port, &variables).await, client, variables }
    }

    /// With this hard limit on its open files.
    pub async fn with_open_files(limit: usize, settings: &[(&str, &str)]) -> Self {
        let (port, mut shell) = (free_port(), Command::new("sh"));
        let script = format!("ulimit -n {limit} && exec \"$0\" serve --listen 127.0.0.1:{port}");
        shell
            .env_clear()
            .env("FOLDGATE_THREADS", "2")
            .envs(variables(settings))
            .args(["-c", &script])
            .arg(foldgate().get_program());
        let mut process = Process::spawn(&mut shell);
        process.until_it_listens(port).await;
        Self { port, process, client: http().build().unwrap(), variables: Vec::new() }
    }

    /// Kills it if it still runs, and starts it again on the same port.
    pub async fn restart(&mut self) {
        self.process.kill();
        self.process = launch(self.port, &self.variables).await;
        self.client = http().build().unwrap();
    }

    pub fn url(&self, path: &str) -> String {
        format!("http://127.0.0.1:{}{path}", self.port)
    }

    pub fn request(&self, path: &str) -> RequestBuilder {
        self.client.get(self.url(path))
    }

    pub async fn get(&self, path: &str) -> Response {
        self.request(path).send().await.unwrap()
    }

    /// A response's head, and a socket with little room for the rest. HTTP/1.0 keeps chunk sizes out.
    pub async fn unread(&self, path: &str) -> (String, TcpStream) {
        let socket = TcpSocket::new_v4().unwrap();
        socket.set_recv_buffer_size(16 << 10).unwrap();
        let mut socket = socket.connect(([127, 0, 0, 1], self.port).into()).await.unwrap();
        let request = format!("GET {path} HTTP/1.0\r\nHost: localhost\r\n\r\n");
        socket.write_all(request.as_bytes()).await.unwrap();
        let mut head = String::new();
        while !head.ends_with("\r\n\r\n") {
            head.push(socket.read_u8().await.unwrap().into());
        }
        (head, socket)
    }

    pub async fn json(&self, path: &str) -> Value {
        self.get(path).await.error_for_status().unwrap().json().await.unwrap()
    }

    /// Opens a stream for a client that holds nothing.
    pub async fn stream(&self, session: &str, query: &str) -> Stream {
        self.resume(session, query, View::default()).await
    }

    pub async fn resume(&self, session: &str, query: &str, view: View) -> Stream {
        Stream::open(self.request(&format!("/v1/sessions/{session}/stream?{query}")), view).await
    }

    pub async fn view(&self, session: &str, query: &str) -> View {
        View::of(&self.json(&format!("/v1/sessions/{session}/view?{query}")).await)
    }

    pub async fn post(
        &self,
        session: &str,
        query: &str,
        body: impl Into<reqwest::Body>,
    ) -> Response {
        let request = self.client.post(self.url(&format!("/v1/sessions/{session}/events?{query}")));
        request.header("content-type", "application/x-ndjson").body(body).send().await.unwrap()
    }

    pub fn erasing(&self, session: &str) -> RequestBuilder {
        self.client.delete(self.url(&format!("/v1/sessions/{session}")))
    }

    pub fn copying(&self, session: &str, to: &str) -> RequestBuilder {
        let url = self.url(&format!("/v1/sessions/{session}/copy"));
        self.client.post(url).json(&json!({ "to": to }))
    }

    pub fn copying_through(&self, session: &str, to: &str, through: &str) -> RequestBuilder {
        self.copying(session, to).json(&json!({ "to": to, "through": through }))
    }

    pub async fn append(&self, session: &str, events: &[Value]) {
        let lines: String = events.iter().map(|event| format!("{event}\n")).collect();
        self.post(session, "", lines).await.error_for_status().unwrap();
    }

    pub async fn append_as(&self, token: &str, session: &str, events: &[Value]) {
        let request = self.client.post(self.url(&format!("/v1/sessions/{session}/events")));
        request.bearer_auth(token).json(events).send().await.unwrap().error_for_status().unwrap();
    }

    /// The value of a series, given with its labels as a scrape prints it.
    pub async fn metric(&self, series: &str) -> f64 {
        let scrape = self.get("/metrics").await.text().await.unwrap();
        let value = scrape.lines().find_map(|line| line.strip_prefix(series)?.strip_prefix(' '));
        value.unwrap_or_else(|| panic!("no {series} in:\n{scrape}")).parse().unwrap()
    }

    pub async fn until_metric(&self, series: &str, value: f64) {
        eventually(&format!("{series} to be {value}"), async || {
            (self.metric(series).await == value).then_some(())
        })
        .await;
    }
}

fn variables(settings: &[(&str, &str)]) -> Vec<(String, String)> {
    let variable = |key: &str| match key.to_uppercase() {
        name if name == key => name,
        name => format!("FOLDGATE_{}", name.replace('-', "_")),
    };
    settings.iter().map(|(key, value)| (variable(key), value.to_string())).collect()
}

async fn launch(port: u16, variables: &[(String, String)]) -> Process {
    let listen = format!("127.0.0.1:{port}");
    let mut process = Process::spawn(
        foldgate().args(["serve", "--listen", &listen]).envs(variables.iter().cloned()),
    );
    process.until_it_listens(port).await;
    process
}
