//! What viewers must be sent for the steps of a patch.

use json_patch::jsonptr::Pointer;

use super::transaction::{Place, Step};
use crate::assembler::Edit;

pub(super) const VALUE_PATH: &str = "/data/value";
/// Where more items than this, or than half of their array, change places, the array is sent whole.
const MOST_SHIFTED: usize = 32;

pub(super) fn of(steps: &[Step<'_>]) -> Vec<Edit> {
    let mut edits = Vec::new();
    let mut steps = steps.iter().peekable();
    while let Some(step) = steps.next() {
        match step {
            Step::Took { path, kept } => {
                let parent = path.parent().unwrap_or(path);
                // A move within one array leaves its length, and the items outside the two places.
                if let (None, Some(Step::Put { path: to, place, .. })) = (kept, steps.peek())
                    && let Place::NewItem { index, length } = *place
                    && to.parent() == Some(parent)
                    && let Some(from) = path.last().and_then(|last| last.encoded().parse().ok())
                {
                    shift(parent, index.min(from), index.max(from), length, &mut edits);
                    steps.next();
                } else {
                    edits.push(resend(parent));
                }
            }
            Step::Put { path, given, place } => match (place, given) {
                (Place::Over(old), Some(new)) => {
                    Edit::between(old, new, &in_node(path), &mut edits)
                }
                (Place::NewMember, Some(new)) => edits.push(Edit::set(in_node(path), new)),
                (Place::NewItem { index, length }, Some(new)) if index + 1 == *length => {
                    edits.push(Edit::set(in_node(path), new));
                }
                (Place::NewItem { index, length }, _) => {
                    // The array must grow now, since a later edit may add the item after this one.
                    let array = path.parent().unwrap_or(path);
                    edits.push(Edit::set(in_node(&array.with_trailing_token(length - 1)), &()));
                    shift(array, *index, length - 1, *length, &mut edits);
                }
                (_, None) => edits.push(resend(path)),
            },
        }
    }
    edits
}

/// The items from `first` to `last` of an array of `length` have changed.
fn shift(array: &Pointer, first: usize, last: usize, length: usize, edits: &mut Vec<Edit>) {
    if last - first >= MOST_SHIFTED.min(length / 2) {
        edits.push(resend(array));
    } else {
        edits.extend((first..=last).map(|index| resend(&array.with_trailing_token(index))));
    }
}

fn resend(path: &Pointer) -> Edit {
    Edit::Resend(in_node(path).into())
}

fn in_node(path: &Pointer) -> String {
    format!("{VALUE_PATH}{path}")
}
