//! Readers for fields that must not spoil their event. A value of the wrong type reads as absent.

use std::{fmt, marker::PhantomData};

use serde::{
    Deserialize, Deserializer,
    de::{self, value::MapAccessDeserializer},
};
use serde_json::value::RawValue;

pub(super) fn value<'de, D: Deserializer<'de>, T: Deserialize<'de>>(
    field: D,
) -> Result<Option<T>, D::Error> {
    Ok(match <&RawValue>::deserialize(field)?.get() {
        "null" => None,
        json => serde_json::from_str(json).ok(),
    })
}

/// A place in a list, which some servers write as `1.0` or `"1"`.
pub(super) fn index<'de, D: Deserializer<'de>>(field: D) -> Result<Option<u64>, D::Error> {
    let digits = <&RawValue>::deserialize(field)?.get().trim_matches('"');
    Ok(digits.strip_suffix(".0").unwrap_or(digits).parse().ok())
}

pub(super) fn object<'de, D: Deserializer<'de>, T: Deserialize<'de>>(
    field: D,
) -> Result<Option<T>, D::Error> {
    Ok(match Shape::deserialize(field)? {
        Shape::Object(object) => Some(object),
        _ => None,
    })
}

/// The objects in a list. One that stands alone is a list of one.
pub(super) fn objects<'de, D: Deserializer<'de>, T: Deserialize<'de>>(
    field: D,
) -> Result<Option<Vec<T>>, D::Error> {
    Ok(match Shape::deserialize(field)? {
        Shape::Object(object) => Some(vec![object]),
        Shape::List(objects) => Some(objects),
        Shape::Other => None,
    })
}

/// Looks at the type as it reads, so that nested objects are read only once.
enum Shape<T> {
    Object(T),
    List(Vec<T>),
    Other,
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Shape<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Visitor(PhantomData))
    }
}

struct Visitor<T>(PhantomData<T>);

impl<'de, T: Deserialize<'de>> de::Visitor<'de> for Visitor<T> {
    type Value = Shape<T>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("any value")
    }

    fn visit_map<A: de::MapAccess<'de>>(self, map: A) -> Result<Shape<T>, A::Error> {
        T::deserialize(MapAccessDeserializer::new(map)).map(Shape::Object)
    }

    fn visit_seq<A: de::SeqAccess<'de>>(self, mut list: A) -> Result<Shape<T>, A::Error> {
        let mut objects = Vec::new();
        while let Some(item) = list.next_element()? {
            if let Shape::Object(object) = item {
                objects.push(object);
            }
        }
        Ok(Shape::List(objects))
    }

    fn visit_unit<E>(self) -> Result<Shape<T>, E> {
        Ok(Shape::Other)
    }

    fn visit_bool<E>(self, _: bool) -> Result<Shape<T>, E> {
        Ok(Shape::Other)
    }

    fn visit_u64<E>(self, _: u64) -> Result<Shape<T>, E> {
        Ok(Shape::Other)
    }

    fn visit_i64<E>(self, _: i64) -> Result<Shape<T>, E> {
        Ok(Shape::Other)
    }

    fn visit_f64<E>(self, _: f64) -> Result<Shape<T>, E> {
        Ok(Shape::Other)
    }

    fn visit_str<E>(self, _: &str) -> Result<Shape<T>, E> {
        Ok(Shape::Other)
    }
}
