//! What a viewer looks at: its targets, less its hidden parts.

use std::{fmt, str::FromStr};

use enumset::{EnumSet, EnumSetType, enum_set};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// One projection of a session.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema, EnumSetType,
)]
#[enumset(no_super_impls, no_ops)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub enum Target {
    /// The conversation as a person reads it.
    #[default]
    Chat,
    /// The run, the composer and the session's title.
    Status,
    /// Open tool calls, and counts of the rest.
    Tools,
    /// The history as the model sees it.
    Model,
    /// Counts and token usage.
    Analytics,
    /// The state that an AG-UI agent shares.
    State,
    /// A list of sessions. No session has it, so no definition or token can name it.
    #[serde(skip_deserializing)]
    Summaries,
}

/// Content that can be kept from a viewer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, EnumSetType)]
#[enumset(no_super_impls, no_ops)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub enum Part {
    /// The model's reasoning.
    Reasoning,
    /// Injected, system and developer text.
    Context,
    /// The arguments of tool calls.
    ToolArguments,
    /// The results and errors of tool calls.
    ToolResults,
}

/// The name of a target, a part or a format that does not exist.
#[derive(Debug, thiserror::Error)]
#[error("unknown name {name:?}; expected any of {expected}")]
pub struct UnknownName {
    pub(crate) name: String,
    pub(crate) expected: String,
}

macro_rules! named_set {
    ($(#[$doc:meta])* $set:ident of $member:ident { $($variant:ident = $name:literal),* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub struct $set(EnumSet<$member>);

        impl $set {
            const NAMES: &[($member, &str)] = &[$(($member::$variant, $name)),*];

            /// The empty set.
            pub const NONE: Self = Self(EnumSet::empty());
            /// Every member.
            pub const ALL: Self = Self(enum_set!($($member::$variant)|*));

            /// Whether `member` is in the set.
            pub fn contains(self, member: $member) -> bool {
                self.0.contains(member)
            }

            /// The members of either set.
            pub fn union(self, other: Self) -> Self {
                Self(self.0 | other.0)
            }

            /// The members that are not in `other`.
            pub fn without(self, other: Self) -> Self {
                Self(self.0 - other.0)
            }
        }

        impl FromIterator<$member> for $set {
            fn from_iter<I: IntoIterator<Item = $member>>(members: I) -> Self {
                Self(members.into_iter().collect())
            }
        }

        impl FromStr for $set {
            type Err = UnknownName;

            fn from_str(list: &str) -> Result<Self, UnknownName> {
                let member = |name: &str| match Self::NAMES.iter().find(|known| known.1 == name) {
                    Some(known) => Ok(known.0),
                    None => Err(UnknownName { name: name.into(), expected: Self::ALL.to_string() }),
                };
                list.split(',').map(str::trim).filter(|name| !name.is_empty()).map(member).collect()
            }
        }

        impl fmt::Display for $set {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                let members = Self::NAMES.iter().filter(|known| self.contains(known.0));
                f.write_str(&members.map(|known| known.1).collect::<Vec<_>>().join(","))
            }
        }
    };
}

named_set! {
    /// A set of targets, written as a comma-separated list.
    Targets of Target {
        Chat = "chat", Status = "status", Tools = "tools",
        Model = "model", Analytics = "analytics", State = "state"
    }
}

named_set! {
    /// A set of parts, written as a comma-separated list.
    Parts of Part {
        Reasoning = "reasoning", Context = "context",
        ToolArguments = "toolArguments", ToolResults = "toolResults"
    }
}

/// The targets that a viewer reads and the parts kept from it. By default, all of `chat` and
/// `status`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Selection {
    /// The projections to show.
    pub targets: Targets,
    /// The parts to leave out of them.
    pub hide: Parts,
}

impl Selection {
    /// Selects `targets`, less the parts in `hide`.
    pub fn new(targets: Targets, hide: Parts) -> Self {
        Self { targets, hide }
    }

    /// Cursors are sealed with it, so the order of the variants must not change.
    pub(crate) fn bits(self) -> u64 {
        self.targets.0.as_u64() << 8 | self.hide.0.as_u64()
    }
}

impl Default for Selection {
    fn default() -> Self {
        Self::new([Target::Chat, Target::Status].into_iter().collect(), Parts::NONE)
    }
}
