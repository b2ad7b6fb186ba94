//! Erasing sessions, and asking for them straight afterwards.

use std::{ops::Range, time::Instant};

use anyhow::Result;
use futures_util::future::{join_all, try_join_all};

use super::{
    marks::{Reader, marks_in},
    sightings::Sighting,
    world::World,
};
use crate::client::List;

/// The longest outlast their round, so that a session is judged with no log at all.
const TICKS_UNUSED: Range<u32> = 0..200;
/// On both sides of the time that a quiet log takes to move.
const TICKS_QUIET: Range<u32> = 15..40;
/// With no new log behind it, a title is kept for ten seconds, and the judge has to wait for that.
const LONE_TITLE_ONE_IN: u8 = 8;

/// Erases a live session. Half of the time, just when its log is due to be archived.
pub async fn erase_log(world: &mut World<'_>, index: usize) -> Result<()> {
    if world.archive.is_some() && world.rng.bool() {
        world.agents[index].nap(TICKS_QUIET.end);
        world.stream(TICKS_QUIET).await?;
    }
    erase_agent(world, index).await?;
    let ticks = world.rng.u32(TICKS_UNUSED) * u32::from(world.rng.bool());
    world.agents[index].nap(ticks);
    Ok(())
}

/// Erases a session in mid-run. Its worker wakes later and writes on, half of the time among the
/// entries of a new conversation. A title, a stop and a label may come late too.
pub async fn erase_with_paused_worker(world: &mut World<'_>, first_choice: usize) -> Result<()> {
    let World { agents, marks, .. } = world;
    let mut choices = (first_choice..agents.len()).chain(0..first_choice);
    let Some((index, worker)) = choices.find_map(|it| Some((it, agents[it].pause_worker(marks)?)))
    else {
        return erase_log(world, first_choice).await;
    };
    erase_agent(world, index).await?;
    world.sightings.add(Sighting::ErasureWithPausedWorker, 1);

    let World { agents, rng, store, .. } = world;
    let (agent, is_used_again) = (&mut agents[index], rng.bool());
    if rng.u8(..if is_used_again { 2 } else { LONE_TITLE_ONE_IN }) == 0 {
        let entries = worker.title_and_stop().into_iter().chain([worker.label()]);
        agent.write_late(entries, &mut store.connection()).await?;
    }
    agent.wake_later(worker);
    agent.nap(if is_used_again { 0 } else { rng.u32(TICKS_UNUSED) });
    world.stream(5..15).await
}

/// The agent's next event begins a new log under the same id.
pub async fn erase_agent(world: &mut World<'_>, index: usize) -> Result<()> {
    let session = world.agents[index].session.clone();
    world.erase(&session).await?;
    world.agents[index].forget_erased_log(world.marks.begin(&session));
    // Not always, since a request may make a gateway notice what it would otherwise have missed.
    if world.rng.bool() {
        let sessions = [session];
        search_answers(world, &sessions).await;
        search_exports(world, &sessions).await?;
    }
    Ok(())
}

/// Asks every gateway for these sessions and for the list. It may refuse, but not show erased text.
pub async fn search_answers(world: &mut World<'_>, sessions: &[String]) {
    let mut requests = Vec::new();
    for gateway in world.fleet.urls() {
        let view = |id| (format!("{gateway}/v1/sessions/{id}/view?window=all"), false);
        requests.extend(sessions.iter().map(view));
        requests.push((List::url(&gateway, "window=all"), true));
    }
    let asked = Instant::now();
    let answers = join_all(requests.iter().map(|(url, _)| world.client.text(url))).await;
    for ((url, is_list), answer) in requests.into_iter().zip(answers) {
        let Ok(answer) = answer else { continue };
        world.sightings.add(Sighting::AnswerSearched, 1);
        let reader = Reader { asked, settled: world.settled, is_list };
        let found = world.marks.forbidden(&marks_in(&answer), reader);
        world.wrong.extend(found.map(|text| format!("{url} shows {text}")));
    }
}

/// The same for `foldgate export`, which must not print erased text even if it then fails.
pub async fn search_exports(world: &mut World<'_>, sessions: &[String]) -> Result<()> {
    let Some(archive) = &world.archive else { return Ok(()) };
    let exports = sessions.iter().map(|session| archive.run_export(&world.store, session));
    for output in try_join_all(exports).await? {
        world.sightings.add(Sighting::AnswerSearched, 1);
        let found = world.marks.erased(&marks_in(&String::from_utf8_lossy(&output.stdout)));
        world.wrong.extend(found.map(|text| format!("An export shows {text}")));
    }
    Ok(())
}
