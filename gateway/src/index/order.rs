//! Every list of sessions, as ranges of one sorted set of strings.
//!
//! `=alice:42` puts a session in order of id. `w 1790000000000 alice:42` and `walice: 1790000000000 42`
//! put it among the waiting ones of everybody and of `alice:`, in order of time. A space sorts before
//! every character of an id, and `~` after.

use foldgate_projection::{
    driver::{Rank, Summary},
    event::RunState,
};

use crate::session_id::SessionId;

const BY_ID: char = '=';
pub const STATES: [RunState; 4] =
    [RunState::Idle, RunState::Running, RunState::Waiting, RunState::Failed];

/// The strings between two others, which are not themselves in it.
pub struct Range {
    pub above: String,
    pub below: String,
}

/// All the strings that stand for a session.
pub fn members(session: &SessionId, summary: &Summary) -> Vec<String> {
    let id = session.as_str();
    let lengths = id.match_indices(':').map(|(at, _)| at + 1);
    let by_time = [0].into_iter().chain(lengths).map(|length| {
        let (prefix, rest) = id.split_at(length);
        format!("{}{:013} {rest}", head(prefix, summary.state), summary.updated_at)
    });
    by_time.chain([format!("{BY_ID}{id}")]).collect()
}

fn head(prefix: &str, state: RunState) -> String {
    let letter = match state {
        RunState::Running => 'r',
        RunState::Waiting => 'w',
        RunState::Failed => 'f',
        _ => 'i',
    };
    format!("{letter}{prefix} ")
}

/// Whether the sessions with this prefix are kept in order of time.
pub fn has_list(prefix: &str) -> bool {
    prefix.is_empty() || prefix.ends_with(':')
}

/// The sessions of a list that are in this state, and rank below `before`.
pub fn by_time(prefix: &str, state: RunState, before: Option<&Rank>) -> Range {
    let above = head(prefix, state);
    let below = match before {
        None => format!("{above}~"),
        Some((time, id)) => {
            // An id of another list sorts before all of this one's, or after them all.
            let rest = id.strip_prefix(prefix).unwrap_or(if **id < *prefix { "" } else { "~" });
            format!("{above}{time:013} {rest}")
        }
    };
    Range { above, below }
}

/// The inverse of [`members`], for one of a range [`by_time`].
pub fn rank_of(member: &str) -> Option<Rank> {
    let (prefix, rest) = member.get(1..)?.split_once(' ')?;
    let (time, rest) = rest.split_once(' ')?;
    Some((time.parse().ok()?, [prefix, rest].concat()))
}

/// The sessions with any prefix whose ids come after `after`.
pub fn by_id(prefix: &str, after: Option<&SessionId>) -> Range {
    let above = match after.filter(|after| after.as_str() >= prefix) {
        Some(after) => format!("{BY_ID}{after}"),
        // Just below the prefix, which may be an id itself.
        None => match prefix.as_bytes().split_last() {
            Some((last, _)) => {
                format!("{BY_ID}{}{}~", &prefix[..prefix.len() - 1], char::from(last - 1))
            }
            None => BY_ID.into(),
        },
    };
    Range { above, below: format!("{BY_ID}{prefix}~") }
}

/// The inverse of [`members`], for one of a range [`by_id`].
pub fn id_of(member: &str) -> Option<SessionId> {
    member.strip_prefix(BY_ID)?.parse().ok()
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn each_range_holds_just_its_sessions_in_order() {
        let ids = ["-", "a", "a-", "a:", "a:1", "a::", "a:b:1", "a:|", "a|", "a|b:1", "b:1", "|"];
        let ranks: BTreeSet<Rank> =
            (0..).zip(ids).map(|(index, id)| (9 + index % 2, id.into())).collect();
        let set: BTreeSet<_> = ranks
            .iter()
            .flat_map(|(time, id)| {
                let mut summary = Summary::default();
                summary.updated_at = *time;
                members(&id.parse().unwrap(), &summary)
            })
            .collect();
        let within =
            |Range { above, below }| set.iter().filter(move |it| above < **it && **it < below);
        for prefix in ["", "-", "a", "a:", "a:b:", "a|", "b:"] {
            for mark in ranks.iter().map(Some).chain([None]) {
                let after: Option<SessionId> = mark.map(|(_, id)| id.parse().unwrap());
                let found: Vec<_> = within(by_id(prefix, after.as_ref()))
                    .map(|it| id_of(it).unwrap().to_string())
                    .collect();
                let wanted = ids.into_iter().filter(|id| {
                    id.starts_with(prefix) && mark.is_none_or(|(_, after)| *id > after.as_str())
                });
                assert_eq!(found, Vec::from_iter(wanted), "{prefix} after {mark:?}");
                if has_list(prefix) {
                    let found: Vec<_> = within(by_time(prefix, RunState::Idle, mark))
                        .map(|it| rank_of(it).unwrap())
                        .collect();
                    let wanted = ranks.iter().filter(|rank| {
                        rank.1.starts_with(prefix) && mark.is_none_or(|before| *rank < before)
                    });
                    assert_eq!(found, Vec::from_iter(wanted.cloned()), "{prefix} before {mark:?}");
                }
            }
        }
    }
}
