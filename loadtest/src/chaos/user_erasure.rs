//! Erasing all of one user's sessions by their prefix, while another fault strikes.
//!
//! That user's agents and editors write nothing meanwhile, since nobody can tell when each of their
//! sessions goes. Everybody else writes on.

use std::{collections::HashSet, ops::Range, time::Duration};

use anyhow::{Context, Result, bail, ensure};
use futures_util::future::{join_all, try_join_all};
use tokio::{
    task::JoinHandle,
    time::{sleep, timeout},
};

use super::{
    agent::Agent, archive_faults, erasing, filter::OWNERS, sightings::Sighting, world::World,
};
use crate::client::session_ids;

/// The first request and the other fault each wait so long, so that either may come first.
const HEAD_START_MILLIS: Range<u64> = 0..60;
/// The longest outlast their round, so that a session is judged with no log at all.
const TICKS_UNUSED: Range<u32> = 0..200;
const PATIENCE: Duration = Duration::from_secs(40);

pub struct UserErasure {
    prefix: &'static str,
    /// Those that had a log, in Redis or the archive.
    sessions: Vec<String>,
    editors: Vec<usize>,
    /// How many requests came before the one that got 204.
    requests: JoinHandle<Result<usize>>,
}

impl UserErasure {
    /// The requests go on by themselves until [`finish`](Self::finish).
    pub async fn begin(world: &mut World<'_>) -> Result<Self> {
        let prefix = OWNERS[world.rng.usize(..OWNERS.len())];
        let is_doomed = |session: &str| session.starts_with(prefix);
        let resting = world.agents.iter().position(|it| it.is_resting() && is_doomed(&it.session));
        if let Some(index) = resting.filter(|_| world.archive.is_some() && world.rng.bool()) {
            archive_faults::expire_log(world, index).await?;
        }

        let (mut sessions, mut absent, mut editors) = (Vec::new(), Vec::new(), Vec::new());
        for agent in world.agents.iter().chain(&world.retired).filter(|it| is_doomed(&it.session)) {
            let is_in_redis = !agent.read_log(&mut world.store.connection()).await?.is_empty();
            let is_there = is_in_redis || !world.whole_log(agent).await?.is_empty();
            if is_there { &mut sessions } else { &mut absent }.push(agent.session.clone());
            world.sightings.add(Sighting::ErasedFromStoreOnly, (is_there && !is_in_redis).into());
            world.sightings.add(Sighting::ErasedAtRest, (is_there && agent.is_resting()).into());
        }
        for (index, editor) in world.editors.iter_mut().enumerate() {
            if is_doomed(&editor.session) && !editor.is_erased {
                editor.is_erased = true;
                editor.take_answers(true).await?;
                for session in editor.sessions() {
                    let is_there = world.store.has_stream(session).await?;
                    if is_there { &mut sessions } else { &mut absent }.push(session.clone());
                }
                editors.push(index);
            }
        }
        let agents = world.agents.iter_mut().chain(&mut world.retired);
        agents.filter(|agent| is_doomed(&agent.session)).for_each(Agent::hold_for_erasure);
        // No prefix finds a log that Redis has lost, and a restore may bring one back.
        world.erase_all(&absent).await?;

        let requests = send_requests(world, prefix);
        sleep(Duration::from_millis(world.rng.u64(HEAD_START_MILLIS))).await;
        Ok(Self { prefix, sessions, editors, requests })
    }

    /// If Redis `has_gone_back` meanwhile, the erasure is repeated, as the manual asks. A wrong outcome is
    /// an error, since the agents could not go on from it.
    pub async fn finish(self, world: &mut World<'_>, has_gone_back: bool) -> Result<()> {
        let Self { prefix, sessions, editors, requests } = self;
        let mut failures = requests.await??;
        if has_gone_back {
            failures += send_requests(world, prefix).await??;
        }
        world.note_erased(&sessions);
        editors.into_iter().for_each(|index| world.editors[index].note_erased());
        world.sightings.add(Sighting::ErasureByPrefix, sessions.len());
        world.sightings.add(Sighting::PrefixRequestRepeated, failures);

        let World { agents, retired, marks, rng, .. } = world;
        for agent in agents.iter_mut().chain(retired).filter(|agent| agent.is_held) {
            agent.forget_erased_log(marks.begin(&agent.session));
            agent.nap(rng.u32(TICKS_UNUSED) * u32::from(rng.u8(..4) == 0));
        }
        // Not always, since a request may make a gateway notice what it would otherwise have missed.
        if world.rng.bool() {
            erasing::search_answers(world, &sessions).await;
        }
        check_gone(world, prefix).await?;
        check_others(world, prefix).await
    }
}

/// Asks any gateway until one answers 204, as a backend would.
fn send_requests(world: &mut World<'_>, prefix: &'static str) -> JoinHandle<Result<usize>> {
    let (client, balancer, mut rng) =
        (world.client.clone(), world.fleet.balancer(), world.rng.fork());
    let requests = async move {
        sleep(Duration::from_millis(rng.u64(HEAD_START_MILLIS))).await;
        let mut failures = 0;
        loop {
            let gateway = balancer.pick(&mut rng).context("no gateway is in service")?;
            match client.delete(&format!("{gateway}/v1/sessions?prefix={prefix}")).await {
                Some((204, _)) => return Ok(failures),
                // nginx gives a 502 for a gateway that dies.
                None | Some((502 | 503, _)) => failures += 1,
                Some((status, body)) => bail!("erasing {prefix} got {status}: {body}"),
            }
            sleep(Duration::from_millis(50)).await;
        }
    };
    tokio::spawn(async move {
        timeout(PATIENCE, requests).await.with_context(|| format!("{prefix} was never erased"))?
    })
}

/// Call it before the user's ids are used again. A gateway may refuse to answer.
async fn check_gone(world: &mut World<'_>, prefix: &str) -> Result<()> {
    let gateways = world.fleet.urls();
    let listings = gateways.iter().map(|gateway| session_ids(&world.client, gateway, prefix));
    for ids in join_all(listings).await.into_iter().flatten() {
        world.sightings.add(Sighting::AnswerSearched, 1);
        ensure!(ids.is_empty(), "{prefix} was erased, and a gateway still lists {ids:?}");
    }
    let streams = world.store.streams_of(prefix).await?;
    ensure!(streams.is_empty(), "{prefix} was erased, and Redis still has {streams:?}");
    Ok(())
}

/// At once, since after the next loss in Redis an agent would take what it lacks for lost.
async fn check_others(world: &mut World<'_>, prefix: &str) -> Result<()> {
    let agents = world.agents.iter().chain(&world.retired);
    let others = Vec::from_iter(agents.filter(|agent| !agent.session.starts_with(prefix)));
    let logs = try_join_all(others.iter().map(|agent| world.whole_log(agent))).await?;
    for (agent, log) in others.into_iter().zip(logs) {
        let held = HashSet::<_>::from_iter(log.iter().map(|(_, it)| (&it.author, &it.event)));
        let is_whole = agent.written().all(|(_, it)| held.contains(&(&it.author, &it.event)));
        ensure!(is_whole, "{} lost entries when {prefix} was erased", agent.session);
        world.sightings.add(Sighting::NeighbourWhole, (!log.is_empty()).into());
    }
    Ok(())
}
