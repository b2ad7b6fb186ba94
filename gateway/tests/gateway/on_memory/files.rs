//! The route that serves a log's inline files.

use reqwest::Response;
use serde_json::json;

use crate::support::{Gateway, events::*, files::InlineFile, tokens::*};

const SIZE: usize = 100_000;

fn header<'r>(response: &'r Response, name: &str) -> &'r str {
    response.headers().get(name).map_or("", |value| value.to_str().unwrap())
}

async fn with_picture() -> (Gateway, InlineFile) {
    let (gateway, file) = (Gateway::start(&[]).await, InlineFile::new("image/png", SIZE));
    gateway.append("s", &[file.in_prompt("u")]).await;
    (gateway, file)
}

#[tokio::test]
async fn an_attachments_href_gives_its_bytes_and_then_304() {
    let (gateway, file) = with_picture().await;
    let view = gateway.view("s", "").await;
    let attachment = &view.data("user")[0]["attachments"][0];
    assert_eq!(attachment["url"], "data:image/png;base64,");
    assert_eq!((&attachment["href"], &attachment["size"]), (&json!(file.path("s")), &json!(SIZE)));

    let tag = format!("\"{}\"", file.hash());
    for (held, status) in [
        ("\"other\"", 200),
        ("nonsense", 200),
        (&*tag, 304),
        (&*format!("\"other\", W/{tag}"), 304),
        ("*", 304),
    ] {
        let request = gateway.request(&file.path("s")).header("if-none-match", held);
        let response = request.send().await.unwrap();
        assert_eq!(response.status(), status, "{held}");
        assert_eq!(header(&response, "etag"), tag);
        assert_eq!(header(&response, "cache-control"), "private, no-cache");
        assert_eq!(header(&response, "x-content-type-options"), "nosniff");
        assert_eq!(header(&response, "accept-ranges"), "bytes");
        let policy = header(&response, "content-security-policy");
        assert!(policy.starts_with("sandbox; default-src 'none';"), "{policy}");
        let wanted = if status == 200 { &file.bytes[..] } else { &[] };
        assert!(response.bytes().await.unwrap() == wanted, "{held}");
    }
    let head = gateway.client.head(gateway.url(&file.path("s"))).send().await.unwrap();
    assert_eq!(header(&head, "content-length"), SIZE.to_string());
}

#[tokio::test]
async fn one_range_is_served_and_any_other_gives_the_whole_file_or_416() {
    let (gateway, file) = with_picture().await;
    let ranged = |range: &str| gateway.request(&file.path("s")).header("range", range);
    for (range, part) in [
        ("bytes=0-0", 0..1),
        ("bytes=10-70009", 10..70_010),
        ("bytes=99990-", 99_990..SIZE),
        ("bytes=99999-18446744073709551615", 99_999..SIZE),
        ("bytes=-5", 99_995..SIZE),
        ("bytes=-200000", 0..SIZE),
    ] {
        let response = ranged(range).send().await.unwrap();
        assert_eq!(response.status(), 206, "{range}");
        let named = format!("bytes {}-{}/{SIZE}", part.start, part.end - 1);
        assert_eq!(header(&response, "content-range"), named);
        assert_eq!(header(&response, "content-type"), "image/png");
        assert!(response.bytes().await.unwrap() == file.bytes[part], "{range}");
    }
    for range in ["bytes=0-1,5-6", "bytes=9-3", "bytes=", "bytes=a-b", "lines=1-2"] {
        let response = ranged(range).send().await.unwrap();
        assert_eq!(response.status(), 200, "{range}");
        assert!(response.bytes().await.unwrap() == file.bytes, "{range}");
    }
    for range in ["bytes=100000-", "bytes=-0"] {
        let response = ranged(range).send().await.unwrap();
        assert_eq!(response.status(), 416, "{range}");
        assert_eq!(header(&response, "content-range"), "bytes */100000");
    }
    let tag = format!("\"{}\"", file.hash());
    for (held, wanted) in
        [(&*tag, 206), ("\"other\"", 200), ("Wed, 01 Jan 2020 00:00:00 GMT", 200), ("?", 200)]
    {
        assert_eq!(status(ranged("bytes=0-9").header("if-range", held)).await, wanted, "{held}");
    }
}

#[tokio::test]
async fn only_raster_images_audio_and_video_are_shown() {
    let gateway = Gateway::start(&[]).await;
    let cases = [
        ("image/jpeg", Some("image/jpeg")),
        ("IMAGE/WebP", Some("image/webp")),
        ("audio/webm; codecs=opus", Some("audio/webm")),
        ("video/mp4", Some("video/mp4")),
        ("image/svg+xml", None),
        ("text/html", None),
        ("text/javascript", None),
        ("application/pdf", None),
        ("video/x+xml", None),
        ("audio/mpegurl", None),
        ("image/png\r\nSet-Cookie: a=b", None),
        ("", None),
    ];
    for (nth, (given, shown)) in cases.into_iter().enumerate() {
        let file = InlineFile::new(given, 20_000 + nth);
        gateway.append("s", &[file.in_prompt(&nth.to_string())]).await;
        let response = gateway.get(&file.path("s")).await;
        let wanted = shown.map_or(["application/octet-stream", "attachment"], |it| [it, "inline"]);
        let found = ["content-type", "content-disposition"].map(|name| header(&response, name));
        assert_eq!(found, wanted, "{given:?}");
        assert_eq!(header(&response, "set-cookie"), "");
    }
}

#[tokio::test]
async fn a_name_is_only_ever_a_files_name() {
    let gateway = Gateway::start(&[]).await;
    let long = "é".repeat(50_000) + ".pdf";
    let cases = [
        ("Zoë's plan.pdf", "Zo%C3%AB%27s%20plan.pdf"),
        ("a\"; filename=b\r\nSet-Cookie: c", "a%22%3B%20filename%3DbSet-Cookie%3A%20c"),
        ("../..\\up/plan.pdf", "plan.pdf"),
        (&long, &("%C3%A9".repeat(125) + ".pdf")),
    ];
    for (nth, (name, sent)) in cases.into_iter().enumerate() {
        let file =
            InlineFile { name: Some(name.into()), ..InlineFile::new("text/plain", 20_000 + nth) };
        gateway.append("s", &[file.in_prompt(&nth.to_string())]).await;
        let response = gateway.get(&file.path("s")).await;
        let wanted = format!("attachment; filename*=UTF-8''{sent}");
        assert_eq!(header(&response, "content-disposition"), wanted);
    }
}

#[tokio::test]
async fn a_file_goes_with_its_message_even_for_a_browser_that_holds_it() {
    let (gateway, file) = (Gateway::start(&[]).await, InlineFile::new("image/png", SIZE));
    let held = |session| gateway.request(&file.path(session)).header("if-none-match", "*");
    for (session, edit) in [
        ("deleted", event("chat/delete", json!({ "id": "u" }))),
        ("rewound", event("chat/rewind", json!({ "from": "u" }))),
    ] {
        gateway.append(session, &[file.in_prompt("u")]).await;
        assert_eq!(status(held(session)).await, 304);
        assert_refused(held("another"), 404, "no file").await;
        gateway.append(session, &[edit]).await;
        assert_refused(held(session), 404, "no file").await;
    }
    gateway.append("erased", &[file.in_prompt("u")]).await;
    assert_eq!(status(held("erased")).await, 304);
    assert_eq!(status(gateway.erasing("erased")).await, 204);
    assert_refused(held("erased"), 404, "no file").await;
    for hash in ["0f", &"é".repeat(32), &"%22".repeat(64)] {
        assert_refused(gateway.request(&format!("/v1/sessions/s/files/{hash}")), 404, "no file")
            .await;
    }
}

#[tokio::test]
async fn a_token_gets_only_the_files_that_its_nodes_show() {
    let gateway = Gateway::start(&[WITH_SECRET]).await;
    let [asked, found] = [20_000, 20_001].map(|size| InlineFile::new("image/png", size));
    let result = event("tool/result", json!({ "callId": "c", "content": [found.block()] }));
    let log = [asked.in_prompt("u"), call("c"), result];
    gateway.append_as(&sign(json!({ "publish": true })), "s", &log).await;
    for (claims, query, wanted) in [
        (json!({}), "", [200, 200]),
        (json!({}), "?hide=toolResults", [200, 404]),
        (json!({ "hide": ["toolResults"] }), "", [200, 404]),
        (json!({ "hide": ["toolResults"], "targets": ["chat", "tools", "model"] }), "", [200, 404]),
        (json!({ "targets": ["status"] }), "", [404, 404]),
        (json!({ "sessions": ["t"] }), "", [403, 403]),
    ] {
        for (file, wanted) in [&asked, &found].into_iter().zip(wanted) {
            let request = gateway.request(&(file.path("s") + query));
            assert_eq!(status(request.bearer_auth(sign(claims.clone()))).await, wanted, "{claims}");
        }
    }
}

#[tokio::test]
async fn a_page_sends_its_token_in_the_query_or_a_cookie_and_reads_the_headers_if_it_is_listed() {
    let app = "https://app.example.com";
    let gateway = Gateway::start(&[WITH_SECRET, ("cors-origins", app)]).await;
    let (file, token) = (InlineFile::new("image/png", SIZE), sign(json!({ "publish": true })));
    gateway.append_as(&token, "s", &[file.in_prompt("u")]).await;
    let bare = || gateway.request(&file.path("s"));
    assert_refused(bare(), 401, "a token is needed").await;
    assert_eq!(status(bare().header("cookie", format!("foldgate_token={token}"))).await, 200);
    for (origin, allowed) in [(app, app), ("https://other.example.com", "")] {
        let response =
            bare().query(&[("token", &token)]).header("origin", origin).send().await.unwrap();
        assert_eq!(response.status(), 200);
        assert_eq!(header(&response, "access-control-allow-origin"), allowed);
        assert!(header(&response, "access-control-expose-headers").contains("content-range"));
    }
}

#[tokio::test]
async fn behind_a_proxy_a_reader_gets_files() {
    let gateway = Gateway::start(&[("no-auth", "true")]).await;
    let file = InlineFile::new("image/png", SIZE);
    gateway.append("s", &[file.in_prompt("u")]).await;
    assert_eq!(status(gateway.request(&file.path("s"))).await, 200);
}
