//! A long log that rests in the archive has its checkpoint there.

use object_store::{ObjectStoreExt, path::Path};

use super::site::{Site, Store};
use crate::support::{View, events::*, eventually, purging::*};

const LONG: (&str, &str) = ("checkpoint-every", "10");
const USED: &str = r#"foldgate_checkpoints_total{outcome="used"}"#;

async fn with_extension(site: &Site<'_>, extension: &str) -> Vec<Path> {
    site.paths().await.into_iter().filter(|path| path.extension() == Some(extension)).collect()
}

async fn content(site: &Site<'_>, path: &Path) -> Option<Vec<u8>> {
    Some(site.objects.get(path).await.ok()?.bytes().await.ok()?.into())
}

/// The name and content of the store's only checkpoint, once that is another than `old`.
async fn until_checkpoint(site: &Site<'_>, old: &[u8]) -> (Path, Vec<u8>) {
    eventually("a checkpoint in the store", async || {
        let [path] = with_extension(site, "checkpoint").await.try_into().ok()?;
        let content = content(site, &path).await.filter(|content| content != old)?;
        Some((path, content))
    })
    .await
}

fn has(checkpoint: &[u8], text: &str) -> bool {
    String::from_utf8_lossy(&zstd::decode_all(&checkpoint[8..]).unwrap()).contains(text)
}

/// What a replica shows that has never had the session, and how many checkpoints it used for that.
async fn cold_view(site: &Site<'_>, setting: (&str, &str)) -> (View, f64) {
    let gateway = site.gateway(&[setting]).await;
    (gateway.view("s", "").await, gateway.metric(USED).await)
}

async fn assert_is_as_a_whole_fold(site: &Site<'_>, view: &View) {
    let (whole, _) = cold_view(site, ("checkpoint-every", "0")).await;
    assert_eq!((&view.nodes, &view.cursor), (&whole.nodes, &whole.cursor));
}

pub async fn a_long_log_opens_from_its_checkpoint_after_each_move(store: &Store) {
    let site = store.site().await;
    let _keeper = site.gateway(&[LONG]).await;
    site.redis.append("short", &[prompt("Hi"), token("Hello")]);
    site.until_archived("short").await;
    let mut checkpoint = Vec::new();
    for events in [turn("Hi", &["la "; 20]), turn("Again", &["Yes"])] {
        site.redis.append("s", &events);
        site.until_archived("s").await;
        (_, checkpoint) = until_checkpoint(&site, &checkpoint).await;

        // It takes no segment, and puts nothing back in Redis.
        let mut segments = with_extension(&site, "zst").await;
        segments.retain(|path| path.as_ref().starts_with("sessions/s."));
        let segment = content(&site, &segments[0]).await.unwrap();
        site.objects.delete(&segments[0]).await.unwrap();
        let (view, used) = cold_view(&site, LONG).await;
        site.objects.put(&segments[0], segment.into()).await.unwrap();
        assert_eq!(used, 1.0);
        assert!(!site.redis.run::<bool>(&["EXISTS", "foldgate:s:checkpoint"]));
        assert_is_as_a_whole_fold(&site, &view).await;
    }
}

pub async fn it_goes_with_a_purge_and_an_erasure(store: &Store) {
    let site = store.site().await;
    let gateway = site.gateway(&[LONG]).await;
    site.redis.append("s", &marked_chat());
    let (path, checkpoint) = until_checkpoint(&site, b"").await;
    assert!(has(&checkpoint, MARKED));
    gateway.append("s", &[delete("u1")]).await;
    let (_, checkpoint) = until_checkpoint(&site, &checkpoint).await;
    gateway.purge("s").await;
    assert!(!site.holds(MARKED).await && !site.paths().await.contains(&path));

    gateway.append("s", &turn("Again", &["la "; 20])).await;
    // The purged log gets one too, but only the next shows that nothing is still on its way.
    let mut newest = checkpoint.clone();
    while !has(&newest, "Again") {
        (_, newest) = until_checkpoint(&site, &newest).await;
    }
    gateway.erase("s").await;
    assert!(!site.holds("Again").await);
    assert_eq!(site.paths().await, with_extension(&site, "json").await);

    // One that lands late, from a replica that then dies, is never read. The next keeper deletes it.
    drop(gateway);
    site.objects.put(&path, checkpoint.into()).await.unwrap();
    assert!(site.gateway(&[LONG]).await.view("s", "").await.nodes.is_empty());
    let _keeper = site.gateway(&[LONG]).await;
    let is_gone = async || (!site.paths().await.contains(&path)).then_some(());
    eventually("the checkpoint to go", is_gone).await;
}

#[tokio::test]
async fn one_that_is_damaged_is_ignored_and_a_new_index_replaces_it() {
    let store = Store::directory();
    let site = store.site().await;
    let keeper = site.gateway(&[LONG]).await;
    site.redis.append("s", &turn("Hi", &["la "; 20]));
    let (path, mut checkpoint) = until_checkpoint(&site, b"").await;
    checkpoint.pop();
    site.objects.put(&path, checkpoint.clone().into()).await.unwrap();
    let (view, used) = cold_view(&site, ("checkpoint-every", "1000")).await;
    assert_eq!(used, 0.0);
    assert_is_as_a_whole_fold(&site, &view).await;

    for key in site.redis.index_keys() {
        site.redis.run::<()>(&["DEL", &key]);
    }
    until_checkpoint(&site, &checkpoint).await;
    assert_eq!(keeper.view("s", "").await.nodes, view.nodes);
    assert_eq!(keeper.metric(USED).await, 1.0);
}

#[tokio::test]
async fn one_that_has_no_segments_beside_it_is_deleted() {
    let store = Store::directory();
    let site = store.site().await;
    let keeper = site.gateway(&[LONG]).await;
    site.redis.append("s", &turn("Hi", &["la "; 20]));
    let (path, checkpoint) = until_checkpoint(&site, b"").await;
    keeper.erase("s").await;
    drop(keeper);
    // Its name is not that of an older log, as after an erasure by 0.2.
    let path = Path::from(path.as_ref().replace("0-0.", &format!("{}-0.", u64::MAX)));
    site.objects.put(&path, checkpoint.into()).await.unwrap();
    let _keeper = site.gateway(&[LONG]).await;
    let is_gone = async || with_extension(&site, "checkpoint").await.is_empty().then_some(());
    eventually("the checkpoint to go", is_gone).await;
}
