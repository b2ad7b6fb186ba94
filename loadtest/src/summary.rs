//! What a list must say of a session, going by a fresh fold of its log.

use std::time::{Duration, SystemTime};

use anyhow::{Result, ensure};
use foldgate_projection::{Fold, Origin, Parts, Selection, Target, event::RunState};
use serde_json::{Value, json};

/// An id from before 2001 is a producer's own count, and no time.
const EARLIEST_TIME: Duration = Duration::from_secs(978_307_200);
const FURTHEST_AHEAD: Duration = Duration::from_secs(60);

/// `is_quiet` says whether the log has had no entry for `stall-after`.
pub fn check(node: &Value, fold: &Fold, is_quiet: bool) -> Result<()> {
    let (outline, data) = (fold.outline(), &node["data"]);
    let updated_at = match outline.updated {
        Some(Origin::Stream(millis, _) | Origin::Detailed { id: (millis, _), .. })
            if is_a_time(millis) =>
        {
            json!(millis)
        }
        // It is then the time when the indexer first saw the entry, which only the indexer knows.
        _ => json!(data["updatedAt"].as_u64().filter(|millis| is_a_time(*millis))),
    };
    let mut owed = json!({
        "state": outline.state,
        "pendingApprovals": outline.pending_approvals,
        "stalled": is_quiet && outline.state == RunState::Running,
        "updatedAt": updated_at,
    });
    if let Some(title) = outline.title {
        owed["title"] = title.into();
    }
    let session = data_of(fold, "session");
    for name in ["labels", "meta"].into_iter().filter(|name| !session[name].is_null()) {
        owed[name] = session[name].clone();
    }
    ensure!(
        *data == owed
            && node["anchorSeq"] == updated_at
            && node["kind"] == "summary"
            && node["target"] == "summaries",
        "a summary differs from a fresh fold's.\n  holds {node}\n  owed  {owed}"
    );
    Ok(())
}

/// That of the fold's one node of this kind, or null.
pub fn data_of(fold: &Fold, kind: &str) -> Value {
    let targets = [Target::Status, Target::Analytics].into_iter().collect();
    let nodes = fold.nodes(Selection::new(targets, Parts::NONE));
    nodes.iter().find(|node| node.kind == kind).map_or(Value::Null, |node| json!(node.data))
}

/// Whether the first half of an entry's id can be when it was written.
pub fn is_a_time(millis: u64) -> bool {
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
    (EARLIEST_TIME..now + FURTHEST_AHEAD).contains(&Duration::from_millis(millis))
}

#[cfg(test)]
mod tests {
    use foldgate_projection::{Entry, Limits, Registry};

    use super::*;

    const TIME: u64 = 1_700_000_000_000;

    /// The log has one entry, which starts a run.
    fn is_right(id: u64, is_quiet: bool, state: &str, stalled: bool, updated_at: u64) -> bool {
        let mut fold = Fold::new("s", Registry::built_in(), Limits::default());
        fold.push(Entry::new(Origin::Stream(id, 0), Some(br#"{"type":"start"}"#)));
        let data = json!({
            "state": state, "pendingApprovals": 0, "stalled": stalled, "updatedAt": updated_at,
        });
        let node = json!({
            "kind": "summary", "target": "summaries", "anchorSeq": updated_at, "data": data,
        });
        check(&node, &fold, is_quiet).is_ok()
    }

    #[test]
    fn a_summary_must_have_the_folds_state_and_be_stalled_just_when_its_run_is_quiet() {
        assert!(is_right(TIME, false, "running", false, TIME));
        assert!(is_right(TIME, true, "running", true, TIME));
        assert!(!is_right(TIME, false, "idle", false, TIME));
        assert!(!is_right(TIME, false, "running", true, TIME));
        assert!(!is_right(TIME, true, "running", false, TIME));
    }

    #[test]
    fn its_time_is_the_entrys_or_any_plausible_one_if_the_id_is_no_time() {
        assert!(!is_right(TIME, false, "running", false, TIME + 1));
        assert!(is_right(2, false, "running", false, TIME + 1));
        assert!(!is_right(2, false, "running", false, 2));
    }
}
