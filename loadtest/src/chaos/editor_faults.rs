//! What the faults that are aimed at a log do to the editors' logs.

use std::ops::Range;

use anyhow::Result;
use redis::AsyncTypedCommands;

use super::world::World;

/// The next run of one of them has a hole for about this many ticks.
pub fn leave_hole(world: &mut World<'_>, ticks: Range<u32>) {
    let choice = world.rng.usize(..world.editors.len());
    world.editors[choice].leave_hole(world.rng.u32(ticks));
}

/// Half of the time, deletes one's stream. Its next entry begins another conversation.
pub async fn recreate_log(world: &mut World<'_>) -> Result<()> {
    let World { editors, rng, store, archive, .. } = world;
    let choice = rng.usize(..2 * editors.len());
    if let Some(editor) = editors.get_mut(choice) {
        editor.forget_stream(archive.is_some());
        store.connection().del(&editor.key).await?;
    }
    Ok(())
}

/// Half of the time, erases one's session, whatever is under way there.
pub async fn erase_log(world: &mut World<'_>) -> Result<()> {
    let choice = world.rng.usize(..2 * world.editors.len());
    world.erase_editors(&Vec::from_iter((choice < world.editors.len()).then_some(choice))).await
}
