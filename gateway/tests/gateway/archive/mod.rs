//! The archive, through the binary. `src/archive/tests/` stops the archiver at each of its steps.

mod faults;
mod format;
mod reading;
mod site;

use self::site::Store;

async fn every_test_on(store: &Store) {
    tokio::join!(
        reading::a_quiet_log_moves_and_every_route_still_has_all_of_it(store),
        reading::a_busy_log_moves_by_size_and_its_viewers_notice_nothing(store),
        reading::a_late_entry_mends_a_gap_that_is_in_the_archive(store),
    );
    tokio::join!(
        reading::a_log_outlives_redis_and_a_new_stream_follows_it(store),
        reading::a_rewritten_tail_follows_the_archive_after_a_notice(store),
        reading::an_export_keeps_writers_and_their_runs_apart(store),
    );
    tokio::join!(
        faults::a_missing_or_damaged_object_is_said_to_be_so(store),
        faults::a_replica_without_the_setting_shortens_and_erases_nothing(store),
        faults::erasing_leaves_only_a_tombstone(store),
    );
    tokio::join!(
        faults::the_manuals_user_is_enough(store),
        faults::it_works_in_a_cluster(store),
        format::no_id_leaves_its_folder_and_zstd_reads_what_is_there(store),
    );
    tokio::join!(
        reading::a_stream_that_its_producer_trims_follows_a_notice_and_still_moves(store),
        reading::a_new_stream_that_ends_as_the_archive_does_is_still_new(store),
        faults::a_replica_that_polls_hears_of_an_erasure(store),
    );
    faults::new_sessions_go_on_while_the_store_is_away(store).await;
}

#[tokio::test]
async fn on_a_directory() {
    every_test_on(&Store::directory()).await;
}

#[tokio::test]
async fn on_s3() {
    let store = Store::s3().await;
    faults::an_s3_store_that_refuses_writes_stops_the_start(&store).await;
    every_test_on(&store).await;
}
