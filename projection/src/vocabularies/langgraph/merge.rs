//! Adds a delta to what has come before it, by LangChain's rules.

use serde_json::Value;

use super::tree::Json;

/// These name a thing or say how it stands, so a later one is no continuation of an earlier.
const LABELS: [&str; 4] = ["type", "index", "id", "status"];

pub(super) fn merge(whole: &mut Value, delta: Value) {
    match (whole, delta) {
        (_, Value::Null) => {}
        (Value::String(text), Value::String(more)) => *text += &more,
        (Value::Number(count), Value::Number(more))
            if let Some((so_far, more)) = count.as_u64().zip(more.as_u64()) =>
        {
            *count = so_far.saturating_add(more).into();
        }
        (whole @ Value::Object(_), Value::Object(members)) => {
            members.into_iter().for_each(|(name, more)| merge_member(whole, &name, more));
        }
        (Value::Array(items), Value::Array(more)) => {
            for item in more {
                let is_same = |last: &&mut Value| {
                    !item["index"].is_null()
                        && ["index", "type"].iter().all(|it| last[it] == item[it])
                };
                match items.last_mut().filter(is_same) {
                    Some(last) => merge(last, item),
                    None => items.push(item),
                }
            }
        }
        (whole, delta) => *whole = delta,
    }
}

/// `object` may also be null.
pub(super) fn merge_member(object: &mut Value, name: &str, delta: Value) {
    match object.get_mut(name) {
        Some(_) if name == "type" => {}
        Some(held) if delta.is_null() || !LABELS.contains(&name) => merge(held, delta),
        _ => set(object, name, delta),
    }
}

pub(super) fn set(object: &mut Value, name: &str, value: Value) {
    if object.is_object() || object.is_null() {
        object[name] = value;
    }
}

/// Gives `object` the members of `source` that have these names, where those hold anything.
pub(super) fn copy(object: &mut Value, source: &Json<'_>, names: &[&str]) {
    for name in names {
        let member = source.get(name);
        if !member.is_null() && member.unread() != "{}" {
            set(object, name, member.value());
        }
    }
}
