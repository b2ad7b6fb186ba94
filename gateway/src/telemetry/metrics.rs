//! Every metric. No label holds a session id, so the number of series is fixed.

use std::{sync::LazyLock, time::Duration};

use foldgate_projection::{FrameKind, driver::Counts};
use metrics::{
    Counter, Gauge, Histogram, SharedString, counter, describe_counter, describe_gauge,
    describe_histogram, gauge, histogram,
};
use metrics_exporter_prometheus::{PrometheusBuilder, PrometheusHandle};

const SECONDS: &[f64] =
    &[0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 5.0, 10.0, 30.0];

/// Makes each row a field of [`Metrics`], and registers it.
macro_rules! table {
    ($($field:ident: $type:ty = $register:expr;)*) => {
        pub struct Metrics {
            $(pub $field: $type,)*
        }

        /// Handles are looked up once, because a token should not pay for a registry search.
        pub static METRICS: LazyLock<Metrics> = LazyLock::new(|| Metrics { $($field: $register,)* });
    };
}

table! {
    viewers: Gauge = gauge("foldgate_viewers", "Open streams, each watch counting as one.");
    sessions: Gauge = gauge("foldgate_sessions", "Resident sessions.");
    session_memory: Gauge = gauge("foldgate_session_memory_bytes",
        "Estimated memory of resident sessions.");
    response_memory: Gauge = gauge("foldgate_response_memory_bytes",
        "Large frames and views that wait for their readers.");
    sent_bytes: Counter = counter("foldgate_sent_bytes_total", "Bytes of frames sent.");
    lag: Histogram = histogram("foldgate_lag_seconds",
        "From an entry's id to the release of its frame.");
    cold_load: Histogram = histogram("foldgate_cold_load_seconds",
        "Time to fold a session from its log or checkpoint.");
    redis_up: Gauge = gauge("foldgate_redis_up", "Whether Redis answers.");
    redis_tracking: Gauge = gauge("foldgate_redis_tracking",
        "Whether Redis signals changes; if not, logs are polled.");
    redis_connects: Counter = counter("foldgate_redis_connects_total",
        "Times that Redis was connected to.");
    index_on: Gauge = gauge("foldgate_index_on", "Whether this replica has the index on.");
    index_lease: Gauge = gauge("foldgate_index_lease", "Whether this replica keeps the index.");
    index_lag: Gauge = gauge("foldgate_index_lag_seconds",
        "The age of the oldest change that the index has heard of and not yet read.");
    index_memory: Gauge = gauge("foldgate_index_memory_bytes",
        "Estimated memory of the sessions that the index keeps folded.");
    index_sweeps: Counter = counter("foldgate_index_sweeps_total",
        "Finished checks of every session.");
    announcements: Counter = counter("foldgate_activity_total",
        "Changes announced on the activity stream.");
    archived_entries: Counter = counter("foldgate_archived_entries_total",
        "Entries added to the archive.");
    archived_bytes: Counter = counter("foldgate_archived_bytes_total",
        "Bytes written to the archive's store.");
    archive_damaged: Counter = counter("foldgate_archive_damaged_total",
        "Times that an object of the archive was found missing or damaged.");
    archive_lag: Gauge = gauge("foldgate_archive_lag_seconds",
        "How long the most overdue log has waited to be archived.");
    archive_held: Gauge = gauge("foldgate_archive_held_logs",
        "Logs that are due to be archived, and wait for a consumer group.");
    erased: Counter = counter("foldgate_erased_total", "Sessions erased.");
    erased_for_age: Counter = counter("foldgate_erased_for_age_total",
        "Sessions erased because of `erase-after`.");
    erase_backlog: Gauge = gauge("foldgate_erase_backlog_sessions",
        "Sessions that are older than `erase-after`, and wait to be erased.");
    purged: Counter = counter("foldgate_purged_total", "Sessions purged.");
    events: Counter = counter("foldgate_events_total", "Events folded.");
    bad_events: Counter = counter("foldgate_bad_events_total", "Entries that could not be used.");
    unclaimed_events: Counter = counter("foldgate_unclaimed_events_total",
        "Events of a type that nothing knows.");
    repeated_events: Counter = counter("foldgate_repeated_events_total",
        "Entries dropped because their number had been seen.");
    conflicts: Counter = counter("foldgate_conflicts_total",
        "Repeated numbers with other content.");
    ping_frames: Counter = frames("ping");
    patch_frames: Counter = frames("patch");
    snapshot_frames: Counter = frames("snapshot");
    gaps_filled: Counter = gaps("filled");
    gaps_skipped: Counter = gaps("skipped");
    gaps_repaired: Counter = gaps("repaired");
    snapshots: Family = family("foldgate_snapshots_total", "Snapshots sent.", "reason",
        &["open", "stale-cursor", "gap-repaired", "log-changed", "projection-changed", "erased"]);
    closes: Family = family("foldgate_closes_total", "Streams closed or turned away.", "reason",
        &["client", "stalled", "draining", "unavailable", "token-expired", "forbidden", "invalid"]);
    checkpoints: Family = family("foldgate_checkpoints_total", "Checkpoints read and written.",
        "outcome", &["used", "ignored", "saved", "unsaved"]);
    responses: Family = family("foldgate_responses_total", "Answers of the /v1 routes.",
        "status", &["200", "206", "304", "400", "401", "403", "404", "503"]);
    history: Histogram = histogram("foldgate_history_seconds",
        "Time to answer with a model's history, with any load and any wait for a hole.");
    jwks_fetches: Family = family("foldgate_jwks_fetches_total", "Fetches of the JWKS.",
        "outcome", &["ok", "failed"]);
    archive_requests: Family = family("foldgate_archive_requests_total",
        "Requests to the archive's store.", "outcome", &["ok", "failed"]);
}

/// Counters that differ in one label. Each is looked up when it is counted.
pub struct Family {
    name: Text,
    label: Text,
}

type Text = &'static str;

impl Family {
    pub fn count(&self, value: impl Into<SharedString>) {
        counter!(self.name, self.label => value.into()).increment(1);
    }
}

/// Each series starts at zero, so that a rate over it sees its first increment.
fn family(name: Text, help: Text, label: Text, values: &[Text]) -> Family {
    describe_counter!(name, help);
    values.iter().for_each(|value| counter!(name, label => *value).increment(0));
    Family { name, label }
}

fn gauge(name: Text, help: Text) -> Gauge {
    describe_gauge!(name, help);
    gauge!(name)
}

fn counter(name: Text, help: Text) -> Counter {
    describe_counter!(name, help);
    counter!(name)
}

fn histogram(name: Text, help: Text) -> Histogram {
    describe_histogram!(name, help);
    histogram!(name)
}

fn frames(kind: Text) -> Counter {
    describe_counter!("foldgate_frames_total", "Frames sent.");
    counter!("foldgate_frames_total", "kind" => kind)
}

fn gaps(outcome: Text) -> Counter {
    let help = "Holes: filled in time, skipped with a notice, or repaired after that.";
    describe_counter!("foldgate_gaps_total", help);
    counter!("foldgate_gaps_total", "outcome" => outcome)
}

/// Call it before anything is measured.
pub fn install_recorder() -> anyhow::Result<PrometheusHandle> {
    let handle = PrometheusBuilder::new().set_buckets(SECONDS)?.install_recorder()?;
    LazyLock::force(&METRICS);
    let upkeep = handle.clone();
    tokio::spawn(async move {
        loop {
            tokio::time::sleep(Duration::from_secs(5)).await;
            upkeep.run_upkeep();
        }
    });
    Ok(handle)
}

impl Metrics {
    pub fn count(&self, counts: Counts) {
        for (counter, count) in [
            (&self.events, counts.events),
            (&self.bad_events, counts.bad),
            (&self.unclaimed_events, counts.unclaimed),
            (&self.repeated_events, counts.repeats),
            (&self.conflicts, counts.conflicts),
            (&self.gaps_filled, counts.holes_filled),
            (&self.gaps_skipped, counts.holes_skipped),
        ] {
            if count > 0 {
                counter.increment(count);
            }
        }
    }

    pub fn frame(&self, kind: FrameKind) {
        let FrameKind::Snapshot(reason) = kind else { return self.patch_frames.increment(1) };
        self.snapshot_frames.increment(1);
        self.snapshots.count(wire_name(reason));
    }

    pub fn close(&self, reason: impl serde::Serialize) {
        self.closes.count(wire_name(reason));
    }
}

fn wire_name(reason: impl serde::Serialize) -> String {
    serde_json::to_value(reason).and_then(serde_json::from_value).unwrap_or_default()
}
