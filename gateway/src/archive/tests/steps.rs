//! What may happen between two steps of an archiver, an eraser or a reader.

use std::{cell::RefCell, pin::pin};

use foldgate_projection::driver::Seam;

use super::rig::{Known, Rig, entry, read, run_for};
use crate::{
    archive::Extent,
    folding::{LogReader, Read},
    log::{EntryId, FromFields, Log, PageRequest, RawEntry, ReadState, Streams, remove_late},
};

/// Has `meanwhile` happen after each number of an archiver's steps in turn, and then lets it go on.
/// It does that for a log's first move and for a later one.
async fn at_every_step(
    rig: &Rig,
    name: &str,
    meanwhile: impl AsyncFn(&mut Known),
    check: impl AsyncFn(Known),
) {
    for is_archived in [false, true] {
        for steps in 0.. {
            let mut known = rig.log(format!("{name}:{is_archived}:{steps}"), is_archived).await;
            let session = known.session.clone();
            let mut archiver = pin!(rig.archive.move_log(&session, known.whole()));
            let has_ended = run_for(steps, archiver.as_mut()).await.is_some();
            meanwhile(&mut known).await;
            if !has_ended {
                let _ = archiver.await;
            }
            check(known).await;
            if has_ended {
                assert!(steps > 8, "it has more steps than {steps}");
                break;
            }
        }
    }
}

fn after_seam(seam: Seam, mut entries: Vec<RawEntry>) -> Vec<RawEntry> {
    entries.iter_mut().for_each(|entry| entry.id.era = 1);
    entries[0].seam = Some(seam);
    entries
}

pub async fn an_archiver_that_dies_loses_nothing(rig: &Rig) {
    for steps in 0.. {
        let mut known = rig.log(format!("dies:{steps}"), steps % 2 == 0).await;
        let ended =
            run_for(steps / 2, pin!(rig.archive.move_log(&known.session, known.whole()))).await;
        rig.append(&mut known, 3, "later");
        // Its last request may still be on its way, and win against the next archiver's.
        let _ = rig.archive.move_log(&known.session, known.whole()).await;
        rig.check_to_the_end(&known).await;
        if ended.is_some() && steps % 2 == 0 {
            return;
        }
    }
}

pub async fn nor_does_one_that_wakes_after_another_has_done_its_work(rig: &Rig) {
    let rival = async |known: &mut Known| {
        // After the second time, the name that the first archiver wants for its manifest is free again.
        for _ in 0..2 {
            rig.append(known, 2, "later");
            let _ = rig.archive.move_log(&known.session, known.whole()).await;
            rig.check(known).await;
        }
        rig.append(known, 2, "last");
    };
    let check = async |known: Known| {
        rig.check_to_the_end(&known).await;
        assert_eq!(rig.objects(&known).await.len(), 2, "{}", known.session);
    };
    at_every_step(rig, "rival", rival, check).await;
}

pub async fn a_failover_that_rewrites_the_tail_loses_only_what_was_not_archived(rig: &Rig) {
    let tail = |known: &Known| {
        let end = known.entries.len();
        Vec::from_iter((end - 3..end + 1).map(|number| entry(number, "other")))
    };
    let kept = |known: &Known| known.entries[..known.entries.len() - 3].to_vec();
    let fail_over =
        async |known: &mut Known| rig.replace_stream(known, &[kept(known), tail(known)].concat());
    let check = async |mut known: Known| {
        let manifest = rig.archive.folder(&known.session).manifest(0).await.unwrap();
        known.entries = match manifest.is_some_and(|it| it.ends_with(known.entries.last().unwrap()))
        {
            true => [known.entries.clone(), after_seam(Seam::Fork, tail(&known))].concat(),
            false => [kept(&known), tail(&known)].concat(),
        };
        rig.check_to_the_end(&known).await;
    };
    at_every_step(rig, "tail", fail_over, check).await;
}

/// The new stream ends as the old one did, so its first entry is all that tells them apart.
pub async fn a_stream_that_is_replaced_is_not_trimmed_for_the_old_ones_sake(rig: &Rig) {
    let new = |known: &Known| vec![entry(0, "other"), known.entries.last().unwrap().clone()];
    let replace = async |known: &mut Known| rig.replace_stream(known, &new(known));
    let check = async |known: Known| {
        let log = read(&rig.archive, &known.session).await.unwrap();
        let (old, end) = log.split_at(log.len() - 2);
        assert!(end.iter().zip(new(&known)).all(|(read, new)| read.is_same_as(&new)), "{log:?}");
        assert!(known.entries.starts_with(old));
    };
    at_every_step(rig, "replaced", replace, check).await;
}

pub async fn whoever_has_read_a_new_stream_notices_a_move_of_the_old_one(rig: &Rig) {
    // More than a reader compares.
    let new = Vec::from_iter((100..200).map(|number| entry(number, "other")));
    let held = RefCell::new((LogReader::default(), 0));
    let replace = async |known: &mut Known| {
        rig.replace_stream(known, &new);
        // The archiver's last request may still be on its way, and change the log during a read.
        'afresh: loop {
            let (mut reader, mut count) = (LogReader::default(), 0);
            while let Ok(Some(batch)) =
                reader.next(&rig.archive, &known.session, Read::ONWARD).await
            {
                count += batch.unfolded().len();
                if !batch.more {
                    held.replace((reader, count));
                    break 'afresh;
                }
            }
        }
    };
    let check = async |known: Known| {
        let ((reader, count), Known { session, .. }) = (held.take(), known);
        let is_whole = read(&rig.archive, &session).await.unwrap().len() == count;
        for is_new_moved in [false, true] {
            if is_new_moved {
                rig.archive.move_log(&session, Extent::Expiring).await.unwrap();
            }
            // As a checkpoint has it.
            let restored: LogReader = serde_json::from_value(serde_json::json!(reader)).unwrap();
            for mut reader in [reader.clone(), restored] {
                let next = reader.next(&rig.archive, &session, Read::THOROUGH).await.unwrap();
                assert_eq!(next.is_some(), is_whole, "{session}");
            }
            let confirmed = reader.bookmark().unwrap().confirm(&rig.archive, &session).await;
            assert!(is_whole || confirmed.unwrap().is_none(), "{session}");
        }
    };
    at_every_step(rig, "overtaken", replace, check).await;
}

pub async fn nothing_comes_back_after_an_erasure(rig: &Rig) {
    let erase = async |known: &mut Known| {
        rig.archive.erase(&known.session).await.unwrap();
        known.entries.clear();
        rig.check(known).await;
    };
    let check = async |mut known: Known| {
        rig.check(&known).await;
        let objects = rig.objects(&known).await;
        assert!(objects.iter().all(|name| name.ends_with(".json")), "{objects:?}");
        rig.append(&mut known, 3, "afresh");
        rig.check_to_the_end(&known).await;
    };
    at_every_step(rig, "erased", erase, check).await;
}

pub async fn a_log_that_is_erased_and_written_again_is_not_trimmed(rig: &Rig) {
    let replay = async |known: &mut Known| {
        rig.archive.erase(&known.session).await.unwrap();
        rig.replace_stream(known, &known.entries);
    };
    at_every_step(rig, "replayed", replay, async |known| rig.check_to_the_end(&known).await).await;
}

pub async fn a_stream_that_is_replaced_loses_nothing_for_the_old_ones_late_entries(rig: &Rig) {
    for steps in 0.. {
        let mut known = rig.log(format!("cleaner:{steps}"), false).await;
        let session = known.session.clone();
        rig.archive.erase(&session).await.unwrap();
        let mut late = entry(0, "late");
        late.fields[1] = r#"{"type":"session/title","data":{"title":"late"}}"#.into();
        rig.replace_stream(&known, &[late, entry(1, "new")]);
        let mut cleaner = pin!(remove_late(&*rig.archive.redis, &session, |_| true));
        let has_ended = run_for(steps, cleaner.as_mut()).await.is_some();
        known.entries = vec![entry(0, "newer"), entry(1, "newer")];
        rig.replace_stream(&known, &known.entries);
        if !has_ended {
            let _ = cleaner.await;
        }
        rig.check_to_the_end(&known).await;
        if has_ended {
            return;
        }
    }
}

pub async fn an_erasure_that_is_held_up_is_still_whole(rig: &Rig) {
    for steps in 0.. {
        let mut known = rig.log(format!("eraser:{steps}"), true).await;
        let session = known.session.clone();
        let mut eraser = pin!(rig.archive.erase(&session));
        let ended = run_for(steps, eraser.as_mut()).await;
        let _ = rig.archive.move_log(&session, known.whole()).await;
        match ended.clone() {
            Some(erased) => erased.unwrap(),
            None => eraser.await.unwrap(),
        }
        known.entries.clear();
        rig.check(&known).await;
        assert_eq!(rig.objects(&known).await.len(), 1, "only a tombstone is left of {session}");
        if ended.is_some() {
            return;
        }
    }
}

pub async fn an_eraser_that_dies_leaves_the_log_or_nothing(rig: &Rig) {
    for steps in 0.. {
        let mut known = rig.log(format!("dead-eraser:{steps}"), true).await;
        let ended = run_for(steps, pin!(rig.archive.erase(&known.session))).await;
        // Redis answers this after the eraser's last command, which went on the same connection.
        if rig.archive.redis.erasure(&known.session).await.unwrap().is_some() {
            known.entries.clear();
            rig.check(&known).await;
            rig.append(&mut known, 3, "afresh");
        }
        let _ = rig.archive.move_log(&known.session, known.whole()).await;
        rig.check_to_the_end(&known).await;
        assert_eq!(rig.objects(&known).await.len(), 2, "{}", known.session);
        if ended.is_some() {
            return;
        }
    }
}

pub async fn a_reader_that_is_overtaken_gets_the_whole_log(rig: &Rig) {
    for is_archived in [false, true] {
        for steps in 0.. {
            let known = rig.log(format!("reader:{is_archived}:{steps}"), is_archived).await;
            let mut reader = pin!(read(&rig.archive, &known.session));
            if run_for(steps, reader.as_mut()).await.is_some() {
                break;
            }
            rig.archive.move_log(&known.session, known.whole()).await.unwrap();
            assert_eq!(reader.await.unwrap(), known.entries, "{}", known.session);
        }
    }
}

pub async fn a_reader_gets_no_erased_entry_while_another_puts_redis_right(rig: &Rig) {
    for steps in 0.. {
        let mut known = rig.log(format!("restored:{steps}"), false).await;
        rig.archive.erase_everywhere(&known.session).await.unwrap();
        let record: Vec<String> = rig.redis.run(&["KEYS", &format!("*:erased:*:{}", known.key())]);
        rig.redis.run::<()>(&["DEL", &record[0]]);
        rig.replace_stream(&known, &known.entries);
        rig.append(&mut known, 2, "later");
        known.entries.drain(..10);

        let request = PageRequest::bulk(&known.session, EntryId::START, 100);
        let mut state = ReadState::default();
        let mut reader = pin!(rig.archive.read_as::<RawEntry>(request, &mut state));
        if run_for(steps, reader.as_mut()).await.is_some() {
            break;
        }
        rig.check(&known).await;
        assert_eq!(reader.await.unwrap().entries, known.entries, "{}", known.session);
    }
}

pub async fn a_failover_that_undoes_a_trim_repeats_nothing(rig: &Rig) {
    for (from, to) in [(0, 20), (9, 20), (9, 15), (0, 1)] {
        let mut known = rig.log(format!("undone:{from}:{to}"), true).await;
        rig.archive.move_log(&known.session, known.whole()).await.unwrap();
        rig.replace_stream(&known, &known.entries[from..to]);
        if to == 20 {
            rig.append(&mut known, 2, "later");
        }
        rig.check_to_the_end(&known).await;
    }
}

pub async fn a_log_that_is_archived_often_stays_in_few_objects(rig: &Rig) {
    let mut known = rig.log("often".into(), true).await;
    for _ in 0..20 {
        rig.append(&mut known, 3, &"x".repeat(60_000));
        rig.archive.move_log(&known.session, known.whole()).await.unwrap();
    }
    // They are 7 MB, and only the last segment may be under 2 MiB.
    assert_eq!(rig.objects(&known).await.len(), 1 + 4);
    rig.check_to_the_end(&known).await;
}
