//! An entry with every field as it was written, and the line of JSON that stands for it in an archive
//! or an export.
//!
//! ```json
//! {"entry":"1700000000000-0","fields":["seq","0","event",{"type":"start"}]}
//! ```
//!
//! A name or value is an object if it is one line of JSON, else a string if it is UTF-8, and else a
//! list that holds its base64. This is a stored format: every later release reads it.

use base64::{Engine, prelude::BASE64_STANDARD};
use bytes::Bytes;
use foldgate_projection::driver::Seam;
use serde::Deserialize;
use serde_json::{json, value::RawValue};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::EntryId;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct RawEntry {
    pub id: EntryId,
    /// Names and values in turn, as `XADD` takes them. A name may come twice.
    pub fields: Vec<Bytes>,
    pub seam: Option<Seam>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Line<'a> {
    entry: &'a str,
    seam: Option<Seam>,
    #[serde(borrow)]
    fields: Vec<&'a RawValue>,
}

impl RawEntry {
    pub fn bytes(&self) -> usize {
        self.fields.iter().map(Bytes::len).sum()
    }

    /// Of its id in its stream, and its fields. Manifests hold it, so it must never change.
    pub fn hash(&self) -> u64 {
        let id = [self.id.millis, self.id.counter].map(u64::to_le_bytes);
        let parts = [id.as_flattened()].into_iter().chain(self.fields.iter().map(|it| &it[..]));
        parts.fold(0, |hash, part| xxh3_64_with_seed(part, hash))
    }

    /// A copy that does not keep the rest of its page in memory.
    pub fn detached(&self) -> Self {
        let fields = self.fields.iter().map(|field| Bytes::copy_from_slice(field)).collect();
        Self { fields, ..*self }
    }

    pub fn write_line(&self, text: &mut Vec<u8>) {
        let seam = self.seam.map(|seam| format!(r#""seam":{},"#, json!(seam))).unwrap_or_default();
        text.extend(format!(r#"{{"entry":"{}",{seam}"fields":"#, self.id).as_bytes());
        Self::write_fields(&self.fields, text);
        text.extend(b"}\n");
    }

    /// Writes names and values as the list that a line has.
    pub fn write_fields<'a>(fields: impl IntoIterator<Item = &'a Bytes>, text: &mut Vec<u8>) {
        text.push(b'[');
        for (nth, field) in fields.into_iter().enumerate() {
            text.extend((nth > 0).then_some(b','));
            let _ = match str::from_utf8(field) {
                Ok(object) if is_object_on_one_line(object) => {
                    text.extend_from_slice(field);
                    continue;
                }
                Ok(string) => serde_json::to_writer(&mut *text, string),
                Err(_) => serde_json::to_writer(&mut *text, &[BASE64_STANDARD.encode(field)]),
            };
        }
        text.push(b']');
    }

    /// `line` is a part of `text`, which the fields then share. `None` if it is no such line.
    pub fn from_line(text: &Bytes, line: &str) -> Option<Self> {
        let Line { entry, seam, fields } = serde_json::from_str(line).ok()?;
        let fields = Self::read_fields(&fields, |part| text.slice_ref(part))?;
        Some(Self { id: entry.parse().ok()?, fields, seam })
    }

    /// The inverse of [`write_fields`](Self::write_fields). `keep` is given the parts of `items` that
    /// are fields as they stand.
    pub fn read_fields(items: &[&RawValue], keep: impl Fn(&[u8]) -> Bytes) -> Option<Vec<Bytes>> {
        let field = |item: &RawValue| match item.get().as_bytes() {
            object @ [b'{', ..] => Some(keep(object)),
            [b'"', plain @ .., b'"'] if !plain.contains(&b'\\') => Some(keep(plain)),
            string @ [b'"', ..] => Some(serde_json::from_slice::<String>(string).ok()?.into()),
            list => {
                let [base64]: [String; 1] = serde_json::from_slice(list).ok()?;
                Some(BASE64_STANDARD.decode(base64).ok()?.into())
            }
        };
        let mut fields = Vec::with_capacity(items.len());
        for item in items {
            fields.push(field(item)?);
        }
        fields.len().is_multiple_of(2).then_some(fields)
    }
}

fn is_object_on_one_line(text: &str) -> bool {
    text.starts_with('{')
        && text.ends_with('}')
        && memchr::memchr2(b'\n', b'\r', text.as_bytes()).is_none()
        && serde_json::from_str::<&RawValue>(text).is_ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_bytes_come_back_from_one_line_unchanged() {
        let deep = format!("{}1{}", r#"{"a":"#.repeat(5000), "}".repeat(5000));
        let values: [&[u8]; 12] = [
            br#"{"type":"x",  "n":1.50,"lone":"\ud83d"}"#,
            b"{\n}",
            b"{}\r",
            b" {}",
            b"{},{}",
            br#"{"n":NaN}"#,
            b"[1]",
            br#""quoted" \ "#,
            "\0\u{2028}é".as_bytes(),
            b"\xff\xfe",
            b"",
            deep.as_bytes(),
        ];
        for value in values.map(Bytes::copy_from_slice) {
            let fields = vec![value.clone(), value, "twice".into(), "1".into()];
            let fields = [fields.clone(), fields].concat();
            let entry = RawEntry { id: EntryId::new(u64::MAX, 7), fields, seam: Some(Seam::Fork) };
            let mut text = Vec::new();
            entry.write_line(&mut text);
            let text = Bytes::from(text);
            let lines: Vec<_> = str::from_utf8(&text).unwrap().lines().collect();
            assert_eq!(lines.len(), 1);
            assert_eq!(RawEntry::from_line(&text, lines[0]), Some(entry));
        }
    }
}
