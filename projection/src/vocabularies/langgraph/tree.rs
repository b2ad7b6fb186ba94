//! An event as a tree that borrows from its text.
//!
//! LangGraph wraps a message in several ways, and most of an event is of no use to a chat. One pass
//! opens the wrappers, and leaves every other value as text until somebody asks for it.

use std::{borrow::Cow, fmt};

use serde::{Deserialize, Deserializer, de};
use serde_json::{Value, value::RawValue};

use crate::{
    event::Delta,
    json_text,
    vocabularies::{json::Str, scanner::Scanner},
};

/// That is room for the members of a message or of its metadata.
const USUAL_MEMBERS: usize = 16;

fn is_wrapper(key: &str) -> bool {
    matches!(key, "data" | "params" | "chunk" | "messages" | "kwargs")
}

#[derive(Clone, Default)]
pub(super) enum Json<'a> {
    #[default]
    Null,
    Unread(&'a str),
    Object(Vec<(Str<'a>, Self)>),
    List(Vec<Self>),
    Scalar(Box<Value>),
}

impl<'a> Json<'a> {
    pub fn parse(json: &'a str) -> Option<Self> {
        Scanner::whole(json, Self::scan).or_else(|| serde_json::from_str(json).ok())
    }

    /// The short cut for JSON that is plainly written.
    fn scan(next: &mut Scanner<'a>) -> Option<Self> {
        match next.peek()? {
            b'{' => {
                let mut members = Vec::with_capacity(USUAL_MEMBERS);
                next.each_member(|key, next| {
                    let value =
                        if is_wrapper(key) { Self::scan(next)? } else { Self::of(next.raw()?) };
                    members.push((Str(key.into()), value));
                    Some(())
                })?;
                Some(Self::Object(members))
            }
            b'[' => {
                let mut items = Vec::new();
                next.each_item(|next| Self::scan(next).map(|item| items.push(item)))?;
                Some(Self::List(items))
            }
            _ => serde_json::from_str(next.raw()?).ok(),
        }
    }

    fn of(json: &'a str) -> Self {
        if json == "null" { Self::Null } else { Self::Unread(json) }
    }

    /// Reads one more level of it.
    pub fn open(&self) -> Cow<'_, Self> {
        match self {
            Self::Unread("{}" | "[]") => Cow::Owned(Self::Null),
            Self::Unread(text) => Cow::Owned(Self::parse(text).unwrap_or_default()),
            _ => Cow::Borrowed(self),
        }
    }

    pub fn opened(self) -> Self {
        if matches!(self, Self::Unread(_)) { self.open().into_owned() } else { self }
    }

    pub fn members(&self) -> &[(Str<'a>, Self)] {
        if let Self::Object(members) = self { members } else { &[] }
    }

    pub fn items(&self) -> &[Self] {
        if let Self::List(items) = self { items } else { &[] }
    }

    pub fn into_items(self) -> Vec<Self> {
        if let Self::List(items) = self.opened() { items } else { Vec::new() }
    }

    #[inline]
    pub fn get(&self, name: &str) -> &Self {
        self.members().iter().find(|(key, _)| **key == *name).map_or(&Self::Null, |it| &it.1)
    }

    /// The first of these members that it has.
    pub fn any(&self, names: &[&str]) -> &Self {
        names.iter().map(|name| self.get(name)).find(|it| !it.is_null()).unwrap_or(&Self::Null)
    }

    #[inline]
    pub fn take(&mut self, name: &str) -> Self {
        let Self::Object(members) = self else { return Self::Null };
        let member = members.iter_mut().find(|(key, _)| **key == *name);
        member.map(|it| std::mem::take(&mut it.1)).unwrap_or_default()
    }

    pub fn is_null(&self) -> bool {
        matches!(self, Self::Null)
    }

    pub fn is_list(&self) -> bool {
        matches!(self, Self::List(_)) || self.unread().starts_with('[')
    }

    /// Its JSON, if that has not been read.
    pub fn unread(&self) -> &'a str {
        if let Self::Unread(text) = self { text } else { "" }
    }

    /// A string that says something.
    pub fn text(&self) -> Option<Cow<'a, str>> {
        let text = match self.unread().strip_prefix('"').and_then(|it| it.strip_suffix('"')) {
            Some(plain) if !plain.contains('\\') => plain.into(),
            None if !matches!(self, Self::Scalar(_)) => return None,
            _ => Cow::<str>::Owned(self.value().as_str()?.into()),
        };
        (!text.is_empty()).then_some(text)
    }

    /// Any string, which may begin or end in the middle of a character.
    pub fn delta(&self) -> Option<Delta<'_>> {
        match self {
            Self::Unread(text) if text.starts_with('"') => Scanner::whole(text, Scanner::delta),
            Self::Scalar(value) => value.as_str().map(Into::into),
            _ => None,
        }
    }

    pub fn value(&self) -> Value {
        match self {
            Self::Null => Value::Null,
            Self::Unread(text) => json_text::parse(text).unwrap_or_default(),
            Self::Object(members) => members.iter().map(|(key, it)| (&**key, it.value())).collect(),
            Self::List(items) => items.iter().map(Self::value).collect(),
            Self::Scalar(value) => (**value).clone(),
        }
    }
}

impl<'de> Deserialize<'de> for Json<'de> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Visitor)
    }
}

struct Visitor;

impl Visitor {
    fn scalar<'a, E>(value: impl Into<Value>) -> Result<Json<'a>, E> {
        Ok(Json::Scalar(value.into().into()))
    }
}

impl<'de> de::Visitor<'de> for Visitor {
    type Value = Json<'de>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("any value")
    }

    fn visit_map<A: de::MapAccess<'de>>(self, mut map: A) -> Result<Json<'de>, A::Error> {
        let mut members = Vec::with_capacity(USUAL_MEMBERS);
        while let Some(key) = map.next_key::<Str<'de>>()? {
            let value = match is_wrapper(&key) {
                true => map.next_value()?,
                false => Json::of(map.next_value::<&RawValue>()?.get()),
            };
            members.push((key, value));
        }
        Ok(Json::Object(members))
    }

    fn visit_seq<A: de::SeqAccess<'de>>(self, mut list: A) -> Result<Json<'de>, A::Error> {
        let items = std::iter::from_fn(|| list.next_element().transpose());
        items.collect::<Result<_, _>>().map(Json::List)
    }

    fn visit_unit<E>(self) -> Result<Json<'de>, E> {
        Ok(Json::Null)
    }

    fn visit_bool<E>(self, value: bool) -> Result<Json<'de>, E> {
        Self::scalar(value)
    }

    fn visit_u64<E>(self, value: u64) -> Result<Json<'de>, E> {
        Self::scalar(value)
    }

    fn visit_i64<E>(self, value: i64) -> Result<Json<'de>, E> {
        Self::scalar(value)
    }

    fn visit_f64<E>(self, value: f64) -> Result<Json<'de>, E> {
        Self::scalar(value)
    }

    fn visit_str<E>(self, value: &str) -> Result<Json<'de>, E> {
        Self::scalar(value)
    }
}
