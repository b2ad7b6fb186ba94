//! What a JSON value takes on the heap, which is often ten or twenty times its text.
//!
//! The figures follow from a value's content alone, so a limit that uses them is the same on every
//! replica. They are those of a 64-bit machine.

use serde_json::{Map, Value};

const VALUE_BYTES: usize = 72;
/// A member's hash, name and value.
const MEMBER_BYTES: usize = 8 + 24 + VALUE_BYTES;

/// A value's nesting and memory.
#[derive(Clone, Copy, Default)]
pub(crate) struct Size {
    pub depth: usize,
    pub bytes: usize,
}

pub(crate) fn bytes(value: &Value) -> usize {
    size(value).bytes
}

pub(crate) fn size(value: &Value) -> Size {
    size_up_to(value, usize::MAX)
}

/// Stops counting once it has passed `limit` bytes, so it takes no longer than that allows.
pub(crate) fn size_up_to(value: &Value, limit: usize) -> Size {
    let mut size = Size::default();
    add(value, 0, limit, &mut size);
    size
}

fn add(value: &Value, depth: usize, limit: usize, size: &mut Size) -> bool {
    size.bytes += own_bytes(value);
    size.depth = size.depth.max(depth + usize::from(value.is_array() || value.is_object()));
    size.bytes <= limit
        && match value {
            Value::Array(items) => items.iter().all(|item| add(item, depth + 1, limit, size)),
            Value::Object(members) => members.iter().all(|(name, member)| {
                size.bytes += text_bytes(name);
                add(member, depth + 1, limit, size)
            }),
            _ => true,
        }
}

/// The value's own buffers, without those of its items, its members or their names.
pub(crate) fn own_bytes(value: &Value) -> usize {
    match value {
        Value::String(text) => text_bytes(text),
        Value::Array(items) => items.len() * VALUE_BYTES,
        Value::Object(members) => table_bytes(members),
        _ => 0,
    }
}

/// An object's hash table has a power of two of buckets, and room for a member in seven of eight.
pub(crate) fn table_bytes(members: &Map<String, Value>) -> usize {
    let buckets = match members.len() {
        0 => return 0,
        1..4 => 4,
        count => (count * 8).div_ceil(7).next_power_of_two(),
    };
    buckets * 7 / 8 * MEMBER_BYTES + buckets * 9 + 16
}

/// Allocators hand out multiples of 16 bytes.
pub(crate) fn text_bytes(text: &str) -> usize {
    text.len().next_multiple_of(16)
}

/// Adds to a text that streams. A long one grows by a quarter at a time, where a `String` would
/// double, so its length stays near the memory that it takes.
#[inline]
pub(crate) fn push_text(text: &mut String, more: &str) {
    if text.capacity() - text.len() < more.len() && text.len() > 4096 {
        text.reserve_exact(more.len().max(text.len() / 4));
    }
    text.push_str(more);
}

/// Makes room for one more item. A list that doubled would leave up to half of its memory unused.
pub(crate) fn make_room<T>(list: &mut Vec<T>) {
    if list.len() == list.capacity() {
        list.reserve_exact(list.len() / 4 + 1);
    }
}
