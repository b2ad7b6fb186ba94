//! Arguments that stream as values at JSON paths, such as `$.stops[0].city`.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::wire::PartialArg;

/// These two bound what a short path can make the fold allocate.
const MOST_STEPS: usize = 32;
const MOST_SKIPPED_ITEMS: usize = 100;

#[derive(Clone, PartialEq, Serialize, Deserialize)]
enum Step {
    Member(String),
    Item(usize),
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Arguments {
    value: Value,
    /// The path of the latest value, and whether that is a string, which may go on.
    latest: Vec<Step>,
    is_in_string: bool,
    skipped_items: usize,
}

impl Arguments {
    /// Takes a value, and gives what it adds to the arguments' text, or `None` if it cannot be placed.
    /// That text is right while values come in order, and [`text`](Self::text) always is.
    pub fn add(&mut self, piece: &PartialArg<'_>) -> Option<String> {
        let path = piece.json_path.as_deref()?;
        let empties = [("[]", Value::Array(Vec::new())), ("{}", Map::new().into())];
        let empty = empties.into_iter().find_map(|(end, it)| Some((path.strip_suffix(end)?, it)));
        let (path, empty) = empty.unwrap_or((path, Value::Null));
        let path = parse(path)?;
        let is_latest = path == self.latest;
        let place = self.place(&path)?;
        let number = piece.number_value.map(|number| match number as i64 {
            whole if whole as f64 == number => Value::from(whole),
            _ => number.into(),
        });
        let text =
            match (piece.string_value.as_deref(), number.or(piece.bool_value.map(Into::into))) {
                (Some(more), _) => {
                    match place {
                        Value::String(text) => text.push_str(more),
                        _ => *place = more.into(),
                    }
                    let mut text = Value::from(more).to_string();
                    text.pop();
                    if is_latest && self.is_in_string {
                        return Some(text.split_off(1));
                    }
                    text
                }
                // A null looks like a piece with no value, which only ends a string.
                (None, None) if !place.is_null() => return Some(String::new()),
                (None, value) => {
                    *place = value.unwrap_or(empty);
                    place.to_string()
                }
            };
        let text = self.way_to(&path) + &text;
        (self.latest, self.is_in_string) = (path, piece.string_value.is_some());
        Some(text)
    }

    /// All of them as JSON, if any have come.
    pub fn text(&self) -> Option<String> {
        self.value.is_object().then(|| self.value.to_string())
    }

    /// The value at a path, which is null if it is new.
    fn place(&mut self, path: &[Step]) -> Option<&mut Value> {
        path.iter().try_fold(&mut self.value, |outer, step| match step {
            Step::Member(name) => {
                if outer.is_null() {
                    *outer = Map::new().into();
                }
                Some(outer.as_object_mut()?.entry(name).or_insert(Value::Null))
            }
            Step::Item(index) => {
                if outer.is_null() {
                    *outer = Value::Array(Vec::new());
                }
                let items = outer.as_array_mut()?;
                let skipped = self.skipped_items.checked_add(index.saturating_sub(items.len()));
                self.skipped_items = skipped.filter(|count| *count <= MOST_SKIPPED_ITEMS)?;
                items.resize(items.len().max(index + 1), Value::Null);
                items.get_mut(*index)
            }
        })
    }

    /// The JSON between the latest value and one at this path.
    fn way_to(&self, path: &[Step]) -> String {
        let pairs = self.latest.iter().zip(path).take(self.latest.len().min(path.len()).max(1) - 1);
        let shared = pairs.take_while(|(old, new)| old == new).count();
        let brackets = |step: &Step| if let Step::Item(_) = step { ['[', ']'] } else { ['{', '}'] };
        let mut text = String::from(if self.is_in_string { "\"" } else { "" });
        text.extend(self.latest.iter().skip(shared + 1).rev().map(|step| brackets(step)[1]));
        for (depth, step) in path.iter().enumerate().skip(shared) {
            let is_open = depth == shared && !self.latest.is_empty();
            text.push(if is_open { ',' } else { brackets(step)[0] });
            if let Step::Member(name) = step {
                text += &format!("{}:", Value::from(name.as_str()));
            }
        }
        text
    }
}

/// Reads a path to a member of the arguments, or to something within one.
fn parse(path: &str) -> Option<Vec<Step>> {
    let (mut rest, mut steps) = (path.strip_prefix('$').unwrap_or(path), Vec::new());
    while !rest.is_empty() && steps.len() < MOST_STEPS {
        let step;
        (step, rest) = match rest.strip_prefix('[') {
            Some(inner) if inner.starts_with(['\'', '"']) => quoted(inner)?,
            Some(inner) => {
                let (index, rest) = inner.split_once(']')?;
                (Step::Item(index.trim().parse().ok()?), rest)
            }
            None => {
                let rest = rest.strip_prefix('.').unwrap_or(rest);
                let (name, rest) = rest.split_at(rest.find(['.', '[']).unwrap_or(rest.len()));
                (Step::Member(name.into()), rest)
            }
        };
        steps.push(step);
    }
    (rest.is_empty() && matches!(steps.first(), Some(Step::Member(_)))).then_some(steps)
}

/// Reads `'name']`, with the escapes of JSON, and gives what follows.
fn quoted(text: &str) -> Option<(Step, &str)> {
    let mut letters = text.chars();
    let (quote, mut json) = (letters.next()?, String::from('"'));
    loop {
        match letters.next()? {
            letter if letter == quote => break,
            '"' => json += "\\\"",
            '\\' => match letters.next()? {
                '\'' => json.push('\''),
                escaped => json.extend(['\\', escaped]),
            },
            letter => json.push(letter),
        }
    }
    let name = serde_json::from_str(&(json + "\"")).ok()?;
    Some((Step::Member(name), letters.as_str().strip_prefix(']')?))
}
