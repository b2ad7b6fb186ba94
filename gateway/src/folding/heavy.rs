//! The gateway's one guess at whether work on a fold is heavy.
//!
//! A thread that carries tokens tries each step itself, and stops with [`Heavy`] before anything that
//! could take long. A background thread then runs the same step again, and goes on from there.

use foldgate_projection::{Entry, Fault, Fold, Frame, Viewer, driver::Heavy};

use crate::offload::LARGE;

/// Writing to more sockets than this takes about a millisecond.
const FEW_SOCKETS: usize = 128;
/// This many views of a small session are still light work.
const FEW_VIEWS: usize = 8;

/// Where a step is being run.
#[derive(Clone, Copy, PartialEq)]
pub enum Thread {
    Shared,
    Background,
}

pub enum Task<'a> {
    /// Entries of this many bytes in all.
    Fold(usize),
    SkipHoles,
    Measure(&'a Fold),
    Checkpoint,
    Snapshot,
    /// This many views of the fold.
    Render(usize, &'a Fold),
    /// To this many sockets.
    Write(usize),
}

impl Thread {
    pub fn allow(self, task: Task) -> Result<(), Heavy> {
        let is_heavy = match task {
            Task::Fold(bytes) => bytes > LARGE,
            Task::Measure(fold) => !fold.is_small(),
            Task::Render(views, fold) => views > if fold.is_small() { FEW_VIEWS } else { 0 },
            Task::Write(sockets) => sockets > FEW_SOCKETS,
            // Any number of entries may be waiting behind a hole.
            Task::SkipHoles | Task::Checkpoint | Task::Snapshot => true,
        };
        if is_heavy && self == Self::Shared { Err(Heavy) } else { Ok(()) }
    }

    /// Only the fold can tell how long one entry will take, or one frame.
    pub fn push(self, fold: &mut Fold, entry: Entry) -> Result<Option<Fault>, Heavy> {
        if self == Self::Shared { fold.try_push(entry) } else { Ok(fold.push(entry)) }
    }

    pub fn poll(self, viewer: &mut Viewer, fold: &mut Fold) -> Result<Option<Frame>, Heavy> {
        if self == Self::Shared { viewer.try_poll(fold) } else { Ok(viewer.poll(fold)) }
    }
}
