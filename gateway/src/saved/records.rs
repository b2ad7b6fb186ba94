//! Cuts a log's text into events: JSON Lines, indented events, an array, or an SSE capture.

use std::{io, mem};

use super::{capture::Capture, text::Text};

const BLANKS: &[u8] = b" \t\n";
const OTHER_SSE_FIELDS: [&[u8]; 4] = [b":", b"event:", b"id:", b"retry:"];
/// A line has room for `data: ` besides the longest event.
const FIELD_NAME_ROOM: usize = 6;

/// What should be one JSON event, and the line on which it begins.
pub struct SavedEvent {
    pub line: u64,
    pub json: Vec<u8>,
}

pub struct SavedEvents {
    text: Text,
    limit: usize,
    in_array: bool,
    /// Among lines of events, one that begins with `[` is only a bad line.
    has_lines: bool,
    in_overlong_line: bool,
    torn_line: Option<u64>,
    capture: Capture,
}

impl SavedEvents {
    pub fn new(text: Text, limit: usize) -> Self {
        let limit = limit.saturating_add(FIELD_NAME_ROOM);
        Self {
            text,
            limit,
            in_array: false,
            has_lines: false,
            in_overlong_line: false,
            torn_line: None,
            capture: Capture::default(),
        }
    }

    pub fn line(&self) -> u64 {
        self.text.line
    }

    pub fn next(&mut self) -> io::Result<Option<SavedEvent>> {
        loop {
            if mem::take(&mut self.in_overlong_line) {
                self.text.skip_line()?;
            }
            let Some(first) = self.text.skip(BLANKS)? else { return Ok(None) };
            let mut record = SavedEvent { line: self.text.line, json: Vec::new() };
            match first {
                b',' | b']' if self.in_array => {
                    self.text.advance();
                    self.in_array = first == b',';
                    continue;
                }
                _ if self.in_array => self.read_value(&mut record.json, Nesting::default())?,
                b'[' if !self.has_lines => {
                    self.text.advance();
                    self.in_array = matches!(self.text.skip(b" \t")?, Some(b'{' | b']' | b'\n'));
                    if self.in_array {
                        continue;
                    }
                    record.json.push(b'[');
                    self.read_line(&mut record.json)?;
                }
                _ => self.read_from_line(&mut record.json)?,
            }
            if self.is_torn(&record.json)? {
                self.torn_line = Some(record.line);
            } else if !record.json.is_empty() {
                return Ok(Some(record));
            }
        }
    }

    /// After the last record: what shows that the writer had not finished.
    pub fn take_rough_ending(&mut self) -> Option<String> {
        match self.torn_line.take() {
            Some(line) => {
                Some(format!("it ends inside the event on line {line}, which is skipped"))
            }
            None if self.text.is_cut => Some("it ends inside a zstd frame".into()),
            None if self.in_array => Some("it ends inside its array".into()),
            None => None,
        }
    }

    fn is_torn(&mut self, json: &[u8]) -> io::Result<bool> {
        Ok(self.text.is_mid_line
            && json.len() <= self.limit
            && json.starts_with(b"{")
            && self.text.peek()?.is_none()
            && Nesting::after(json).is_open())
    }

    fn read_line(&mut self, json: &mut Vec<u8>) -> io::Result<()> {
        self.text.read_line(json, self.limit)?;
        // The rest is passed later, so that a line with no end is still reported.
        self.in_overlong_line = json.len() > self.limit;
        if !self.in_overlong_line {
            json.truncate(json.trim_ascii_end().len());
        }
        Ok(())
    }

    /// Leaves `json` empty if the line holds no event.
    fn read_from_line(&mut self, json: &mut Vec<u8>) -> io::Result<()> {
        self.read_line(json)?;
        if json.starts_with(b"{") {
            self.has_lines = true;
            if !json.ends_with(b"}") && !self.in_overlong_line {
                let nesting = Nesting::after(json);
                if nesting.may_span_lines() {
                    self.read_value(json, nesting)?;
                }
            }
        } else if let Some(data) = json.strip_prefix(b"data:") {
            json.drain(..json.len() - data.strip_prefix(b" ").unwrap_or(data).len());
            self.read_further_data(json)?;
            self.capture.read_data(json);
        } else if json.starts_with(b"error:") && !self.in_overlong_line {
            self.capture.read_error(json);
        } else if OTHER_SSE_FIELDS.iter().any(|field| json.starts_with(field)) {
            json.clear();
        }
        Ok(())
    }

    /// An event goes on as soon as its JSON is whole: some captures have lost their blank lines.
    fn read_further_data(&mut self, json: &mut Vec<u8>) -> io::Result<()> {
        let mut nesting = Nesting::after(json);
        while nesting.may_span_lines() && !self.in_overlong_line && self.text.peek()?.is_some() {
            self.text.advance();
            if !matches!(self.text.peek()?, Some(b'd' | b':' | b'e' | b'i' | b'r')) {
                break;
            }
            let start = json.len();
            self.read_line(json)?;
            if json[start..].starts_with(b"data:") {
                json.splice(start..start + b"data:".len(), *b"\n");
                json[start..].iter().for_each(|byte| nesting.push(*byte));
            } else if OTHER_SSE_FIELDS.iter().any(|field| json[start..].starts_with(field)) {
                json.truncate(start);
            }
        }
        Ok(())
    }

    /// Reads to the end of a value that may span lines.
    fn read_value(&mut self, json: &mut Vec<u8>, mut nesting: Nesting) -> io::Result<()> {
        let indent = self.text.indent;
        while let Some(byte) = self.text.peek()? {
            let ends = match byte {
                _ if json.is_empty() => false,
                b'\n' => !nesting.may_span_lines(),
                b',' | b']' => !nesting.is_open(),
                // This is the next event, so the one before it is broken.
                b'{' => !self.text.is_mid_line && self.text.indent <= indent,
                _ => false,
            };
            if ends {
                break;
            }
            self.text.advance();
            nesting.push(byte);
            if json.len() <= self.limit {
                json.push(byte);
            }
            if byte == b'}' && !nesting.is_open() {
                break;
            }
        }
        Ok(())
    }
}

/// Finds where a JSON value ends without parsing it, so that a bad one spoils only itself.
#[derive(Default)]
struct Nesting {
    depth: usize,
    in_string: bool,
    escaped: bool,
}

impl Nesting {
    pub fn after(bytes: &[u8]) -> Self {
        let mut nesting = Self::default();
        bytes.iter().for_each(|byte| nesting.push(*byte));
        nesting
    }

    pub fn push(&mut self, byte: u8) {
        match byte {
            _ if self.escaped => self.escaped = false,
            b'"' => self.in_string = !self.in_string,
            _ if self.in_string => self.escaped = byte == b'\\',
            b'{' | b'[' => self.depth += 1,
            b'}' | b']' => self.depth = self.depth.saturating_sub(1),
            _ => {}
        }
    }

    pub fn is_open(&self) -> bool {
        self.depth > 0 || self.in_string
    }

    /// JSON may break its line anywhere but in a string.
    pub fn may_span_lines(&self) -> bool {
        self.depth > 0 && !self.in_string
    }
}
