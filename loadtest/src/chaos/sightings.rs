//! Counts that show that the faults and the agents really met what they are there to meet.

use std::collections::BTreeMap;

/// In a shorter run, chance may keep the faults apart.
const FAULTS_THAT_MUST_MEET: usize = 200;
/// Enough for each kind of fault, and for three rests.
const FAULTS_OF_A_SHORT_RUN: usize = 30;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Sighting {
    RunBeside,
    Lane,
    StopByWriter,
    DeadWorker,
    EndAmongOthers,
    LosingClaim,
    HiddenText,
    BillJudged,
    Labelling,
    LabellingNumbered,
    LabellingArchived,
    LabellingRefused,
    LabellingRepeated,
    TagsJudged,
    FilteredList,
    FilteredLive,
    FilteredByLabel,
    FilteredBySearch,
    FilteredByStall,
    Erasure,
    ErasureByPrefix,
    ErasedAtRest,
    ErasedFromStoreOnly,
    PrefixRequestRepeated,
    NeighbourWhole,
    ErasureWithPausedWorker,
    ErasureWhileFull,
    LateEntry,
    LateEntryInNewLog,
    ErasedLogRestored,
    ErasedTitleListed,
    UnseenEntriesRestored,
    MoveUndone,
    FreedByMove,
    Regenerate,
    Switch,
    MessageRemoved,
    MessagePurged,
    Purge,
    PurgeAmongWrites,
    PurgeRefused,
    PurgedLogRestored,
    Copy,
    CopyThrough,
    RequestCutShort,
    EditedLogJudged,
    EditedLogIsTree,
    CopyJudged,
    CopyIsTree,
    AnswerSearched,
    KeySearched,
    CheckpointSearched,
    ObjectSearched,
}

impl Sighting {
    /// Each with its line in the summary.
    const ALL: [(Self, &str); 53] = [
        (Self::RunBeside, "runs beside judged"),
        (Self::Lane, "lanes judged"),
        (Self::StopByWriter, "stops of one writer"),
        (Self::DeadWorker, "workers that died"),
        (Self::EndAmongOthers, "ends while others ran"),
        (Self::LosingClaim, "claims that lost a key"),
        (Self::HiddenText, "stopped or losing texts"),
        (Self::BillJudged, "sums of tokens judged"),
        (Self::Labelling, "labels, meta and titles"),
        (Self::LabellingNumbered, "  numbered"),
        (Self::LabellingArchived, "  cheap, once archived"),
        (Self::LabellingRefused, "  against a limit"),
        (Self::LabellingRepeated, "repeats of those"),
        (Self::TagsJudged, "labelled logs judged"),
        (Self::FilteredList, "lists that a filter cut"),
        (Self::FilteredLive, "  held live"),
        (Self::FilteredByLabel, "  by a label"),
        (Self::FilteredBySearch, "  by a search"),
        (Self::FilteredByStall, "  by stalled"),
        (Self::Erasure, "sessions erased"),
        (Self::ErasureWithPausedWorker, "  with a paused worker"),
        (Self::ErasureWhileFull, "  while Redis was full"),
        (Self::ErasureByPrefix, "  by a prefix"),
        (Self::ErasedAtRest, "    at rest"),
        (Self::ErasedFromStoreOnly, "    only in the store"),
        (Self::PrefixRequestRepeated, "prefix erasures retried"),
        (Self::NeighbourWhole, "neighbours found whole"),
        (Self::LateEntry, "late entries written"),
        (Self::LateEntryInNewLog, "  among a new log's"),
        (Self::ErasedLogRestored, "erased logs restored"),
        (Self::ErasedTitleListed, "  listed for a moment"),
        (Self::UnseenEntriesRestored, "lost streams left out"),
        (Self::MoveUndone, "moved logs restored"),
        (Self::FreedByMove, "full Redis freed by move"),
        (Self::Regenerate, "answers regenerated"),
        (Self::Switch, "versions switched"),
        (Self::MessageRemoved, "messages removed"),
        (Self::MessagePurged, "  and then purged"),
        (Self::Purge, "purges made"),
        (Self::PurgeAmongWrites, "  among writes"),
        (Self::PurgeRefused, "purges refused"),
        (Self::PurgedLogRestored, "purged logs restored"),
        (Self::Copy, "copies made"),
        (Self::CopyThrough, "  up to a message"),
        (Self::RequestCutShort, "purges or copies cut off"),
        (Self::EditedLogJudged, "edited logs judged"),
        (Self::EditedLogIsTree, "  against their tree"),
        (Self::CopyJudged, "copies judged"),
        (Self::CopyIsTree, "  against their tree"),
        (Self::AnswerSearched, "answers searched"),
        (Self::KeySearched, "keys with text searched"),
        (Self::CheckpointSearched, "  checkpoints"),
        (Self::ObjectSearched, "segments searched"),
    ];

    fn needs_archive(self) -> bool {
        use Sighting::*;
        matches!(self, ErasedTitleListed | UnseenEntriesRestored | ErasedFromStoreOnly)
            || matches!(self, MoveUndone | FreedByMove | ObjectSearched | LabellingArchived)
    }

    /// A run of this many faults must have one. `None` if any run may well have none.
    fn is_due_after(self) -> Option<usize> {
        use Sighting::*;
        match self {
            ErasedTitleListed | UnseenEntriesRestored => None,
            BillJudged | ErasedFromStoreOnly | PrefixRequestRepeated => {
                Some(5 * FAULTS_THAT_MUST_MEET)
            }
            TagsJudged | FilteredLive | FilteredByLabel | FilteredBySearch | ErasureByPrefix => {
                Some(FAULTS_OF_A_SHORT_RUN)
            }
            _ => Some(FAULTS_THAT_MUST_MEET),
        }
    }
}

#[derive(Default)]
pub struct Sightings(BTreeMap<Sighting, u64>);

impl Sightings {
    pub fn add(&mut self, sighting: Sighting, count: usize) {
        *self.0.entry(sighting).or_default() += count as u64;
    }

    /// Moves the other's counts into these.
    pub fn take(&mut self, other: &mut Self) {
        while let Some((sighting, count)) = other.0.pop_first() {
            *self.0.entry(sighting).or_default() += count;
        }
    }

    pub fn lines(&self, has_archive: bool) -> impl Iterator<Item = (&'static str, u64)> {
        Self::possible(has_archive).map(|(sighting, name)| (name, self.count(sighting)))
    }

    /// A run in which the faults met nothing, or the search could read nothing, must not pass.
    pub fn complaint(&self, faults: usize, has_archive: bool) -> Option<String> {
        let (_, name) = Self::possible(has_archive)
            .filter(|(sighting, _)| sighting.is_due_after().is_some_and(|due| faults >= due))
            .find(|(sighting, _)| self.count(*sighting) == 0)?;
        Some(format!("The run shows too little, since \"{}\" is 0", name.trim()))
    }

    fn possible(has_archive: bool) -> impl Iterator<Item = (Sighting, &'static str)> {
        Sighting::ALL.into_iter().filter(move |(it, _)| has_archive || !it.needs_archive())
    }

    fn count(&self, sighting: Sighting) -> u64 {
        self.0.get(&sighting).copied().unwrap_or_default()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn even_a_short_run_fails_if_it_filtered_nothing_or_erased_nothing_by_prefix() {
        let complaint = |lacking: Sighting| {
            let counts = Sighting::ALL.map(|(it, _)| (it, u64::from(it != lacking)));
            Sightings(counts.into()).complaint(FAULTS_OF_A_SHORT_RUN, false)
        };
        assert!(complaint(Sighting::FilteredLive).is_some());
        assert!(complaint(Sighting::ErasureByPrefix).is_some());
        assert!(complaint(Sighting::DeadWorker).is_none());
    }
}
