//! A session's labels and `meta` outside its ledger. Nothing else in a log bears on them, so a list can
//! follow them with no fold.

use std::sync::LazyLock;

use memchr::memmem::Finder;
use serde::{Deserialize, de::IgnoredAny};

use super::{registry::Registry, state::FoldState};
use crate::{
    definitions::Session,
    event::{TagChanges, Tags},
    limits::Limits,
    vocabularies::Reading,
};

/// A longer event is left to a fold, so that asking is always quick.
const MOST_BYTES: usize = 32 << 10;

/// Whether the event is a `session/update`, even a bad one. A person causes those, so they say nothing
/// of whether the agent lives.
pub fn changes_only_tags(event: &[u8]) -> bool {
    #[derive(Deserialize)]
    struct Typed<'a> {
        r#type: &'a str,
    }
    static TYPE: LazyLock<Finder> = LazyLock::new(|| Finder::new(TagChanges::TYPE));
    event.len() <= MOST_BYTES
        // Most events are told apart by this alone.
        && TYPE.find(event).is_some()
        && serde_json::from_slice(event).is_ok_and(|it: Typed| it.r#type == TagChanges::TYPE)
}

/// Any other member, such as a `seq`, could change what becomes of the event.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Plain {
    #[serde(rename = "type")]
    _name: IgnoredAny,
    data: TagChanges,
}

impl Registry {
    /// Does to `tags` what a fold would, given this event in an entry with no number. It gives `false`
    /// if it takes a fold to tell what the event does.
    pub fn change_tags(&self, tags: &mut Tags, event: &[u8], limits: &Limits) -> bool {
        let plain = changes_only_tags(event).then(|| serde_json::from_slice(event));
        let Some(Ok(Plain { data: changes, .. })) = plain else { return false };
        let mut is_native = false;
        self.decoder.read(Some(event), limits, &mut |reading| {
            is_native = matches!(reading, Reading::Event(line) if self.decoder.is_native(line));
        });
        // One that would pass a limit changes nothing here, and is a notice in the chat.
        is_native.then(|| tags.change(&changes)).is_some()
    }
}

impl FoldState {
    /// Gives the ledger the tags that a checkpoint or a settled log has put in the `session` node.
    pub(super) fn recall_tags(&mut self) {
        if let Some(session) = self.view.assembler.store.last_state::<Session>() {
            self.translator.state.conversation.tags.clone_from(&session.tags);
        }
    }
}
