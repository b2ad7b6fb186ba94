//! Decodes an enum whose tag has already been read.
//!
//! serde's own `tag = "type"` first copies the whole event into a tree. This streams it once.

use std::{cell::Cell, fmt::Display, io::ErrorKind};

use serde::{
    Deserialize, Deserializer,
    de::{self, DeserializeSeed, EnumAccess, IgnoredAny, VariantAccess, Visitor, value},
};
use serde_json::Error;

/// The variant called `name`, with its fields read from `json`. If there is no such variant, `json`
/// is not read.
pub(super) fn decode_variant<'de, T: Deserialize<'de>>(
    name: &str,
    json: &'de str,
) -> Result<Option<T>, Error> {
    let is_unknown = &Cell::new(false);
    match T::deserialize(value::EnumAccessDeserializer::new(Tagged { name, json, is_unknown })) {
        Err(_) if is_unknown.get() => Ok(None),
        decoded => decoded.map(Some),
    }
}

/// Stands in for serde's error, which would spell out every variant for each event of another
/// vocabulary.
#[derive(Debug, thiserror::Error)]
#[error("no such variant")]
struct NoSuchVariant;

impl de::Error for NoSuchVariant {
    fn custom<T: Display>(_: T) -> Self {
        Self
    }
}

struct Tagged<'n, 'de> {
    name: &'n str,
    json: &'de str,
    is_unknown: &'n Cell<bool>,
}

type JsonReader<'de> = serde_json::Deserializer<serde_json::de::StrRead<'de>>;

impl<'de> Tagged<'_, 'de> {
    fn read<T>(
        self,
        read: impl FnOnce(&mut JsonReader<'de>) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let mut reader = serde_json::Deserializer::from_str(self.json);
        let value = read(&mut reader)?;
        reader.end().map(|()| value)
    }
}

impl<'de> EnumAccess<'de> for Tagged<'_, 'de> {
    type Error = Error;
    type Variant = Self;

    fn variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Result<(S::Value, Self), Error> {
        let variant = seed.deserialize(value::StrDeserializer::<NoSuchVariant>::new(self.name));
        self.is_unknown.set(variant.is_err());
        // Nobody reads this error, and it is the cheapest one to make.
        Ok((variant.map_err(|_| Error::io(ErrorKind::NotFound.into()))?, self))
    }
}

impl<'de> VariantAccess<'de> for Tagged<'_, 'de> {
    type Error = Error;

    fn unit_variant(self) -> Result<(), Error> {
        self.read(|reader| IgnoredAny::deserialize(reader).map(drop))
    }

    fn newtype_variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Result<S::Value, Error> {
        self.read(|reader| seed.deserialize(reader))
    }

    fn tuple_variant<V: Visitor<'de>>(self, _: usize, visitor: V) -> Result<V::Value, Error> {
        self.read(|reader| reader.deserialize_seq(visitor))
    }

    fn struct_variant<V: Visitor<'de>>(
        self,
        _: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        self.read(|reader| reader.deserialize_map(visitor))
    }
}
