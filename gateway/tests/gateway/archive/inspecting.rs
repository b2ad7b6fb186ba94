//! `GET /events` for logs that have moved.

use super::site::Store;
use crate::support::{Gateway, Redis, events::*, tokens::*};

pub async fn pages_cross_seams_and_moves(store: &Store) {
    let site = store.site().await;
    let gateway = site.gateway(&[]).await;
    let begin_anew = |entries: &[(&str, &str)]| {
        let entries = entries.iter().map(|(id, text)| Redis::xadd("s", id, None, &prompt(text)));
        site.redis.atomically([vec!["DEL".into(), Redis::key("s")]].into_iter().chain(entries));
    };
    let check = async |gateway: &Gateway, lines| {
        let whole = site.run(&["export", "s"]).succeeds_saying("").stdout;
        assert_eq!((whole.lines().count(), &whole), (lines, &gateway.export("s")));
        for limit in 1..=4 {
            assert_eq!(gateway.pages("s", limit).await.concat(), whole);
        }
    };
    begin_anew(&[("1-0", "a"), ("2-0", "b"), ("3-0", "c")]);
    let next = gateway.page("s", None, 1).await.next;
    site.until_archived("s").await;
    assert_eq!(gateway.page("s", next.as_deref(), 9).await.ids(), ["2-0", "3-0"]);
    check(&gateway, 3).await;
    begin_anew(&[("2-0", "d"), ("4-0", "e")]);
    site.until_archived("s").await;
    drop(gateway);

    // This stream stays in Redis.
    let gateway = site.gateway(&[("archive-after", "1h")]).await;
    begin_anew(&[("1-0", "f"), ("5-0", "g"), ("6-0", "h")]);
    check(&gateway, 8).await;
    for (after, rest) in [("3-0", 5), ("4-0", 3), ("5-0", 1), ("6-0", 0)] {
        assert_eq!(gateway.page("s", Some(after), 9).await.ids().len(), rest, "after {after}");
    }
    for after in ["1-0", "2-0"] {
        assert_refused(gateway.paging("s", Some(after), 9), 409, "several entries").await;
    }

    let without_archive = Gateway::on(&site.redis).await;
    assert_refused(without_archive.paging("s", Some("5-0"), 9), 409, "`archive-url`").await;
    assert_eq!(status(gateway.erasing("s")).await, 204);
    assert_refused(gateway.paging("s", next.as_deref(), 9), 409, "erased").await;
    assert_eq!(gateway.pages("s", 9).await, [""]);
}
