//! `foldgate publish`, to Redis and through a gateway.

use std::{io::Write, process::Stdio};

use serde_json::{Value, json};

use crate::support::{
    Gateway, Process, Redis, View, events::*, eventually, foldgate, free_port, saved::*,
};

struct World {
    redis: Redis,
    gateway: Gateway,
}

impl World {
    async fn start() -> Self {
        let redis = Redis::start().await;
        Self { gateway: Gateway::on_with(&redis, &[("gap-wait", "100ms")]).await, redis }
    }

    /// A session and a URL for each way in.
    fn ways(&self) -> [(&'static str, String); 2] {
        [("direct", self.redis.url()), ("http", self.gateway.url("/"))]
    }

    fn entries(&self, session: &str) -> usize {
        self.redis.run(&["XLEN", &Redis::key(session)])
    }

    async fn view_at(&self, session: &str, position: u64) -> View {
        let query = format!("window=all&targets={ALL_TARGETS}");
        let mut stream = self.gateway.stream(session, &query).await;
        stream.until(|view| view.position == position).await;
        stream.view
    }

    /// A file has no entries' ids, so the session's times are held against those of its export.
    async fn assert_shows(&self, session: &str, file: &View) {
        let view = self.view_at(session, file.position).await;
        let export = run(&["export", session, "--redis-url", &self.redis.url()], b"").stdout;
        assert_eq!(view.nodes, SavedFile::new(export).project(&[]).view().nodes, "{session}");
        assert_eq!(view.undated(), file.undated(), "{session}");
    }
}

fn follow(file: &SavedFile, session: &str, to: &str, flags: &[&str]) -> Process {
    let arguments = ["publish", file.path(), "--session", session, "--to", to, "--follow"];
    Process::spawn(foldgate().args(arguments).args(flags))
}

#[tokio::test]
async fn any_numbering_folds_as_project_does_and_a_repeat_adds_nothing() {
    let world = World::start().await;
    let plain = turn("Count", &["one ", "two ", "three"]);
    let mut shuffled = numbered(plain.clone());
    shuffled.swap(0, 4);
    shuffled.push(shuffled[3].clone());
    let mut mixed = shuffled.clone();
    for (index, text) in [(0, "before"), (3, "among"), (4, "and again"), (12, "after")] {
        mixed.insert(index, prompt(text));
    }
    let mut holed = numbered(plain.clone());
    holed.remove(4);
    let stray_seq = |delta| json!({ "type": "text-delta", "id": "t", "delta": delta, "seq": 7 });
    let own_seq = json!({ "type": "progress", "seq": 7 });
    let packed =
        json!({ "type": "text-chunks", "seq0": 1, "data": { "dt": [1], "texts": ["a", "b"] } });
    let logs = [
        numbered(plain.clone()),
        plain,
        shuffled,
        mixed,
        holed,
        vec![prompt("Hi"), stray_seq("a"), stray_seq("b")],
        vec![json!({ "type": "session" }), with_seq(prompt("Hi"), 0), packed, token("c")],
        vec![prompt("Hi"), own_seq.clone(), token("a"), own_seq.clone()],
        vec![own_seq.clone(), own_seq, prompt("Hi")],
        tokens("w", 0..2500).0,
    ];
    for (index, log) in logs.iter().enumerate() {
        let file = SavedFile::new(lines(log));
        let expected = file.project(&[]).view();
        for (way, to) in world.ways() {
            let session = format!("{way}{index}");
            file.publish(&session, &to, &[]).succeeds_saying("published");
            for (_, to) in world.ways() {
                file.publish(&session, &to, &[]).succeeds_saying("published 0 events");
            }
            assert_eq!(world.entries(&session) as u64, expected.position, "{session}");
            world.assert_shows(&session, &expected).await;
        }
    }
}

#[tokio::test]
async fn other_events_are_refused_unless_the_log_is_appended() {
    let world = World::start().await;
    let first = SavedFile::new(lines(&turn("First", &["a"])));
    let second = SavedFile::new(lines(&numbered(turn("Second", &["b"]))));
    let shorter = SavedFile::new(lines(&[prompt("Third")]));
    for (session, to) in world.ways() {
        first.publish(session, &to, &[]).succeeds_saying("published 7 events");
        second.publish(session, &to, &[]).fails_saying("holds other events");
        shorter.publish(session, &to, &["--follow"]).fails_saying("holds other events");
        assert_eq!(world.entries(session), 7);

        second.publish(session, &to, &["--append"]).succeeds_saying("--append=7");
        second.publish(session, &to, &["--append=7"]).succeeds_saying("published 0 events");
        second.publish(session, &to, &["--append=99"]).fails_saying("next number, 14");
        let continued = SavedFile::new(lines(&[with_seq(prompt("Third"), 14)]));
        continued.publish(session, &to, &["--append"]).succeeds_saying("published 1 event ");
        let view = world.view_at(session, 15).await;
        assert_eq!((view.prompts(), view.notices()), (vec!["First", "Second", "Third"], vec![]));

        let unnumbered = format!("{session}-unnumbered");
        world.redis.append(&unnumbered, [&prompt("Earlier")]);
        shorter.publish(&unnumbered, &to, &[]).fails_saying("holds other events");
        shorter.publish(&unnumbered, &to, &["--append"]).succeeds_saying("published 1 event ");
        assert_eq!(world.view_at(&unnumbered, 2).await.prompts(), ["Earlier", "Third"]);
    }
}

#[tokio::test]
async fn an_entry_that_a_retry_wrote_twice_does_not_stop_a_resume() {
    let world = World::start().await;
    let (events, text) = tokens("w", 0..4);
    for seq in [0, 1, 0, 1] {
        world.redis.append_numbered("s1", seq, &events[seq]);
    }
    let ran = SavedFile::new(lines(&events)).publish("s1", &world.redis.url(), &["--pace"]);
    ran.succeeds_saying("published 2 events to s1; it already held 2");
    assert_eq!(world.view_at("s1", 4).await.text(), text);
}

#[tokio::test]
async fn a_bad_line_is_named_and_viewers_see_its_place() {
    let world = World::start().await;
    let file = SavedFile::new(format!("{}\noops\n{}\n", prompt("first"), prompt("last")));
    for ((session, to), notice) in world.ways().into_iter().zip(["bad-event", "gap"]) {
        file.publish(session, &to, &[]).succeeds_saying("line 2 is not JSON");
        file.publish(session, &to, &[]).succeeds_saying("published 0 events");
        let mut stream = world.gateway.stream(session, "").await;
        stream.until(|view| view.prompts() == ["first", "last"]).await;
        assert_eq!(stream.view.notices(), [notice]);

        let wrong = SavedFile::new("name,age\n{\"type\":\"other\"}\n");
        wrong.publish("wrong", &to, &[]).fails_saying("is recognised");
        assert_eq!(world.entries("wrong"), 0);
    }
}

#[tokio::test]
async fn a_capture_on_standard_input_is_live() {
    let gateway = Gateway::start(&[]).await;
    let mut stream = gateway.stream("s1", "").await;
    let mut command = foldgate();
    command.args(["publish", "-", "--session", "s1", "--to", &gateway.url("")]);
    let mut child = command.stdin(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let mut input = child.stdin.take().unwrap();
    for (piece, text) in [("Hel", "Hel"), ("lo", "Hello")] {
        let event = json!({ "type": "TEXT_MESSAGE_CHUNK", "messageId": "m1", "delta": piece });
        write!(input, "data: {event}\r\n\r\n").unwrap();
        stream.until_text(text).await;
    }
    drop(input);
    assert!(child.wait().unwrap().success());
}

#[tokio::test]
async fn what_providers_and_coding_agents_write_is_published_as_it_is() {
    let world = World::start().await;
    let anthropic = r#"event: message_start
data: {"type":"message_start","message":{"id":"m1"}}

event: ping
data: {"type": "ping"}

event: content_block_delta
data: {"type":"content_block_delta","index":0,"delta":{"type":"text_delta","text":"Hi"}   }
"#;
    let responses = r#"event: response.output_text.delta
data: {"type":"response.output_text.delta","output_index":0,"delta":"Hi"}
"#;
    let chat_completions = r#": keep-alive

data: {"id":"a","choices":[{"delta":{"content":"Hi"},"finish_reason":"stop"}]}

data: [DONE]
"#;
    let claude_code = r#"{"type":"system","subtype":"init"}
{"type":"assistant","message":{"role":"assistant","content":[{"type":"text","text":"Hi"}]}}
"#;
    let chunk = json!({ "sessionUpdate": "agent_message_chunk", "content": { "text": "Hi" } });
    let acp =
        json!({ "jsonrpc": "2.0", "method": "session/update", "params": { "update": chunk } });
    let logs = [anthropic, responses, chat_completions, claude_code, &acp.to_string()];
    for (index, log) in logs.iter().enumerate() {
        let expected = SavedFile::new(log).project(&[]).view();
        assert_eq!((expected.text().as_str(), expected.notices()), ("Hi", vec![]));
        for (way, to) in world.ways() {
            let session = format!("{way}{index}");
            let arguments = ["publish", "-", "--session", &session, "--to", &to];
            run(&arguments, log.as_bytes()).succeeds_saying("published");
            run(&arguments, log.as_bytes()).succeeds_saying("published 0 events");
            world.assert_shows(&session, &expected).await;
        }
    }
}

#[tokio::test]
async fn a_followed_transcript_shows_its_current_branch() {
    let world = World::start().await;
    let typed = |text: &str, parent: Option<&str>| {
        let message = json!({ "role": "user", "content": text });
        lines(&[
            json!({ "parentUuid": parent, "type": "user", "message": message, "uuid": text, "sessionId": "s" }),
        ])
    };
    for (session, to) in world.ways() {
        let file = SavedFile::new(typed("One", None) + &typed("Two", Some("One")));
        let mut stream = world.gateway.stream(session, "").await;
        let _follower = follow(&file, session, &to, &[]);
        stream.until(|view| view.prompts() == ["One", "Two"]).await;
        file.add(typed("Edited", Some("One")));
        stream.until(|view| view.prompts() == ["One", "Edited"]).await;
    }
}

#[tokio::test]
async fn a_follower_waits_out_torn_writes_and_resumes_after_a_kill() {
    let world = World::start().await;
    let encodings: [fn(&str) -> Vec<u8>; 2] = [|text| text.into(), zstd_frame];
    for ((session, to), encode) in world.ways().into_iter().zip(encodings) {
        let file = SavedFile::new("");
        let mut stream = world.gateway.stream(session, "").await;
        let mut follower = follow(&file, session, &to, &[]);
        let mut rest = Vec::new();
        for round in 0..4 {
            let whole = encode(&lines(&tokens("w", round * 3..round * 3 + 2).0));
            let torn = encode(&lines(&tokens("w", round * 3 + 2..round * 3 + 3).0));
            file.add([&rest[..], &whole[..], &torn[..20]].concat());
            rest = torn[20..].into();
            stream.until_text(&tokens("w", 0..round * 3 + 2).1).await;
            if round % 2 == 1 {
                follower.kill();
                follower = follow(&file, session, &to, &[]);
            }
        }
        file.add(rest);
        stream.until_text(&tokens("w", 0..12).1).await;
        assert_eq!(world.entries(session), 12);

        file.truncate();
        assert_eq!(follower.exit().await.code(), Some(1));
        assert!(follower.output().contains("cut short or replaced"));
    }
}

#[tokio::test]
async fn an_outage_of_redis_or_of_the_gateway_is_waited_out() {
    let mut world = World::start().await;
    let file = SavedFile::new(lines(&[token("a")]));
    let followers = world.ways().map(|(session, to)| follow(&file, session, &to, &[]));
    for (session, _) in world.ways() {
        world.view_at(session, 1).await;
    }
    world.redis.run::<()>(&["SAVE"]);
    world.redis.kill();
    world.gateway.process.kill();
    file.add(lines(&[token("b")]));
    for follower in &followers {
        follower.until_it_says("trying again").await;
    }
    world.gateway.restart().await;
    world.redis.restart().await;
    for (session, _) in world.ways() {
        eventually("the retry", async || (world.entries(session) > 1).then_some(())).await;
    }
    for (session, _) in world.ways() {
        assert_eq!(world.view_at(session, 2).await.text(), "ab");
    }
}

#[tokio::test]
async fn the_config_file_names_the_key_and_the_field() {
    let redis = Redis::start().await;
    let config = SavedFile::new("stream-key = 'chat/<session>'\nevent-field = 'body'");
    let file = SavedFile::new(lines(&[prompt("Hi")]));
    for said in ["published 1 event ", "published 0 events"] {
        file.publish("s1", &redis.url(), &["--config", config.path()]).succeeds_saying(said);
    }
    let entries: Vec<(String, Vec<String>)> = redis.run(&["XRANGE", "chat/s1", "-", "+"]);
    assert_eq!(entries[0].1, ["seq", "0", "opens", "1", "body", &prompt("Hi").to_string()]);
}

#[tokio::test]
async fn publishing_and_the_digest_need_a_token_that_may_publish() {
    let secret = "a-secret-that-is-long-enough-for-hs256";
    let gateway = Gateway::start(&[("auth-secret", secret)]).await;
    let mint = |flags: &[&str]| {
        let mut command = foldgate();
        command.env("FOLDGATE_AUTH_SECRET", secret).args(["token", "--session", "s1"]).args(flags);
        String::from_utf8(command.output().unwrap().stdout).unwrap().trim().to_owned()
    };
    let (reader, writer) = (mint(&[]), mint(&["--publish"]));
    let (file, to) = (SavedFile::new(lines(&[prompt("private")])), gateway.url(""));
    file.publish("s1", &to, &[]).fails_saying("401");
    file.publish("s1", &to, &["--token", &reader]).fails_saying("does not allow publishing");
    let mut command = foldgate();
    command.args(["publish", file.path(), "--session", "s1", "--to", &to]);
    assert!(command.env("FOLDGATE_TOKEN", &writer).output().unwrap().status.success());

    let ask = |token| gateway.request("/v1/sessions/s1/digest").bearer_auth(token).send();
    assert_eq!(ask(&reader).await.unwrap().status(), 403);
    let digest: Value = ask(&writer).await.unwrap().json().await.unwrap();
    assert_eq!(digest, json!({ "events": 1, "next": 1, "sha256": digest["sha256"] }));
    assert_eq!(digest["sha256"].as_str().unwrap().len(), 64);
}

#[tokio::test]
async fn an_error_names_its_cause_and_never_a_password() {
    let (locked, open) = (Redis::start_with(&["requirepass right"]).await, Redis::start().await);
    open.run::<()>(&["SET", &Redis::key("s1"), "a string"]);
    let (closed, file) = (free_port(), SavedFile::new(lines(&[prompt("Hi")])));
    for (to, cause) in [
        (format!("redis://:hunter2@127.0.0.1:{}", locked.port), "user name or password"),
        (format!("redis://:hunter2@127.0.0.1:{closed}"), "Connection refused"),
        (format!("http://me:hunter2@127.0.0.1:{closed}"), "Connection refused"),
        ("http://me:hunter2@127.0.0.1:port".into(), "invalid port"),
        ("me:hunter2@127.0.0.1".into(), "must start with"),
        (open.url(), "other than a stream"),
    ] {
        let ran = file.publish("s1", &to, &[]).fails_saying(cause);
        assert!(!ran.stderr.contains("hunter2"), "{ran:?}");
    }
}
