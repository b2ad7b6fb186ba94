//! The sessions of a token that names none: patterns with places for its claims.

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use foldgate_projection::driver::is_name_byte;
use serde::{Deserialize, Serialize};

use super::values::TextOrList;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(try_from = "TextOrList")]
pub struct Templates(Vec<String>);

impl Templates {
    pub fn iter(&self) -> impl Iterator<Item = Template<'_>> {
        self.0.iter().map(|text| Template(text))
    }
}

pub struct Template<'a>(&'a str);

impl<'a> Template<'a> {
    /// The pattern, with what `value_of` gives for each place.
    pub fn fill<E>(
        &self,
        mut value_of: impl FnMut(Place<'a>) -> Result<String, E>,
    ) -> Result<String, E> {
        // Text and names take turns, as `check` has made sure.
        let mut pattern = String::new();
        for (index, part) in self.0.split(['{', '}']).enumerate() {
            if index % 2 == 0 {
                pattern += part;
            } else {
                pattern += &value_of(Place::parse(part))?;
            }
        }
        Ok(pattern)
    }
}

/// `{claim}` or `{encode(claim)}`.
#[derive(Clone, Copy)]
pub struct Place<'a> {
    pub claim: &'a str,
    encodes: bool,
}

impl<'a> Place<'a> {
    fn parse(text: &'a str) -> Self {
        let inner = text.strip_prefix("encode(").and_then(|rest| rest.strip_suffix(')'));
        Self { claim: inner.unwrap_or(text), encodes: inner.is_some() }
    }

    /// The claim's value as a part of a session's id, if it can be one.
    ///
    /// No part, with the `:` that follows it, may begin another, or one user could read another's
    /// sessions. A plain part is not empty and has no `:`. An encoded one has a `:` first and
    /// nowhere else, so it is like no plain one, and it too ends at the next `:`.
    pub fn write(self, value: &str) -> Option<String> {
        match value {
            "" => None,
            _ if value.bytes().all(|byte| is_name_byte(byte) && byte != b':') => Some(value.into()),
            _ => self.encodes.then(|| format!(":{}", BASE64_URL_SAFE_NO_PAD.encode(value))),
        }
    }
}

impl TryFrom<TextOrList> for Templates {
    type Error = String;

    fn try_from(list: TextOrList) -> Result<Self, String> {
        let checked = |text: String| {
            check(&text).map_err(|cause| format!("in {text:?}, {cause}")).map(|()| text)
        };
        list.items().into_iter().map(checked).collect::<Result<_, _>>().map(Self)
    }
}

fn check(template: &str) -> Result<(), &'static str> {
    let mut places = template.split('{');
    let mut literal = places.next().unwrap_or_default().to_owned();
    while let Some(place) = places.next() {
        let (_, after) = place
            .split_once('}')
            .filter(|(place, _)| !Place::parse(place).claim.is_empty())
            .ok_or("a `{` lacks its claim or its `}`")?;
        // Or `{sub}*` would give `al` the sessions of `alice`.
        let is_end = after.is_empty() && places.clone().next().is_none();
        if !after.starts_with(':') && !is_end {
            return Err("a claim must be followed by `:`, or end the pattern");
        }
        literal = literal + "claim" + after;
    }
    let is_plain = literal.strip_suffix('*').unwrap_or(&literal).bytes().all(is_name_byte);
    is_plain
        .then_some(())
        .ok_or("only claims, a session id's characters and a last `*` are allowed")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_values_give_a_prefix_that_covers_those_of_other_values() {
        // `Og` is `:` in base64, and `YTpi` is `a:b`.
        let values = ["a", "b", ":", "::", "a:", ":a", "a:b", "Og", ":Og", "YTpi", "*", "a*", "é"];
        let prefixes: Vec<_> = (values.iter().flat_map(|org| values.map(|sub| (*org, sub))))
            .map(|(org, sub)| {
                let value = |place: Place| place.write(if place.claim == "o" { org } else { sub });
                Template("{encode(o)}:{encode(sub)}:").fill(|place| value(place).ok_or(())).unwrap()
            })
            .collect();
        for prefix in &prefixes {
            assert!(prefix.bytes().all(is_name_byte), "{prefix}");
            assert_eq!(prefixes.iter().filter(|other| other.starts_with(prefix)).count(), 1);
        }
    }
}
