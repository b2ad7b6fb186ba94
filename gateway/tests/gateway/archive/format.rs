//! What is stored, and that it goes on being read.

use std::{fs, path::Path, process::Command};

use object_store::ObjectStoreExt;
use serde_json::{Value, json};

use super::site::Store;
use crate::support::{Redis, events::*, saved::SavedFile};

pub async fn no_id_leaves_its_folder_and_zstd_reads_what_is_there(store: &Store) {
    let site = store.site().await;
    let longest = "|".repeat(200);
    let mut ids = ["..", ".", "a", "A", "a:b@c|d", "a.", &longest];
    for id in ids {
        let first = Redis::xadd(id, "1-1", None, &prompt(id));
        let own = ["trace".into(), "t1".into()];
        site.redis
            .atomically([[first, own.into()].concat(), Redis::xadd(id, "1-2", None, &token("x"))]);
    }
    let gateway = site.gateway(&[]).await;
    for id in ids {
        site.until_archived(id).await;
    }
    site.redis.run::<()>(&["FLUSHALL"]);
    gateway.until_list("", |list| list.nodes.len() == ids.len()).await;
    ids.sort();
    assert_eq!(gateway.json("/v1/sessions").await["sessions"], json!(ids));

    let (paths, mut stored) = (site.paths().await, Vec::new());
    assert!(paths.len() == 2 * ids.len() && paths.iter().all(|path| path.parts().count() == 3));
    for path in paths.iter().filter(|path| path.extension() == Some("zst")) {
        let object = site.objects.get(path).await.unwrap().bytes().await.unwrap();
        assert!(SavedFile::new(&object).project(&[]).view().text() == "x");
        stored.push(String::from_utf8(zstd::decode_all(&*object).unwrap()).unwrap());
    }
    for id in ids {
        let export = site.run(&["export", id]).stdout;
        let first: Value = serde_json::from_str(export.lines().next().unwrap()).unwrap();
        assert_eq!(
            first,
            json!({ "entry": "1-1", "fields": ["event", prompt(id), "trace", "t1"] })
        );
        assert!(stored.contains(&export));
    }
}

/// `fixtures/archive-1` was written in format 1. Never write it again: users have such archives.
#[tokio::test]
async fn an_archive_of_format_1_opens_whole_and_can_be_added_to() {
    let fixture = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/archive-1");
    let store = Store::directory();
    let (site, Store::Directory(root)) = (store.site().await, &store) else { unreachable!() };
    let copy = root.path().join(site.redis.port.to_string());
    assert!(
        Command::new("cp")
            .arg("-R")
            .arg(fixture.join("store"))
            .arg(copy)
            .status()
            .unwrap()
            .success()
    );

    let export = fs::read_to_string(fixture.join("export.jsonl")).unwrap();
    assert_eq!(site.run(&["export", "team|chat"]).stdout, export);
    let gateway = site.gateway(&[]).await;
    let view = gateway.view("team|chat", "").await;
    assert_eq!(view.prompts(), ["First", "After a restart", "After a fork"]);
    assert_eq!((view.text(), view.notices()), ("Héllo\nthere".into(), vec!["diverged"]));
    assert_eq!(gateway.view("trimmed", "").await.notices(), ["history-trimmed"]);
    assert!(gateway.view("erased", "").await.nodes.is_empty());
    gateway.until_list("", |list| list.nodes.len() == 2).await;

    // The stream still has the archive's last entry, which must be known for what it is.
    let last = Redis::xadd("team|chat", "2-0", Some(1), &prompt("After a fork"));
    site.redis.atomically([last, Redis::xadd("team|chat", "3-0", Some(2), &prompt("Today"))]);
    site.until_archived("team|chat").await;
    let added = site.run(&["export", "team|chat"]).stdout;
    assert_eq!(added.strip_prefix(&export).unwrap().lines().count(), 1);
    assert!(!added[export.len()..].contains("seam"));
}
