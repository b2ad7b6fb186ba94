//! Each thing that goes wrong.

use std::{fmt, time::Duration};

use anyhow::{Context, Result};

use super::{
    archive::{Kind, Outage},
    archive_faults, backup, editor_faults, erasing, full_redis, index_loss,
    user_erasure::UserErasure,
    viewer::Order,
    world::{GAP_WAIT_TICKS, LEASE_TICKS, RESTING_AGENTS, World},
};

/// The odds that a fault which is aimed at one session takes one that rests.
const RESTING_TARGET_ONE_IN: u8 = 5;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fault {
    KillGateway,
    DrainGateway,
    CutViewers,
    StallViewers,
    CutRedis,
    BlackHoleRedis,
    RestartRedis,
    FailOver,
    RecreateLog,
    Reorder,
    Repeat,
    Delay,
    LeaveHole,
    KillIndexer,
    PauseIndexer,
    DeleteIndex,
    EraseLog,
    EraseWithPausedWorker,
    EraseUser,
    RestoreRedis,
    FillRedis,
    DeleteCatalog,
    ExpireLog,
    CutStore,
    PauseStore,
    OvertakeMove,
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::KillGateway => "kill a gateway",
            Self::DrainGateway => "drain a gateway",
            Self::CutViewers => "cut viewers' connections",
            Self::StallViewers => "stall viewers",
            Self::CutRedis => "cut the connections to Redis",
            Self::BlackHoleRedis => "black-hole Redis",
            Self::RestartRedis => "restart Redis from an older save",
            Self::FailOver => "fail over to a replica that is behind",
            Self::RecreateLog => "delete and recreate a log",
            Self::Reorder => "reorder writes",
            Self::Repeat => "repeat writes",
            Self::Delay => "delay writes past the gap wait",
            Self::LeaveHole => "leave a hole for a round",
            Self::KillIndexer => "kill the indexer",
            Self::PauseIndexer => "pause the indexer past its lease",
            Self::DeleteIndex => "delete keys of the index",
            Self::EraseLog => "erase a session",
            Self::EraseWithPausedWorker => "erase a session whose worker is paused",
            Self::EraseUser => "erase a user during another fault",
            Self::RestoreRedis => "restore Redis from a backup",
            Self::FillRedis => "fill Redis",
            Self::DeleteCatalog => "delete the archive's catalog",
            Self::ExpireLog => "expire a quiet log",
            Self::CutStore => "cut off the store",
            Self::PauseStore => "pause the store",
            Self::OvertakeMove => "lose a stream during its move",
        })
    }
}

impl Fault {
    const USUAL: [Self; 21] = [
        Self::KillGateway,
        Self::DrainGateway,
        Self::CutViewers,
        Self::StallViewers,
        Self::CutRedis,
        Self::BlackHoleRedis,
        Self::RestartRedis,
        Self::FailOver,
        Self::RecreateLog,
        Self::Reorder,
        Self::Repeat,
        Self::Delay,
        Self::LeaveHole,
        Self::KillIndexer,
        Self::PauseIndexer,
        Self::DeleteIndex,
        Self::EraseLog,
        Self::EraseWithPausedWorker,
        Self::EraseUser,
        Self::RestoreRedis,
        Self::FillRedis,
    ];

    /// Each fault that a deployment with this archive can have.
    pub fn deck(archive: Option<Kind>) -> Vec<Self> {
        let mut deck = Self::USUAL.to_vec();
        if archive.is_some() {
            deck.extend([Self::DeleteCatalog, Self::ExpireLog]);
        }
        if archive == Some(Kind::S3) {
            deck.extend([Self::CutStore, Self::PauseStore, Self::OvertakeMove]);
        }
        deck
    }

    /// Whether it can strike while a user is erased. Those that are aimed at a log cannot.
    fn can_meet_erasure(self) -> bool {
        use Fault::*;
        matches!(self, KillGateway | CutRedis | BlackHoleRedis | RestartRedis | FailOver)
            || matches!(self, KillIndexer | PauseIndexer | DeleteIndex)
            || matches!(self, DeleteCatalog | CutStore | PauseStore)
    }

    pub async fn inject(self, world: &mut World<'_>) -> Result<()> {
        if matches!(self, Self::KillGateway | Self::DrainGateway | Self::KillIndexer) {
            archive_faults::let_store_be_named(world).await?;
        }
        let World { rng, agents, fleet, store, .. } = world;
        let busy = agents.len() - RESTING_AGENTS;
        let targets =
            if rng.u8(..RESTING_TARGET_ONE_IN) == 0 { busy..agents.len() } else { 0..busy };
        let session = rng.usize(targets);
        // About a third of the busy sessions, and never none.
        let some_agents = agents[..busy].iter_mut().skip(session % busy.min(3)).step_by(3);
        match self {
            Self::KillGateway => fleet.kill(rng.usize(..)).await?,
            Self::DrainGateway => fleet.drain(rng.usize(..)).await?,
            Self::CutViewers => order_some(world, Order::Leave),
            Self::StallViewers => order_some(world, Order::Stall),
            Self::CutRedis => store.proxy.cut(),
            Self::BlackHoleRedis => {
                store.proxy.freeze(true);
                world.stream(5..30).await?;
                world.store.proxy.freeze(false);
            }
            Self::RestartRedis => {
                let (editors, dump) = (world.save_editors(), world.store.save().await?);
                write_doomed_tail(world).await?;
                world.take_editors_back(editors);
                world.store.restart(&dump).await?;
                world.recover().await?;
            }
            Self::FailOver => {
                let editors = world.save_editors();
                world.store.detach_replica().await?;
                write_doomed_tail(world).await?;
                world.take_editors_back(editors);
                world.store.promote_replica();
                world.recover().await?;
            }
            Self::RecreateLog => {
                agents[session].recreate_log(&mut store.connection()).await?;
            }
            Self::Reorder => some_agents.for_each(|agent| agent.reorder()),
            Self::Repeat => some_agents.for_each(|agent| agent.repeat()),
            Self::Delay => some_agents.for_each(|agent| {
                agent.delay(rng.u32(GAP_WAIT_TICKS + 5..GAP_WAIT_TICKS * 3));
            }),
            Self::LeaveHole => agents[session].leave_hole(),
            Self::KillIndexer => fleet.kill(fleet.indexer().await?).await?,
            Self::PauseIndexer => {
                let indexer = fleet.indexer().await?;
                fleet.process(indexer).pause()?;
                // It wakes before another has taken over, during that one's sweep, or long after.
                world.stream(LEASE_TICKS + 1..LEASE_TICKS * 2).await?;
                world.fleet.process(indexer).resume()?;
            }
            Self::DeleteIndex => index_loss::inject(world).await?,
            Self::EraseLog => erasing::erase_log(world, session).await?,
            Self::EraseWithPausedWorker => {
                erasing::erase_with_paused_worker(world, session).await?
            }
            Self::EraseUser => erase_user(world).await?,
            Self::RestoreRedis => backup::restore(world, session).await?,
            Self::FillRedis => full_redis::inject(world, session).await?,
            Self::DeleteCatalog => archive_faults::delete_catalog(world).await?,
            Self::ExpireLog => archive_faults::expire_log(world, session).await?,
            Self::CutStore => archive_faults::interrupt_store(world, Outage::cut_off),
            Self::PauseStore => archive_faults::interrupt_store(world, Outage::pause),
            Self::OvertakeMove => archive_faults::overtake_move(world, session).await?,
        }
        self.reach_editors(world).await
    }

    /// Those that are aimed at some of the agents' logs. The others reach the editors by themselves.
    async fn reach_editors(self, world: &mut World<'_>) -> Result<()> {
        match self {
            Self::Reorder => editor_faults::leave_hole(world, 1..4),
            Self::Delay => editor_faults::leave_hole(world, GAP_WAIT_TICKS..GAP_WAIT_TICKS * 3),
            Self::LeaveHole => editor_faults::leave_hole(world, 100..300),
            Self::Repeat => world.editors.iter_mut().for_each(|editor| editor.repeat()),
            Self::RecreateLog | Self::ExpireLog => editor_faults::recreate_log(world).await?,
            Self::EraseLog => editor_faults::erase_log(world).await?,
            _ => {}
        }
        Ok(())
    }
}

async fn erase_user(world: &mut World<'_>) -> Result<()> {
    let mut others = Fault::deck(world.options.archive);
    others.retain(|fault| fault.can_meet_erasure());
    let other = others[world.rng.usize(..others.len())];
    let both = async {
        let erasure = UserErasure::begin(world).await?;
        Box::pin(other.inject(world)).await?;
        erasure.finish(world, matches!(other, Fault::RestartRedis | Fault::FailOver)).await
    };
    both.await.with_context(|| format!("which was \"{other}\""))
}

/// Streams events that viewers will see and Redis will lose. Some viewers then leave, and come
/// back with cursors whose positions have been reused.
async fn write_doomed_tail(world: &mut World<'_>) -> Result<()> {
    world.stream(5..25).await?;
    if world.archive.is_some() {
        archive_faults::archive_doomed_tails(world).await?;
    }
    order_some(world, Order::Leave);
    Ok(())
}

fn order_some(world: &mut World<'_>, order: fn(Duration) -> Order) {
    let first = world.rng.usize(..world.viewers.len());
    for (index, viewer) in world.viewers.iter().enumerate() {
        if index == first || world.rng.u8(..4) == 0 {
            viewer.send(order(Duration::from_millis(world.rng.u64(..1200))));
        }
    }
}
