//! The archiver on a real Redis and real stores, stopped at every step of its work. No route can
//! stop it so exactly, so these tests are here and not with those of the binary.

mod flaky;
mod purging;
mod rig;
mod steps;
#[allow(dead_code, reason = "the tests of the binary use the rest")]
#[path = "../../../tests/gateway/support/servers/mod.rs"]
mod support;

use std::sync::Arc;

use object_store::aws::AmazonS3Builder;

use self::{
    rig::Rig,
    support::{S3, on_both_stores},
};

on_both_stores! {
    steps::an_archiver_that_dies_loses_nothing,
    steps::nor_does_one_that_wakes_after_another_has_done_its_work,
    steps::a_failover_that_rewrites_the_tail_loses_only_what_was_not_archived,
    steps::a_stream_that_is_replaced_is_not_trimmed_for_the_old_ones_sake,
    steps::whoever_has_read_a_new_stream_notices_a_move_of_the_old_one,
    steps::nothing_comes_back_after_an_erasure,
    steps::a_log_that_is_erased_and_written_again_is_not_trimmed,
    steps::a_stream_that_is_replaced_loses_nothing_for_the_old_ones_late_entries,
    steps::an_erasure_that_is_held_up_is_still_whole,
    steps::a_reader_that_is_overtaken_gets_the_whole_log,
    steps::a_reader_gets_no_erased_entry_while_another_puts_redis_right,
    flaky::a_store_that_fails_at_any_request_loses_nothing,
    flaky::a_store_that_hangs_is_said_to_be_away,
    steps::a_failover_that_undoes_a_trim_repeats_nothing,
    steps::a_log_that_is_archived_often_stays_in_few_objects,
    steps::an_eraser_that_dies_leaves_the_log_or_nothing,
    flaky::erasing_works_on_a_full_store,
}

async fn on_a_directory() -> Rig {
    Rig::on_a_directory().await
}

async fn on_s3() -> Rig {
    #[allow(deprecated, reason = "it is the provider that the gateway uses")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let s3 = S3::shared().await;
    let builder = s3.env().into_iter().fold(AmazonS3Builder::new(), |builder, (name, value)| {
        builder.with_config(name.to_lowercase().parse().unwrap(), value)
    });
    Rig::start(Arc::new(builder.with_url(s3.url()).build().unwrap()), None).await
}
