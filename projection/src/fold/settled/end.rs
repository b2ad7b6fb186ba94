//! The last record of a settled log: all that later entries need, and that is no row or node.

use serde::Deserialize;

use super::{
    error::NotSettled,
    format::{End, ForkRecord, VersionRecord, WriterRecord},
    read::{malformed, within_range},
};
use crate::{
    conversation::{
        Conversation, TurnRecord, VocabularyId,
        approvals::Asked,
        versions::{MOST_LISTED, Part, Version, Versions},
    },
    definitions::{Halt, RunStatus},
    entry::{Fault, Origin, WriterId, writer_name},
    event::RowId,
    fold::{charges::Charge, state::FoldState},
    ledger::{LedgerState, MOST_RUNS},
    run::Runs,
    vocabularies::Losses,
};

/// An index remembers this many as announced, and needs no earlier ones.
const MOST_MILESTONES: usize = 64;

impl FoldState {
    /// What a copy and a purged log both have. The rows of the first end at `end`.
    fn end_of_rows(&self, end: RowId) -> End {
        let conversation = &self.translator.state.conversation;
        let is_before = |turn: &TurnRecord| turn.rows.start < end;
        let count = conversation.turns.iter().rposition(is_before).map_or(0, |last| last + 1);
        let turns = conversation.turns[..count].iter().map(|turn| {
            let last = Some(turn.rows.end).filter(|last| *last != RowId::DISCARDED);
            (turn.vocabulary, turn.whole, turn.name, turn.rows.start, last)
        });
        let results = conversation.calls.results.all().filter_map(|(id, rows)| {
            let is_kept = |row: &RowId| *row < end && conversation.kept_row(*row).is_some();
            let rows: Vec<_> = rows.iter().copied().filter(is_kept).collect();
            (!rows.is_empty()).then(|| (id.into(), rows))
        });
        End {
            vocabularies: self.translator.decoder.versions().map(|(name, _)| name.into()).collect(),
            turns: turns.collect(),
            last_turn: conversation.last_number,
            has_announced_turn: conversation.has_announced_turn,
            exchange: conversation.exchange,
            results: results.collect(),
            ..End::default()
        }
    }

    pub(super) fn end_of_copy(&self, end: RowId) -> Result<End, NotSettled> {
        let LedgerState { conversation, runs, .. } = &self.translator.state;
        let store = &self.view.assembler.store;
        let mut copy = self.end_of_rows(end);
        copy.results.retain(|id, rows| {
            rows.retain(|row| conversation.rows.get(*row).is_some());
            !rows.is_empty() && !conversation.rows.deleted.contains_key(id)
        });
        copy.last_turn =
            store.chat.values().filter_map(|id| store.slots[*id].turn).max().unwrap_or(0);
        copy.runs = serde_json::to_value(runs.for_copy(conversation, end))?;
        Ok(copy)
    }

    pub(super) fn end_of_log(&self) -> Result<End, NotSettled> {
        let (books, decoder) = (&self.bookkeeping, &self.translator.decoder);
        let LedgerState { conversation, runs, .. } = &self.translator.state;
        let losses = Losses::of(conversation);
        let mut copied = Runs::deserialize(serde_json::to_value(runs)?)?;
        // The history shows the metadata of a turn that is open, and a footer that of any other.
        for turn in
            copied.all_mut().filter(|run| run.shown_turn().is_none()).map(|run| &mut run.turn)
        {
            let is_lost =
                losses.as_ref().is_some_and(|it| it.touch(turn.id, turn.message.as_deref()));
            turn.facts.metadata.take_if(|_| is_lost);
        }
        let standings = copied.take_writers();
        let writers = books.numbering.writers().enumerate().map(|(id, name)| WriterRecord {
            name: name.into(),
            count: books.numbering.settled(Some(WriterId(id))),
            standing: standings.get(id).copied().unwrap_or_default(),
        });
        let halts =
            self.view.assembler.store.last_state::<RunStatus>().map_or(&[][..], |it| &it.halts);
        let milestones = halts.iter().zip(&books.origins.halts);
        let milestones = milestones.skip(halts.len().saturating_sub(MOST_MILESTONES));
        let (approvals, versions) = (&conversation.approvals, &conversation.versions);
        let asked = approvals.by_call.iter();
        Ok(End {
            tokens: conversation.tokens,
            runs: serde_json::to_value(copied)?,
            memories: runs.all().map(|run| decoder.settle_memories(run, losses.as_ref())).collect(),
            seq: books.numbering.settled(None),
            envelopes: books.envelopes,
            writers: writers.collect(),
            deleted: conversation.rows.deleted.clone().into_iter().collect(),
            undone_calls: conversation.calls.undone.iter().cloned().collect(),
            approvals: approvals
                .by_id
                .iter()
                .map(|(id, rows)| (id.clone(), rows.to_vec()))
                .collect(),
            asked: asked.map(|(id, it)| (id.clone(), (it.latest, it.pending.clone()))).collect(),
            forks: forks_of(versions),
            waiting_fork: versions.waiting,
            version_counts: versions.counts.clone().into_iter().collect(),
            trimmed: books.flaws.trimmed,
            bad_entries: books.flaws.bad_run,
            updated: books.origins.updated,
            milestones: milestones
                .map(|(it, origin)| (it.state, it.outcome, it.turn, it.position, *origin))
                .collect(),
            // All of them, since nothing here says how many an index has announced.
            charges: (books.charges.list.iter())
                .map(|it| {
                    (it.turn, it.model.clone(), it.tokens, it.outcome, it.position, it.origin)
                })
                .collect(),
            charged_since: books.charges.since,
            ..self.end_of_rows(RowId::DISCARDED)
        })
    }

    /// Takes up what the record has. Only if it `is_in_place` of the log that it was made from do that
    /// log's milestones and charges mean anything here.
    pub(super) fn resume(
        &mut self,
        end: End,
        origin: Origin,
        is_in_place: bool,
    ) -> Result<(), Fault> {
        let id_of = |name: &String| self.vocabulary_named(name);
        let vocabularies: Vec<_> = end.vocabularies.iter().map(id_of).collect();
        let counts = end.writers.iter().map(|writer| writer.count.next);
        within_range(counts.chain([end.seq.next]).map(|next| next.saturating_sub(1)))?;
        let mut runs = Runs::deserialize(&end.runs)?;
        within_range([end.exchange].into_iter().chain(runs.all().map(|run| run.exchange)))?;
        let versions = versions_of(&end)?;

        let numbering = &mut self.bookkeeping.numbering;
        let mut writers = Vec::new();
        for WriterRecord { name, count, standing } in &end.writers {
            let id = numbering.writer(writer_name(name.as_bytes())?);
            numbering.resume(Some(id), *count);
            writers.push((id, *standing));
        }
        if runs.others.len() > MOST_RUNS || !runs.resume(origin, &writers, &vocabularies) {
            return Err(malformed("one main run"));
        }
        for (run, memories) in runs.all_mut().zip(&end.memories) {
            self.translator.decoder.resume_memories(run, memories);
        }
        self.resume_books(&end, origin, is_in_place);
        let ledger = &mut self.translator.state;
        (ledger.runs, ledger.conversation.versions) = (runs, versions);
        resume_conversation(&mut ledger.conversation, end, &vocabularies);
        Ok(())
    }

    fn resume_books(&mut self, end: &End, origin: Origin, is_in_place: bool) {
        let books = &mut self.bookkeeping;
        books.flaws.trimmed |= end.trimmed;
        books.flaws.bad_run = books.flaws.bad_run.or(end.bad_entries);
        books.numbering.resume(None, end.seq);
        books.numbering.may_start_at(end.position);
        books.envelopes = end.envelopes;
        if is_in_place {
            books.origins.updated = end.updated.or(books.origins.updated);
            books.charges.since = end.charged_since.or(books.charges.since);
            for (turn, model, tokens, outcome, position, origin) in end.charges.iter().cloned() {
                books.charges.push(Charge { turn, model, tokens, outcome, position, origin });
            }
        } else if let (Origin::Detailed { era, id, imported: Some(_) }, Some(time)) =
            (origin, end.updated.and_then(Origin::time))
        {
            // A session that is moved keeps its place in lists.
            books.origins.updated = Some(Origin::Detailed { era, id, imported: Some(time) });
        }
        if let Some(run) = self.view.assembler.store.last_state_mut::<RunStatus>()
            && is_in_place
        {
            let halts = end.milestones.iter().map(|&(state, outcome, turn, position, origin)| {
                (Halt { state, outcome, turn, position: position.min(end.position) }, origin)
            });
            (run.halts, books.origins.halts) = halts.unzip();
        }
    }

    pub(super) fn vocabulary_named(&self, name: &str) -> Option<VocabularyId> {
        self.translator.decoder.versions().position(|(its, _)| its == name)
    }
}

fn resume_conversation(
    conversation: &mut Conversation,
    end: End,
    vocabularies: &[Option<VocabularyId>],
) {
    let next_row = conversation.rows.next();
    let turns = end.turns.into_iter().map(|(vocabulary, whole, name, first, last)| TurnRecord {
        vocabulary: vocabularies.get(vocabulary).copied().flatten().unwrap_or_default(),
        whole,
        name,
        rows: first.min(next_row)
            ..last.map_or(RowId::DISCARDED, |last| last.max(first).min(next_row)),
    });
    conversation.turns = turns.collect();
    (conversation.last_number, conversation.exchange) = (end.last_turn, end.exchange);
    (conversation.has_announced_turn, conversation.tokens) = (end.has_announced_turn, end.tokens);
    conversation.rows.deleted.extend(end.deleted);
    conversation.calls.undone.extend(end.undone_calls);
    for (id, rows) in end.results {
        rows.into_iter().for_each(|row| conversation.calls.results.insert(&id, row));
    }
    let approvals = &mut conversation.approvals;
    approvals.by_id.extend(end.approvals.into_iter().map(|(id, rows)| (id, rows.into())));
    let asked =
        end.asked.into_iter().map(|(id, (latest, pending))| (id, Asked { latest, pending }));
    approvals.by_call.extend(asked);
}

fn forks_of(versions: &Versions) -> Vec<ForkRecord> {
    let record = |version: &Version| VersionRecord {
        id: version.id.to_string(),
        edit: version.edit.to_string(),
        prompt: version.prompt,
        began: version.began,
        recency: version.recency,
        rows: version.parts.iter().filter_map(|part| part.row()).collect(),
        nodes: version
            .parts
            .iter()
            .filter_map(|part| if let Part::Node(at) = part { Some(*at) } else { None })
            .collect(),
        blank: version.is_blank,
    };
    let forks = versions.forks.iter().map(|(id, fork)| ForkRecord {
        id: *id,
        anchor: fork.anchor,
        first_row: fork.first_row,
        versions: fork.versions.iter().map(record).collect(),
    });
    forks.collect()
}

fn versions_of(end: &End) -> Result<Versions, Fault> {
    let mut versions = Versions::default();
    for fork in &end.forks {
        for record in &fork.versions {
            let [id, edit] = [&record.id, &record.edit].map(|id| id.parse().ok());
            let (id, edit) = id.zip(edit).ok_or_else(|| malformed("the id of a version"))?;
            let rows = record.rows.iter().copied().map(Part::Row);
            let mut parts: Vec<_> =
                rows.chain(record.nodes.iter().copied().map(Part::Node)).collect();
            parts.sort_unstable();
            let VersionRecord { prompt, began, recency, blank: is_blank, .. } = *record;
            versions.insert(fork.id, Version { id, edit, prompt, began, recency, parts, is_blank });
            if versions.forks.get(&fork.id).is_some_and(|it| it.versions.len() > MOST_LISTED.pow(2))
            {
                return Err(malformed("no more versions than a fork may have"));
            }
        }
        if let Some(held) = versions.forks.get_mut(&fork.id) {
            (held.anchor, held.first_row) = (fork.anchor, fork.first_row);
        }
    }
    versions.waiting = end.waiting_fork.filter(|id| versions.forks.contains_key(id));
    versions.counts.extend(end.version_counts.iter().copied());
    Ok(versions)
}
