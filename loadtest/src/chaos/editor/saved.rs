//! How the editors go on when Redis goes back.

use std::{collections::HashMap, time::Instant};

use super::{Editor, script::Step};
use crate::chaos::{marks::Marks, sightings::Sighting};

/// The editors as they were when Redis was saved.
pub struct Saved {
    at: Instant,
    /// By session: its script, and its counts of copies and purges.
    editors: HashMap<String, (Vec<Step>, usize, usize)>,
}

impl Saved {
    /// Call it before Redis is saved, with no tick in between.
    pub fn of(editors: &[Editor]) -> Self {
        let save =
            |it: &Editor| (it.session.clone(), (it.script.clone(), it.copies.len(), it.purges));
        Self { at: Instant::now(), editors: editors.iter().map(save).collect() }
    }

    /// Call it just before Redis goes back. Only an archive then keeps a purge or an erasure.
    pub fn go_back(mut self, editors: &mut [Editor], marks: &Marks, has_archive: bool) {
        if !has_archive {
            marks.undo_erasures(self.at);
        }
        for editor in editors.iter_mut().filter(|editor| !editor.is_erased) {
            let (script, copies, purges) = self.editors.remove(&editor.session).unwrap_or_default();
            editor.sightings.add(Sighting::PurgedLogRestored, (editor.purges > purges).into());
            editor.copies[copies..].iter_mut().for_each(|it| _ = it.exists.take_if(|it| *it));
            editor.go_on_from(script, has_archive);
        }
    }
}
