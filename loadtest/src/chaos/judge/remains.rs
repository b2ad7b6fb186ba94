//! Every key of Redis and every object of the store, searched for what was erased or purged.

use std::{
    collections::BTreeSet,
    io::Read,
    time::{Duration, Instant},
};

use anyhow::Result;

use crate::{
    chaos::{
        editor::{COPY, Editor},
        marks::{Mark, Marks, marks_in},
        sightings::{Sighting, Sightings},
        world::World,
    },
    servers::{STREAM_KEY, checkpoint_key, stream_key},
};

const ZSTD_MAGIC: [u8; 4] = [0x28, 0xb5, 0x2f, 0xfd];

/// Waits until nothing that was erased or came late is left, and describes what stays.
pub async fn erased_text(world: &mut World<'_>, deadline: Instant) -> Result<Vec<String>> {
    loop {
        let mut searched = Sightings::default();
        let found = search(world, &mut searched).await?;
        if found.is_empty() || Instant::now() >= deadline {
            world.sightings.take(&mut searched);
            return Ok(found);
        }
        tokio::time::sleep(Duration::from_millis(200)).await;
    }
}

async fn search(world: &mut World<'_>, searched: &mut Sightings) -> Result<Vec<String>> {
    let mut found = Vec::new();
    let agents = || world.agents.iter().chain(&world.retired);
    for (key, content) in world.store.contents().await? {
        let marks = marks_to_judge(&world.marks, &key, &content);
        found.extend(world.marks.erased(&marks).map(|text| format!("The key {key} holds {text}")));
        if !marks.is_empty() {
            searched.add(Sighting::KeySearched, 1);
            let is_checkpoint = agents().any(|agent| checkpoint_key(&agent.session) == key);
            searched.add(Sighting::CheckpointSearched, is_checkpoint.into());
        }
        // Not every entry has text, so streams are also judged by their entries.
        let session = key.split_once(':').and_then(|(_, rest)| Some(rest.rsplit_once(':')?.0));
        let is_stream = session.is_some_and(|session| stream_key(STREAM_KEY, session) == key);
        let mut edited = world.editors.iter().filter(|it| !it.is_erased).flat_map(Editor::sessions);
        let is_edited = edited.any(|id| Some(&**id) == session);
        if is_stream && !is_edited && agents().all(|agent| agent.key != key) {
            found.push(format!("The stream {key} is still there, though its session is gone"));
        }
    }
    for agent in agents() {
        if let Some((id, entry)) = agent.read_erased(&mut world.store.connection()).await?.first() {
            let (key, entry) = (&agent.key, entry.fields().join(" "));
            found.push(format!("The stream {key} keeps an erased or late entry: {id} {entry}"));
        }
    }
    let Some(archive) = &mut world.archive else { return Ok(found) };
    for (name, content) in archive.objects.read_all().await? {
        let marks = marks_to_judge(&world.marks, name, content);
        searched.add(Sighting::ObjectSearched, (!marks.is_empty()).into());
        let text = world.marks.erased(&marks);
        found.extend(text.map(|text| format!("The object {name} holds {text}")));
    }
    Ok(found)
}

/// A purge leaves alone the copies that were made before its messages were deleted.
fn marks_to_judge(marks: &Marks, name: &str, content: &[u8]) -> BTreeSet<Mark> {
    let mut found = marks_in_bytes(content);
    found.retain(|mark| !(name.contains(COPY) && marks.is_purged(*mark)));
    found
}

/// Checkpoints and segments are under zstd, and a file that was never finished is cut short.
fn marks_in_bytes(bytes: &[u8]) -> BTreeSet<Mark> {
    let mut plain = bytes.to_vec();
    if let Some(start) = bytes.windows(4).take(64).position(|window| window == ZSTD_MAGIC) {
        let _ = zstd::Decoder::new(&bytes[start..]).and_then(|mut it| it.read_to_end(&mut plain));
    }
    marks_in(&String::from_utf8_lossy(&plain))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mark_is_found_under_zstd_and_behind_a_header() {
        let text = format!("{0}{1}{0}", "words ".repeat(99), Mark::default());
        let packed = zstd::bulk::compress(text.as_bytes(), 1).unwrap();
        for bytes in [text.as_bytes(), &packed, &[b"12345678", &*packed].concat()] {
            assert_eq!(marks_in_bytes(bytes), [Mark::default()].into());
        }
    }
}
