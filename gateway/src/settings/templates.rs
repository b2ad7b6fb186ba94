//! The sessions of a token that names none: patterns with places for its claims.

use foldgate_projection::driver::is_name_byte;
use serde::{Deserialize, Serialize};

use super::values::List;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(try_from = "List")]
pub struct Templates(Vec<String>);

impl Templates {
    pub fn iter(&self) -> impl Iterator<Item = Template<'_>> {
        self.0.iter().map(|text| Template(text))
    }
}

pub struct Template<'a>(&'a str);

impl<'a> Template<'a> {
    /// The pattern, with what `value_of` gives for each claim's name.
    pub fn fill<'v, E>(
        &self,
        mut value_of: impl FnMut(&'a str) -> Result<&'v str, E>,
    ) -> Result<String, E> {
        // Text and names take turns, as `check` has made sure.
        let mut pattern = String::new();
        for (index, part) in self.0.split(['{', '}']).enumerate() {
            pattern += if index % 2 == 0 { part } else { value_of(part)? };
        }
        Ok(pattern)
    }
}

impl TryFrom<List> for Templates {
    type Error = String;

    fn try_from(list: List) -> Result<Self, String> {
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
            .filter(|(name, _)| !name.is_empty())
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
