//! The archive, through the binary. `src/archive/tests/` stops the archiver at each of its steps.

mod checkpoints;
mod copying;
mod erasing;
mod faults;
mod format;
mod inspecting;
mod labelling;
mod late_moves;
mod moving;
mod ownership;
mod prefixes;
mod purging;
mod reading;
mod retention;
mod site;
mod stores;

use self::site::Store;
use crate::support::on_both_stores;

on_both_stores! {
    reading::a_quiet_log_moves_and_every_route_still_has_all_of_it,
    reading::a_busy_log_moves_by_size_and_its_viewers_notice_nothing,
    reading::a_late_entry_mends_a_gap_that_is_in_the_archive,
    reading::a_log_outlives_redis_and_a_new_stream_follows_it,
    reading::a_rewritten_tail_follows_the_archive_after_a_notice,
    reading::an_export_keeps_writers_and_their_runs_apart,
    faults::a_missing_or_damaged_object_is_said_to_be_so,
    faults::a_replica_without_the_setting_shortens_and_erases_nothing,
    faults::erasing_leaves_only_a_tombstone,
    faults::the_manuals_user_is_enough,
    faults::it_works_in_a_cluster,
    checkpoints::a_long_log_opens_from_its_checkpoint_after_each_move,
    checkpoints::it_goes_with_a_purge_and_an_erasure,
    copying::a_copy_is_of_the_whole_log_and_takes_no_archived_id,
    inspecting::pages_cross_seams_and_moves,
    format::no_id_leaves_its_folder_and_zstd_reads_what_is_there,
    reading::a_stream_that_its_producer_trims_follows_a_notice_and_still_moves,
    reading::a_new_stream_that_ends_as_the_archive_does_is_still_new,
    faults::a_replica_that_polls_hears_of_an_erasure,
    faults::new_sessions_go_on_while_the_store_is_away,
    erasing::it_outlasts_a_redis_that_goes_back,
    prefixes::a_prefix_is_erased_from_wherever_it_is_left,
    prefixes::a_prefix_is_found_past_the_first_page_of_a_listing,
    purging::no_object_has_a_removed_message_in_any_vocabulary,
    purging::a_purge_outlasts_a_redis_that_goes_back,
    retention::with_no_index_the_stores_time_counts,
    ownership::a_store_serves_one_stream_key,
}

async fn on_a_directory() -> Store {
    Store::directory()
}

async fn on_s3() -> Store {
    Store::s3().await
}
