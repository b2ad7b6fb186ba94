//! `POST /copy` from and to sessions that have moved.

use super::site::Store;
use crate::support::{Gateway, Redis, events::*, tokens::*};

pub async fn a_copy_is_of_the_whole_log_and_takes_no_archived_id(store: &Store) {
    let site = store.site().await;
    let gateway = site.gateway(&[]).await;
    for session in ["s", "gone"] {
        site.redis.append(session, &turn("First?", &[session]));
    }
    for session in ["s", "gone"] {
        site.until_archived(session).await;
        site.redis.run::<()>(&["DEL", &Redis::key(session)]);
    }
    site.redis.append("s", &turn("Second?", &[" and more"]));
    assert_refused(gateway.copying("s", "gone"), 409, "gone exists").await;
    let without_archive = Gateway::on(&site.redis).await;
    site.redis.append("new", &[prompt("Hi")]);
    for (from, to) in [("s", "t"), ("new", "gone")] {
        assert_refused(without_archive.copying(from, to), 409, "`archive-url`").await;
    }

    assert_eq!(status(gateway.erasing("gone")).await, 204);
    for to in ["t", "gone"] {
        assert_eq!(status(gateway.copying("s", to)).await, 201);
    }
    for to in ["t", "gone"] {
        site.until_archived(to).await;
        site.redis.append(to, &turn("Third?", &[", forked"]));
    }
    let cold = site.gateway(&[]).await;
    for to in ["t", "gone"] {
        let view = cold.view(to, "").await;
        assert_eq!((&*view.text(), view.notices()), ("s and more, forked", vec![]));
    }
}
