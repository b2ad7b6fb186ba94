//! What stands in front of a gateway: nginx, an HTTP/2 load balancer and a health check.

use std::{cell::Cell, fs, process::Command};

use futures_util::future::join_all;
use reqwest::Version;
use serde_json::json;
use tempfile::TempDir;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpStream,
};

use crate::support::{
    Gateway, PATIENCE, Process, Redis, Stream, View, events::*, eventually, foldgate, free_port,
    http, pause, tokens::*,
};

struct Nginx {
    port: u16,
    process: Process,
    directory: TempDir,
}

impl Nginx {
    /// `configuration` listens on 8080. Only addresses and paths are changed.
    async fn start(configuration: &str, gateways: &[Gateway]) -> Self {
        let (port, directory) = (free_port(), TempDir::new().unwrap());
        let kinds = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"];
        let paths = kinds.map(|kind| format!("{kind}_temp_path {kind};")).concat();
        let mut configuration = configuration
            .replace("listen 8080", &format!("listen 127.0.0.1:{port}"))
            .replace("/dev/stdout", "access.log")
            .replace("http {", &format!("http {{ {paths}"));
        for (number, gateway) in (1..).zip(gateways) {
            let address = format!("127.0.0.1:{}", gateway.port);
            configuration = configuration.replace(&format!("gateway-{number}:8080"), &address);
        }
        fs::write(directory.path().join("nginx.conf"), configuration).unwrap();
        // Debian keeps it off an ordinary user's PATH.
        let path = format!("{}:/usr/sbin", std::env::var("PATH").unwrap());
        let mut command = Command::new("nginx");
        command.env("PATH", path).arg("-p").arg(directory.path()).args([
            "-c",
            "nginx.conf",
            "-e",
            "stderr",
        ]);
        let mut process =
            Process::spawn(command.args(["-g", "daemon off; master_process off; pid nginx.pid;"]));
        process.until_it_listens(port).await;
        Self { port, process, directory }
    }

    async fn stream(&self, query: &str, view: View) -> Stream {
        let url = format!("http://127.0.0.1:{}/v1/sessions/s/stream?{query}", self.port);
        Stream::open(http().build().unwrap().get(url).header("accept-encoding", "gzip"), view).await
    }

    fn logs(&self) -> String {
        self.process.output()
            + &fs::read_to_string(self.directory.path().join("access.log")).unwrap()
    }
}

#[tokio::test]
async fn viewers_behind_the_shipped_nginx_get_each_character_once_through_restarts() {
    const VIEWERS: usize = 8;
    let redis = Redis::start().await;
    let settings = [WITH_SECRET, ("drain", "500ms")];
    let mut gateways =
        [Gateway::on_with(&redis, &settings).await, Gateway::on_with(&redis, &settings).await];
    let nginx = Nginx::start(include_str!("../../../deploy/nginx.conf"), &gateways).await;
    let query = format!("compress=true&token={}", sign(json!({})));
    let (restarted, moves) = (Cell::new(false), Cell::new(0));
    let script: String = (0..20_000).map(|number| format!("é{number} ")).collect();

    let agent = async {
        let mut said = String::new();
        for word in script.split_inclusive(' ').take_while(|_| !restarted.get()) {
            redis.append("s", [&token(word)]);
            said += word;
            pause(10).await;
        }
        redis.append("s", [&prompt("The end")]);
        said
    };
    let viewer = async || {
        let (mut view, mut snapshots) = (View::default(), 0);
        for _ in 0..1000 {
            let mut stream = nginx.stream(&query, view).await;
            let mut shown = stream.view.text();
            while stream.try_next().await.is_some() {
                let text = stream.view.text();
                assert!(
                    text.starts_with(&shown) && script.starts_with(&text),
                    "{shown} became {text}"
                );
                shown = text;
                if !stream.view.prompts().is_empty() {
                    return (shown, snapshots + stream.snapshots().len());
                }
            }
            (snapshots, view) = (snapshots + stream.snapshots().len(), stream.view);
            moves.set(moves.get() + 1);
            pause(50).await;
        }
        panic!("a viewer keeps being turned away");
    };
    let operator = async {
        for (index, signal) in [(0, "TERM"), (1, "TERM"), (0, "KILL"), (1, "KILL")] {
            eventually("every viewer to be back", async || {
                let viewers =
                    join_all(gateways.iter().map(|gateway| gateway.metric("foldgate_viewers")))
                        .await;
                (viewers.iter().sum::<f64>() == VIEWERS as f64).then_some(())
            })
            .await;
            pause(200).await;
            gateways[index].process.signal(signal);
            gateways[index].process.exit().await;
            pause(200).await;
            gateways[index].restart().await;
        }
        restarted.set(true);
    };
    let (said, viewers, ()) =
        tokio::join!(agent, join_all((0..VIEWERS).map(|_| viewer())), operator);
    assert_eq!(viewers, vec![(said, 1); VIEWERS], "each has the whole text, from one snapshot");
    assert!(moves.get() >= 2 * VIEWERS, "only {} reconnects", moves.get());

    gateways.iter_mut().for_each(|gateway| gateway.process.kill());
    let end = nginx.stream(&query, View::default()).await.next().await;
    assert_eq!((end.data, end.retry.is_some()), (json!({ "reason": "unavailable" }), true));
    let logs = nginx.logs();
    assert!(logs.contains("/v1/sessions/s/stream") && !logs.contains("token="), "{logs}");
}

#[tokio::test]
async fn a_stock_nginx_with_gzip_holds_no_frame_back_and_keeps_an_idle_stream() {
    // The stock 60 s and the default 15 s, scaled down. It speaks HTTP/1.0 to the gateway.
    let stock = "events {} http { access_log off; gzip on; proxy_read_timeout 3s;
        server { listen 8080; location / { proxy_pass http://gateway-1:8080; } } }";
    let gateways = [Gateway::start(&[("ping-interval", "500ms")]).await];
    let nginx = Nginx::start(stock, &gateways).await;
    let mut stream = nginx.stream("", View::default()).await;
    // A proxy's buffer would take over a minute of these pings to fill.
    for text in ["x", "xx"] {
        gateways[0].append("s", &[token("x")]).await;
        stream.until_text(text).await;
    }
    for _ in 0..8 {
        stream.next_of("ping").await;
    }
    gateways[0].append("s", &[token("y")]).await;
    stream.until_text("xxy").await;
    assert!(stream.bytes.len() < 4096, "enough to have filled a buffer");

    let mut stream = nginx.stream("compress=true", stream.view).await;
    assert!(stream.decoder.is_some());
    for text in ["xxyz", "xxyzz"] {
        gateways[0].append("s", &[token("z")]).await;
        stream.until_text(text).await;
    }
}

#[tokio::test]
async fn an_idle_connection_has_a_timeout_of_its_own_and_a_slow_head_does_not_get_it() {
    let ask = async |socket: &mut TcpStream| {
        socket.write_all(b"HEAD /healthz HTTP/1.1\r\nHost: localhost\r\n\r\n").await.unwrap();
        let mut head = String::new();
        while !head.ends_with("\r\n\r\n") {
            head.push(socket.read_u8().await.expect("the connection should be open").into());
        }
        assert!(head.starts_with("HTTP/1.1 200"), "{head}");
    };
    let until_closed = async |mut socket: TcpStream| {
        let _ = tokio::time::timeout(PATIENCE, socket.read_to_end(&mut Vec::new())).await.unwrap();
    };
    let connect =
        async |gateway: &Gateway| TcpStream::connect(("127.0.0.1", gateway.port)).await.unwrap();

    let gateway = Gateway::start(&[("request-timeout", "1s")]).await;
    let mut pooled = connect(&gateway).await;
    ask(&mut pooled).await;
    for _ in 0..2 {
        let mut slow = connect(&gateway).await;
        ask(&mut slow).await;
        slow.write_all(b"GET /healthz HTTP/1.1\r\nHost: loc").await.unwrap();
        until_closed(slow).await;
    }
    // It has now been idle for twice the `request-timeout`.
    ask(&mut pooled).await;

    let gateway = Gateway::start(&[("request-timeout", "1h"), ("idle-timeout", "200ms")]).await;
    let mut stream = gateway.stream("s", "").await;
    let mut idle = connect(&gateway).await;
    ask(&mut idle).await;
    until_closed(idle).await;
    gateway.append("s", &[token("A quiet stream is not idle")]).await;
    stream.until_text("A quiet stream is not idle").await;
}

#[tokio::test]
async fn http2_carries_hundreds_of_streams_on_one_connection() {
    let mut gateway = Gateway::start(&[WITH_SECRET]).await;
    let token = sign(json!({ "publish": true }));
    gateway.client = http().http2_prior_knowledge().build().unwrap();
    assert_eq!(gateway.get("/readyz").await.version(), Version::HTTP_2);
    let open = async |_| {
        // HTTP/2 sends each cookie as a header of its own.
        let request = gateway.request("/v1/sessions/s/stream").header("cookie", "theme=dark");
        Stream::open(request.header("cookie", format!("foldgate_token={token}")), View::default())
            .await
    };
    let mut streams = join_all((0..300).map(open)).await;
    let post = gateway.client.post(gateway.url("/v1/sessions/s/events")).bearer_auth(&token);
    assert_eq!(status(post.json(&prompt("Hi"))).await, 200);
    join_all(streams.iter_mut().map(|stream| stream.until(|view| view.prompts() == ["Hi"]))).await;
    streams.truncate(10);
    gateway.until_metric("foldgate_viewers", 10.0).await;
}

#[tokio::test]
async fn the_health_command_says_whether_the_gateway_is_ready() {
    let mut gateway = Gateway::start(&[WITH_SECRET, ("drain", "1h")]).await;
    // As in the image.
    let listen = format!("0.0.0.0:{}", gateway.port);
    let check = || foldgate().arg("health").env("FOLDGATE_LISTEN", &listen).output().unwrap();
    assert!(check().status.success());
    let _keeps_it_draining = gateway.stream("s", &format!("token={}", sign(json!({})))).await;
    gateway.process.signal("TERM");
    eventually("the drain", async || (gateway.get("/readyz").await.status() == 503).then_some(()))
        .await;
    assert!(String::from_utf8_lossy(&check().stderr).contains("503"));
    gateway.process.kill();
    assert_eq!(check().status.code(), Some(1));
}
