//! `erase-after` with no Redis.

use std::time::{Duration, Instant};

use crate::support::{Gateway, Process, events::*, eventually, foldgate, pause, retention::*};

#[tokio::test]
async fn a_session_goes_that_long_after_its_last_entry() {
    let gateway = Gateway::start(&[("erase-after", "1s")]).await;
    gateway.append("s", &turn("Hi", &["Hello"])).await;
    pause(500).await;
    let written = Instant::now();
    gateway.append("s", &[prompt("More")]).await;
    let is_gone = async || gateway.view("s", "").await.nodes.is_empty().then_some(());
    eventually("the session to go", is_gone).await;
    assert!(written.elapsed() >= Duration::from_secs(1));
    gateway.until_list("", |list| list.nodes.is_empty()).await;
    assert!(gateway.metric(ERASED).await >= 1.0);
}

#[tokio::test]
async fn the_setting_needs_a_unit_and_cannot_be_zero() {
    for value in ["0", "0s", "30", "-1d", "1000years"] {
        let mut serve = foldgate();
        serve.args(["serve", "--listen", "127.0.0.1:0"]).env("FOLDGATE_ERASE_AFTER", value);
        let mut gateway = Process::spawn(&mut serve);
        assert_eq!(gateway.exit().await.code(), Some(1), "{value}");
        assert!(gateway.output().contains("setting `erase-after`"), "{}", gateway.output());
    }
}
