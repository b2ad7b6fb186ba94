//! Reasoning that a server leaves in the text, between a `<think>` that opens it and `</think>`.

use serde::{Deserialize, Serialize};

use crate::event::Delta;

const OPEN: &str = "<think>";
const CLOSE: &str = "</think>";

/// The reasoning and the answer in a whole text, if it opens with the tag.
pub(super) fn split(text: &str) -> Option<(&str, &str)> {
    let rest = text.trim_start().strip_prefix(OPEN)?;
    Some(rest.split_once(CLOSE).unwrap_or((rest, "")))
}

pub(super) enum Piece<'a> {
    Text(&'a Delta<'a>),
    Reasoning(&'a Delta<'a>),
    /// The tag has opened. The text so far was only white space, and is no part of the answer.
    Opened,
}

/// Where a text that streams has got to. A number counts the bytes that may be the start of the next
/// tag, which are held back until that is known.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) enum Think {
    Before(usize),
    Within(usize),
    After,
}

impl Default for Think {
    fn default() -> Self {
        Self::Before(0)
    }
}

impl Think {
    #[inline]
    pub fn read(&mut self, delta: &Delta<'_>, take: &mut impl FnMut(Piece<'_>)) {
        match *self {
            _ if delta.is_empty() => {}
            Self::After => take(Piece::Text(delta)),
            Self::Before(held) => self.read_start(held, delta, take),
            Self::Within(held) => self.read_reasoning(held, delta, take),
        }
    }

    /// Gives up what is held back, since it was no tag.
    pub fn flush(&mut self, take: &mut impl FnMut(Piece<'_>)) {
        match *self {
            Self::Before(held @ 1..) => {
                *self = Self::After;
                take(Piece::Text(&OPEN[..held].into()));
            }
            Self::Within(held @ 1..) => {
                *self = Self::Within(0);
                take(Piece::Reasoning(&CLOSE[..held].into()));
            }
            _ => {}
        }
    }

    fn read_start(&mut self, held: usize, delta: &Delta<'_>, take: &mut impl FnMut(Piece<'_>)) {
        let text = delta.text();
        let words = if held == 0 { text.trim_start() } else { text };
        let (wanted, blanks) = (&OPEN[held..], text.len() - words.len());
        if words.starts_with(wanted) {
            *self = Self::Within(0);
            take(Piece::Opened);
            self.read(&delta.split_at(blanks + wanted.len()).1, take);
        } else if wanted.starts_with(words) && !delta.ends_mid_character() {
            *self = Self::Before(held + words.len());
            if blanks > 0 {
                take(Piece::Text(&delta.split_at(blanks).0));
            }
        } else {
            self.flush(take);
            *self = Self::After;
            take(Piece::Text(delta));
        }
    }

    fn read_reasoning(&mut self, held: usize, delta: &Delta<'_>, take: &mut impl FnMut(Piece<'_>)) {
        let (text, wanted) = (delta.text(), &CLOSE[held..]);
        let may_go_on = !delta.ends_mid_character();
        let (half, delta) = &delta.split_at(0);
        if !half.is_empty() {
            take(Piece::Reasoning(half));
        }
        if text.starts_with(wanted) {
            *self = Self::After;
            return self.read(&delta.split_at(wanted.len()).1, take);
        } else if wanted.starts_with(text) && may_go_on {
            *self = Self::Within(held + text.len());
            return;
        }
        self.flush(take);
        let is_tag = |at: &usize| {
            text[*at..].starts_with(CLOSE) || (may_go_on && CLOSE.starts_with(&text[*at..]))
        };
        match memchr::memchr_iter(b'<', text.as_bytes()).find(is_tag) {
            Some(at) => {
                let (reasoning, rest) = delta.split_at(at);
                if !reasoning.is_empty() {
                    take(Piece::Reasoning(&reasoning));
                }
                self.read_reasoning(0, &rest, take);
            }
            None => take(Piece::Reasoning(delta)),
        }
    }
}
