//! The edits that turn one rendering of a node into the next.

use crate::{
    assembler::{Edit, loses_member},
    node::Node,
};

/// `None` if it takes a `put`.
pub(super) fn diff(old: &Node, new: &Node) -> Option<Vec<Edit>> {
    let loses_field = (old.label.is_some() && new.label.is_none())
        || (old.message_id.is_some() && new.message_id.is_none())
        || (old.meta.is_some() && new.meta.is_none())
        || (!old.truncated.is_empty() && new.truncated.is_empty())
        || loses_member(&old.data, &new.data);
    if loses_field || old.kind != new.kind || old.location != new.location {
        return None;
    }
    let mut edits = Vec::new();
    Edit::between(&old.data, &new.data, "/data", &mut edits);
    edits.extend(field("/messageId", &old.message_id, &new.message_id));
    edits.extend(field("/meta", &old.meta, &new.meta));
    edits.extend(field("/anchorSeq", &old.anchor_seq, &new.anchor_seq));
    edits.extend(field("/visibility", &old.visibility, &new.visibility));
    edits.extend(field("/label", &old.label, &new.label));
    edits.extend(field("/truncated", &old.truncated, &new.truncated));
    Some(edits)
}

fn field<T: PartialEq + serde::Serialize>(path: &'static str, old: &T, new: &T) -> Option<Edit> {
    (old != new).then(|| Edit::set(path, new))
}
