//! Live lists beside a plain model, and how much they read.

use std::{collections::BTreeMap, sync::Arc};

use fastrand::Rng;
use foldgate_projection::{
    Frame, Window,
    driver::{Rank, Summary},
};
use serde_json::{Value, json};

use super::{
    filter::Filter,
    list::{List, ListQuery},
    reader::Reader,
};
use crate::{
    budget::{Budget, Holder, JointShare, Turns},
    folding::MemoryReservation,
    index::store::{Changes, MemoryStore, Store},
    log::EntryId,
    refusal::Refusal,
    scope::Scope,
    session_id::SessionId,
    user::User,
};

struct Rig {
    store: Arc<MemoryStore>,
    turns: Arc<Turns>,
    memory: Arc<Budget>,
    summaries: BTreeMap<SessionId, Summary>,
}

/// A list, and what its client holds.
struct Viewer {
    query: ListQuery,
    list: List,
    rows: BTreeMap<String, Rank>,
    has_earlier: bool,
    /// By its last opening or update.
    summaries_read: usize,
}

fn summary(time: u64, labels: &[&str]) -> Summary {
    let mut summary = Summary::default();
    summary.updated_at = time;
    summary.tags.labels = labels.iter().map(|it| it.to_string()).collect();
    summary
}

fn query(scope: &[&str], label: &str, window: usize) -> ListQuery {
    let filter = Arc::new(Filter { labels: label.parse().unwrap(), ..Filter::default() });
    ListQuery { scope: Scope::of(scope), filter, window: Window::Newest(window), cursor: None }
}

impl Rig {
    fn new() -> Self {
        let memory = Budget::new(1 << 30, Refusal::Limit("memory"));
        Self { store: Arc::default(), turns: Turns::new(8), memory, summaries: BTreeMap::new() }
    }

    async fn with_unlabelled(prefix: &str, count: u64) -> Self {
        let mut rig = Self::new();
        for time in 0..count {
            rig.set(&format!("{prefix}{time}"), Some(summary(time, &[]))).await;
        }
        rig
    }

    async fn set(&mut self, id: &str, summary: Option<Summary>) -> SessionId {
        let (session, mut changes) = (id.parse::<SessionId>().unwrap(), Changes::default());
        let record = |summary: &Summary| {
            let entry = EntryId::START;
            let record = json!({ "summary": summary, "updated_by": entry, "last": entry,
                "marks": [], "position": 0, "quiet_since": 0, "is_history": true });
            serde_json::from_value(record).unwrap()
        };
        let old = self.summaries.remove(&session).as_ref().map(record);
        changes.replace(&session, old.as_ref(), summary.as_ref().map(record));
        self.store.commit("", "", &changes).await.unwrap();
        self.summaries.extend(summary.map(|summary| (session.clone(), summary)));
        session
    }

    async fn reader(&self, query: &ListQuery) -> Reader {
        let parts = (self.store.clone() as Arc<dyn Store>, self.turns.clone());
        Reader::start(parts, User::named("a"), query.filter.clone(), query.rows()).await
    }

    async fn open(&self, query: ListQuery) -> Result<Viewer, Refusal> {
        let (mut reader, share) = (self.reader(&query).await, JointShare::new(&self.memory, || {}));
        let hold = share.hold(Holder::brief(User::named("a")));
        let memory = (MemoryReservation::new(&share, 0), hold);
        let (list, frame) = List::open(&mut reader, memory, query.clone()).await?;
        let summaries_read = reader.summaries_read;
        let mut viewer =
            Viewer { query, list, rows: BTreeMap::new(), has_earlier: false, summaries_read };
        viewer.apply(Some(frame));
        Ok(viewer)
    }

    async fn tell(&self, viewer: &mut Viewer, changed: &[SessionId]) {
        let mut own =
            Vec::from_iter(changed.iter().filter(|it| viewer.query.scope.covers(it)).cloned());
        own.sort();
        own.dedup();
        let mut reader = self.reader(&viewer.query).await;
        viewer.list.update(&mut reader, &own).await.unwrap();
        viewer.list.cut_to(usize::MAX);
        let frame = viewer.list.poll().await;
        viewer.apply(frame);
        viewer.summaries_read = reader.summaries_read;
    }

    /// It holds the newest of all that match, with none left out, and enough to fill its window.
    fn check(&self, viewer: &Viewer) {
        let ListQuery { scope, filter, .. } = &viewer.query;
        let matching =
            self.summaries.iter().filter(|(id, it)| scope.covers(id) && filter.admits(it));
        let mut all = Vec::from_iter(matching.map(|(id, it)| (it.updated_at, id.to_string())));
        let mut held = Vec::from_iter(viewer.rows.values().cloned());
        all.sort();
        held.sort();
        assert!(all.ends_with(&held) && held.len() >= viewer.query.rows().min(all.len()));
        assert_eq!(viewer.has_earlier, held.len() < all.len());
        assert!(!viewer.list.is_cut_short());
    }
}

impl Viewer {
    fn apply(&mut self, frame: Option<Frame>) {
        let Some(frame) = frame else { return };
        let data: Value = serde_json::from_str(&frame.data).unwrap();
        let items = |name: &str| data[name].as_array().into_iter().flatten();
        let text = |value: &Value| value.as_str().unwrap().to_string();
        for node in items("nodes").chain(items("ops").filter_map(|op| op.get("node"))) {
            let rank = (node["anchorSeq"].as_u64().unwrap(), text(&node["id"]));
            self.rows.insert(text(&node["key"]), rank);
        }
        for key in items("ops").filter_map(|op| op.get("key")) {
            self.rows.remove(&text(key)).unwrap();
        }
        self.has_earlier = data["hasEarlier"].as_bool().unwrap_or(self.has_earlier);
        self.query.cursor = Some(frame.cursor);
    }
}

#[tokio::test]
async fn live_lists_stay_equal_to_a_model() {
    for seed in 0..6 {
        let (rng, mut rig, mut viewers) = (&mut Rng::with_seed(seed), Rig::new(), Vec::new());
        // With enough sessions, a list finds more below its floor than it can remember.
        let (sessions, most_changes) = if seed == 0 { (900, 900) } else { (20, 8) };
        for scope in [&["a:*"][..], &["team-*"], &["a:*", "team-1*", "b:3", "b:4"]] {
            for (label, window) in [("", 3), ("x", 0), ("x", 2), ("-x", 5), ("x,-y", 30)] {
                viewers.push(rig.open(query(scope, label, window)).await.unwrap());
            }
        }
        for round in 0..if seed == 0 { 10 } else { 60 } {
            let (mut changed, share) = (Vec::new(), [0.05, 0.5, 0.95][rng.usize(..3)]);
            for _ in 0..rng.usize(1..=most_changes) {
                let owner = ["a:", "a:", "b:", "team-"][rng.usize(..4)];
                let id = format!("{owner}{}", rng.usize(..sessions));
                let labels = Vec::from_iter(["x", "y"].into_iter().filter(|_| rng.f32() < share));
                let new = (rng.u8(..6) > 0).then(|| summary(rng.u64(..50) + round, &labels));
                changed.push(rig.set(&id, new).await);
            }
            for viewer in &mut viewers {
                match rng.u8(..12) {
                    0 => {
                        let resumed = rig.open(viewer.query.clone()).await.unwrap();
                        let old = std::mem::replace(viewer, resumed);
                        // The same cursor came with an empty patch.
                        if old.query.cursor == viewer.query.cursor {
                            viewer.rows = old.rows;
                        }
                    }
                    1 => {
                        viewer.list.reload(&mut rig.reader(&viewer.query).await).await.unwrap();
                        rig.tell(viewer, &[]).await;
                    }
                    _ => rig.tell(viewer, &changed).await,
                }
                rig.check(viewer);
            }
        }
    }
}

#[tokio::test]
async fn a_change_costs_its_own_row_however_few_sessions_match() {
    for prefix in ["a:", "team-"] {
        let mut rig = Rig::with_unlabelled(prefix, 1000).await;
        rig.set(&format!("{prefix}999"), Some(summary(999, &["x"]))).await;
        // One window is never full, and the other's only earlier session comes and goes.
        for window in [50, 1] {
            let mut viewer = rig.open(query(&[&format!("{prefix}*")], "x", window)).await.unwrap();
            assert!(viewer.summaries_read <= 1001);
            for (time, labels) in
                [(900, &["x"][..]), (5, &["x"]), (900, &[]), (5, &[]), (7, &["y"])]
            {
                let changed =
                    rig.set(&format!("{prefix}{time}"), Some(summary(time, labels))).await;
                rig.tell(&mut viewer, &[changed]).await;
                rig.check(&viewer);
                assert_eq!(viewer.summaries_read, 1);
            }
        }
    }
}

#[tokio::test]
async fn a_list_reads_neither_other_owners_nor_other_states() {
    let mut rig = Rig::with_unlabelled("a:", 300).await;
    rig.set("b:1", Some(summary(1, &[]))).await;
    assert_eq!(rig.open(query(&["b:*"], "x", 5)).await.unwrap().summaries_read, 1);
    let filter = Arc::new(Filter { states: "stalled".parse().unwrap(), ..Filter::default() });
    let stalled = rig.open(ListQuery { filter, ..query(&["a:*"], "", 5) }).await.unwrap();
    assert_eq!((stalled.summaries_read, stalled.has_earlier), (0, false));
}

#[tokio::test]
async fn a_list_is_cut_short_just_while_it_must_turn_down_too_many() {
    let mut rig = Rig::with_unlabelled("a:", 10_003).await;
    rig.set("a:0", Some(summary(0, &["x"]))).await;
    let mut lists = [None, None];
    for (viewer, label) in lists.iter_mut().zip(["x", "y"]) {
        let viewer = viewer.insert(rig.open(query(&["a:*"], label, 1)).await.unwrap());
        assert!(viewer.list.is_cut_short() && viewer.has_earlier && viewer.rows.is_empty());
        assert_eq!(viewer.summaries_read, 10_001);
    }
    let [mut of_x, mut of_y] = lists.map(Option::unwrap);

    // A row is not enough, since only another would show that there are earlier ones.
    for (time, is_cut_short) in [(9000, true), (8000, false)] {
        let changed = rig.set(&format!("a:{time}"), Some(summary(time, &["y"]))).await;
        rig.tell(&mut of_y, &[changed]).await;
        assert_eq!((of_y.rows.len(), of_y.list.is_cut_short()), (1, is_cut_short));
    }
    rig.check(&of_y);

    let erased = [rig.set("a:500", None).await, rig.set("a:501", None).await];
    rig.check(&rig.open(query(&["a:*"], "x", 1)).await.unwrap());
    let third = rig.set("a:502", None).await;
    rig.tell(&mut of_x, &[&erased[..], &[third]].concat()).await;
    rig.check(&of_x);
}

#[tokio::test]
async fn a_long_search_waits_for_each_page_and_a_short_one_does_not() {
    let rig = Rig::with_unlabelled("a:", 1000).await;
    let others = rig.turns.take(User::named("b"), 5).await;
    rig.check(&rig.open(query(&["a:*"], "-x", 50)).await.unwrap());
    let mut search = Box::pin(rig.open(query(&["a:*"], "x", 50)));
    assert!(futures_util::poll!(&mut search).is_pending() && rig.turns.has_queue());
    drop(others);
    rig.check(&search.await.unwrap());
}

#[tokio::test]
async fn labels_and_meta_count_towards_a_lists_memory() {
    let mut rig = Rig::with_unlabelled("a:", 50).await;
    rig.memory = Budget::new(150 << 10, Refusal::Limit("memory"));
    assert!(rig.open(query(&["a:*"], "", 50)).await.is_ok());
    for time in 0..50 {
        let mut row = summary(time, &[&"x".repeat(64)]);
        row.tags.meta = Some(json!({ "note": "x".repeat(4000) }).to_string().into());
        rig.set(&format!("a:{time}"), Some(row)).await;
    }
    assert!(matches!(rig.open(query(&["a:*"], "", 50)).await, Err(Refusal::Limit("memory"))));
    assert!(rig.open(query(&["a:*"], "y", 50)).await.is_ok());
}
