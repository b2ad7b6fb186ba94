//! gzip, of answers and of streams.

use std::io::{Read, Write};

use flate2::{read::GzDecoder, write};
use reqwest::{RequestBuilder, Response};
use serde_json::json;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpSocket,
};

use crate::support::{
    Gateway, Stream, View, Watches, events::*, http, parse_frames, tokens::assert_refused,
};

const STREAM: &str = "/v1/sessions/s/stream?compress=true&cadence=0";

fn with_gzip(request: RequestBuilder) -> RequestBuilder {
    request.header("accept-encoding", "br, gzip")
}

fn header<'a>(response: &'a Response, name: &str) -> Option<&'a str> {
    response.headers().get(name).map(|value| value.to_str().unwrap())
}

/// Text that deflate can shorten only a little.
fn noise(seed: u64, length: usize) -> String {
    let mut rng = fastrand::Rng::with_seed(seed);
    std::iter::repeat_with(|| rng.alphanumeric()).take(length).collect()
}

#[tokio::test]
async fn each_answer_is_the_same_in_gzip_and_comes_so_only_if_that_is_allowed() {
    let gateway = Gateway::start(&[]).await;
    gateway.append("s", &turn("Hi", &[&"word ".repeat(100_000)])).await;
    gateway.until_list("", |list| list.summary("s")["state"] == "idle").await;
    let key = gateway.view("s", "").await.nodes.into_keys().next().unwrap();
    let of_session = ["view", &format!("nodes/{key}"), "history?format=ai-sdk", "events"];
    let others = ["/v1/summaries/view", "/v1/sessions", "/", "/viewer.js", "/viewer.css"];
    let paths = of_session.map(|path| format!("/v1/sessions/s/{path}"));
    for path in paths.iter().map(String::as_str).chain(others) {
        let plain = gateway.request(path).header("accept-encoding", "br, gzip;q=0").send();
        let plain = plain.await.unwrap().error_for_status().unwrap();
        let packed = with_gzip(gateway.request(path)).send().await.unwrap();
        for (response, encoding) in [(&plain, None), (&packed, Some("gzip"))] {
            assert_eq!(header(response, "content-encoding"), encoding, "{path}");
            assert_eq!(header(response, "vary"), Some("accept-encoding"), "{path}");
        }
        let (plain, packed) = (plain.bytes().await.unwrap(), packed.bytes().await.unwrap());
        let mut unpacked = Vec::new();
        GzDecoder::new(&*packed).read_to_end(&mut unpacked).unwrap();
        assert!(unpacked == plain, "{path}");
        assert!(plain.len() < 4096 || packed.len() < plain.len() / 2, "{path}");
    }
    gateway.until_metric("foldgate_response_memory_bytes", 0.0).await;
}

#[tokio::test]
async fn a_stream_is_compressed_only_with_both_the_parameter_and_the_header() {
    let gateway = Gateway::start(&[]).await;
    for path in ["/v1/sessions/s/stream", "/v1/summaries/stream"] {
        for (query, accepted, encoding) in [
            ("compress=true", "gzip", Some("gzip")),
            ("compress=true", "br", None),
            ("compress=false", "gzip", None),
            ("", "gzip", None),
        ] {
            let request = gateway.request(&format!("{path}?{query}"));
            let response = request.header("accept-encoding", accepted).send().await.unwrap();
            assert_eq!(header(&response, "content-encoding"), encoding, "{query} {accepted}");
        }
        assert_refused(gateway.request(&format!("{path}?compress=yes")), 400, "`compress`").await;
    }
}

#[tokio::test]
async fn every_frame_decodes_as_it_comes_and_the_stream_ends_with_its_checksum() {
    let gateway = Gateway::start(&[("drain", "100ms"), ("ping-interval", "1s")]).await;
    let clients = [http().http1_only(), http().http2_prior_knowledge()];
    let (mut streams, mut text) = (Vec::new(), String::new());
    // Each joins at another point, and so has another frame before its first shared one.
    for client in clients.map(|it| it.build().unwrap()).iter().cycle().take(4) {
        let request = with_gzip(client.get(gateway.url(STREAM)));
        streams.push(Stream::open(request, View::default()).await);
        for length in [1, 5, 900, 3, 3000, 5000, 4, 300_000, 2] {
            let piece = noise(text.len() as u64, length);
            text += &piece;
            gateway.append("s", &[token(&piece)]).await;
            for stream in &mut streams {
                stream.until_text(&text).await;
            }
        }
    }
    streams[0].next_of("ping").await;
    gateway.process.signal("TERM");
    for mut stream in streams {
        assert_eq!(stream.next_of("end").await.data["reason"], "draining");
        assert!(stream.try_next().await.is_none());
        stream.decoder.unwrap().finish().unwrap();
    }
}

#[tokio::test]
async fn a_token_takes_under_two_fifths_of_its_plain_frame() {
    let gateway = Gateway::start(&[]).await;
    let mut plain = gateway.stream("s", "cadence=0").await;
    let mut packed = Stream::open(with_gzip(gateway.request(STREAM)), View::default()).await;
    let mut text = String::new();
    for number in 0..100 {
        let piece = noise(number, 10);
        text += &piece;
        gateway.append("s", &[token(&piece)]).await;
        plain.until_text(&text).await;
        packed.until_text(&text).await;
    }
    assert!(packed.bytes.len() * 5 < plain.bytes.len() * 2, "{}", packed.bytes.len());
}

#[tokio::test]
async fn watches_share_a_compressed_connection_and_large_frames_with_other_viewers() {
    let gateway = Gateway::start(&[]).await;
    let mut texts = [noise(1, 200_000), noise(2, 10)];
    for (session, text) in ["s", "t"].iter().zip(&texts) {
        gateway.append(session, &[token(text)]).await;
    }
    let wanted = json!([
        { "tag": "s", "session": "s" },
        { "tag": "t", "session": "t" },
        { "tag": "again", "session": "s" },
        { "tag": "bad", "session": "?" },
    ]);
    let request = gateway.watching(&wanted).query(&[("compress", true)]);
    let mut watches = Watches::open(with_gzip(request)).await;
    let mut alone = Stream::open(with_gzip(gateway.request(STREAM)), View::default()).await;
    assert!(watches.stream.decoder.is_some());
    assert_eq!(watches.end_of("bad").await["reason"], "invalid");
    for length in [3, 50_000, 3, 3] {
        for (session, text) in ["s", "t"].iter().zip(&mut texts) {
            let piece = noise(text.len() as u64, length);
            *text += &piece;
            gateway.append(session, &[token(&piece)]).await;
        }
        for (tag, text) in [("s", &texts[0]), ("t", &texts[1]), ("again", &texts[0])] {
            watches.until(tag, |view| view.text() == *text).await;
        }
        alone.until_text(&texts[0]).await;
    }
}

/// Its backlog is put in another order while it waits, and it is read with no chunks, as nginx would.
#[tokio::test]
async fn a_slow_reader_of_many_watches_gets_them_all() {
    let gateway = Gateway::start(&[]).await;
    let sessions = ["a", "b", "c", "d"];
    let mut texts = [6_000_000, 10, 100_000, 10].map(|length| noise(length as u64, length));
    for (session, text) in sessions.iter().zip(&texts) {
        gateway.append(session, &[token(text)]).await;
    }
    let body =
        json!({ "watch": sessions.map(|it| json!({ "tag": it, "session": it })) }).to_string();
    let head = "POST /v1/stream?compress=true HTTP/1.0\r\nHost: localhost\r\nAccept-Encoding: gzip";
    let socket = TcpSocket::new_v4().unwrap();
    socket.set_recv_buffer_size(16 << 10).unwrap();
    let mut socket = socket.connect(([127, 0, 0, 1], gateway.port).into()).await.unwrap();
    let request = format!("{head}\r\nContent-Length: {}\r\n\r\n{body}", body.len());
    socket.write_all(request.as_bytes()).await.unwrap();
    gateway.until_metric("foldgate_viewers", 4.0).await;
    for (session, text) in sessions.iter().zip(&mut texts) {
        *text += " more";
        gateway.append(session, &[token(" more")]).await;
    }

    let mut head = String::new();
    while !head.ends_with("\r\n\r\n") {
        head.push(socket.read_u8().await.unwrap().into());
    }
    let mut decoder = write::GzDecoder::new(Vec::new());
    let mut views = sessions.map(|_| View::default());
    while !views.iter().map(View::text).eq(texts.iter().cloned()) {
        while !decoder.get_ref().ends_with(b"\n\n") {
            let mut bytes = Vec::with_capacity(64 << 10);
            assert!(socket.read_buf(&mut bytes).await.unwrap() > 0, "the stream was closed");
            decoder.write_all(&bytes).and_then(|()| decoder.flush()).unwrap();
        }
        for frame in parse_frames(decoder.get_mut()) {
            views[sessions.iter().position(|it| frame.data["tag"] == *it).unwrap()].apply(&frame);
        }
    }
    gateway.until_metric("foldgate_response_memory_bytes", 0.0).await;
}
