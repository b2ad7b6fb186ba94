//! The runs as a settled log has them.

use super::{Run, Runs, Writer};
use crate::{
    conversation::{Conversation, Row, RunId, VocabularyId},
    entry::{Origin, WriterId},
    event::RowId,
};

impl Runs {
    /// Those of a copy whose rows come before `end`: a main run that nobody has written to.
    pub fn for_copy(&self, conversation: &Conversation, end: RowId) -> Self {
        let rows = || conversation.rows.between(RowId::default(), end);
        let early = rows().find(|(_, row)| row.turn == Row::NEXT_TURN);
        let current = Run {
            exchange: conversation.exchange,
            claimed_at: end,
            early_rows: early.map_or(end, |(id, _)| id),
            last_output: rows().rfind(|(_, row)| row.is_answer()).map(|(id, _)| id),
            ..Run::default()
        };
        Self { current, count: self.count, ..Self::default() }
    }

    /// Takes out what a settled log lists apart: how each writer stands, by its id.
    pub fn take_writers(&mut self) -> Vec<Writer> {
        self.keys.keep_recent();
        std::mem::take(&mut self.writers)
    }

    /// Takes up the runs in a fold where `writers` and `vocabularies` have other ids. Each is listed by
    /// its old id. Says whether there is exactly one main run.
    pub fn resume(
        &mut self,
        origin: Origin,
        writers: &[(WriterId, Writer)],
        vocabularies: &[Option<VocabularyId>],
    ) -> bool {
        let writer = |old: WriterId| writers.get(old.0).map(|(id, _)| *id);
        let vocabulary = |old: VocabularyId| *vocabularies.get(old)?;
        self.keys.resume(origin, writer);
        writers.iter().for_each(|(id, standing)| *self.writer(*id) = *standing);
        for run in self.all_mut() {
            (run.writer, run.claimant) =
                (run.writer.and_then(writer), run.claimant.and_then(writer));
            run.writers = run.writers.min(writers.len());
            run.closed.rewound = run.closed.rewound.and_then(vocabulary);
            run.closed.unfinished = run.closed.unfinished.and_then(vocabulary);
            run.turn.response =
                run.turn.response.and_then(|(old, row)| Some((vocabulary(old)?, row)));
            for (old, rows) in std::mem::take(&mut run.open.approvals) {
                let id = vocabulary(old).unwrap_or_default();
                run.open.approvals.entry(id).or_default().extend(rows);
            }
        }
        // Rules go from a lane to its parent, and must not come back.
        let roots = self.chosen(|run| run.parent.is_none());
        for run in self.all_mut() {
            let is_root = |id: RunId| roots.iter().any(|root| root.is_same(id));
            run.parent.take_if(|parent| !run.id.is_side || !is_root(*parent));
        }
        self.all().filter(|run| !run.id.is_side).count() == 1
    }
}
