//! Any replica can resume any viewer.

use futures_util::future::join_all;
use serde_json::json;

use crate::support::{Gateway, Redis, View, events::*, parse_frames, pause};

#[tokio::test]
async fn a_stream_cut_at_any_byte_resumes_on_another_replica() {
    let redis = Redis::start().await;
    let (one, other) = (Gateway::on(&redis).await, Gateway::on(&redis).await);
    let mut stream = one.stream("s", "cadence=0").await;
    for event in turn("Hi", &["Grü", "ße 👋", "!"]) {
        redis.append("s", [&event]);
        pause(10).await;
    }
    stream.until(|view| view.data("turn").len() == 1).await;
    assert_eq!(stream.view.text(), "Grüße 👋!");

    // Cuts inside one frame leave the client in the same place, which need only be resumed once.
    let mut resumed = None;
    for cut in 0..=stream.bytes.len() {
        let mut view = View::default();
        parse_frames(&mut stream.bytes[..cut].to_vec()).iter().for_each(|frame| view.apply(frame));
        if resumed.replace(view.cursor.clone()).as_ref() != Some(&view.cursor) {
            let expected = if view.cursor.is_some() { "patch" } else { "snapshot" };
            let mut rest = other.resume("s", "", view).await;
            assert_eq!(rest.next().await.event, expected);
            assert_eq!(rest.view.nodes, stream.view.nodes, "cut at {cut}");
        }
    }
}

#[tokio::test]
async fn viewers_that_join_during_a_flood_miss_nothing() {
    let redis = Redis::start().await;
    let gateways =
        [Gateway::on(&redis).await, Gateway::on(&redis).await, Gateway::on(&redis).await];
    let (events, text) = tokens("w", 0..2000);
    let flood = std::thread::spawn(move || {
        for batch in events.chunks(4) {
            redis.append("s", batch);
            std::thread::sleep(std::time::Duration::from_millis(1));
        }
        redis
    });
    let watch = async |viewer: usize| {
        pause(viewer as u64 * 4).await;
        let mut stream = gateways[viewer % 3].stream("s", ["", "cadence=100"][viewer % 2]).await;
        stream.until(|view| view.position == 2000).await;
        assert_eq!((stream.view.text(), stream.snapshots()), (text.clone(), vec!["open"]));
    };
    join_all((0..200).map(watch)).await;
    flood.join().unwrap();
}

#[tokio::test]
async fn a_thousand_events_of_one_millisecond_survive_a_disconnect_after_a_ping() {
    let redis = Redis::start().await;
    let (one, other) = (Gateway::on(&redis).await, Gateway::on(&redis).await);
    let (events, text) = tokens("w", 0..1000);
    let write = |events: &[serde_json::Value]| {
        redis.atomically(events.iter().map(|event| Redis::xadd("s", "7-*", None, event)))
    };
    write(&events[..400]);
    let mut stream = one.stream("s", "").await;
    stream.next_of("ping").await;
    write(&events[400..]);
    let mut resumed = other.resume("s", "", stream.view.clone()).await;
    assert_eq!((&*resumed.next().await.event, resumed.view.text()), ("patch", text.clone()));
    stream.until_text(&text).await;
}

#[tokio::test]
async fn a_cursor_that_does_not_fit_gives_a_snapshot() {
    let redis = Redis::start().await;
    let gateway = Gateway::on(&redis).await;
    ["s", "twin"].iter().for_each(|session| redis.append(session, &turn("Hi", &["Hello"])));
    let view = gateway.view("s", "").await;
    let garbled = View { cursor: Some("1.zz".into()), ..View::default() };
    for (session, query, view) in [
        ("twin", "", &view),
        ("s", "hide=reasoning", &view),
        ("s", "targets=chat", &view),
        ("s", "", &garbled),
    ] {
        let mut stream = gateway.resume(session, query, view.clone()).await;
        stream.next().await;
        assert_eq!(
            (stream.snapshots(), &*stream.view.text()),
            (vec!["stale-cursor"], "Hello"),
            "{session} {query}"
        );
    }
    let by_parameter = format!("cursor={}", view.cursor.as_ref().unwrap());
    assert_eq!(gateway.stream("s", &by_parameter).await.next().await.data["ops"], json!([]));
    assert_eq!(
        gateway.resume("s", "cursor=stale", view).await.next().await.event,
        "patch",
        "the header wins"
    );
}

#[tokio::test]
async fn a_cursor_past_a_hole_ends_the_wait_for_it() {
    let redis = Redis::start().await;
    let hasty = Gateway::on_with(&redis, &[("gap-wait", "10ms")]).await;
    let patient = Gateway::on_with(&redis, &[("gap-wait", "1h")]).await;
    redis.append_numbered("s", 0, &token("a"));
    redis.append_numbered("s", 2, &token("c"));
    assert_eq!(patient.view("s", "").await.text(), "a");
    let mut stream = hasty.stream("s", "").await;
    stream.until_text("ac").await;

    let mut moved = patient.resume("s", "", stream.view).await;
    assert_eq!(moved.next().await.data["ops"], json!([]));
}

#[tokio::test]
async fn a_cold_load_does_not_wait_for_an_old_hole() {
    let redis = Redis::start().await;
    let gateway = Gateway::on_with(&redis, &[("gap-wait", "1h")]).await;
    redis.atomically([
        Redis::xadd("s", "1-1", Some(0), &token("a")),
        Redis::xadd("s", "1-2", Some(2), &token("c")),
    ]);
    let view = gateway.view("s", "").await;
    assert_eq!((&*view.text(), view.notices()), ("ac", vec!["gap"]));
}

#[tokio::test]
async fn an_entry_later_than_the_gap_buffer_is_still_put_in_its_place() {
    let redis = Redis::start().await;
    let gateway = Gateway::on_with(&redis, &[("max-gap-entries", "5"), ("gap-wait", "1h")]).await;
    let (events, text) = tokens("w", 0..50);
    let mut stream = gateway.stream("s", "").await;
    redis.atomically(
        (0..50).filter(|seq| *seq != 3).map(|seq| Redis::xadd("s", "*", Some(seq), &events[seq])),
    );
    stream.until(|view| view.notices() == ["gap"]).await;
    redis.append_numbered("s", 3, &events[3]);
    stream.until_text(&text).await;
    assert_eq!(stream.view.nodes, Gateway::on(&redis).await.view("s", "").await.nodes);
}
