//! A call's arguments as they stream, from servers that may send them again: whole at the end, or
//! with each fragment holding all that came before it.
//!
//! A library may have joined neighbouring fragments, so the last word goes to their text alone.

use serde::{Deserialize, Serialize, de::IgnoredAny};
use serde_json::Value;

use crate::event::{Delta, Streamed, Write};

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Arguments {
    /// Every fragment, joined.
    sent: Streamed,
    /// Where the latest fragment that looked like a repeat begins.
    copy: usize,
    /// No further text could make `sent` JSON.
    is_broken: bool,
    /// The length of `sent` when it was last searched for repeats.
    searched: usize,
}

impl Arguments {
    /// Takes a fragment, and says what it does to the card.
    pub fn add<'d>(&mut self, delta: &'d Delta<'d>) -> Write<'d> {
        let (text, earlier) = (delta.text(), &self.sent.as_str()[self.copy..]);
        let is_copy = earlier.starts_with('{') && text.starts_with(earlier);
        self.sent.write(Write::Append(delta));
        if !is_copy {
            return Write::Append(delta);
        }
        let sent = self.sent.as_str();
        self.copy = sent.len() - text.len();
        // Reading far more than the fragment would make each one cost more than the last.
        if !self.is_broken && sent.len() / 8 <= text.len() {
            self.is_broken = parse(sent).is_err_and(|error| !error.is_eof());
        }
        if self.is_broken { Write::Replace(text) } else { Write::Append(delta) }
    }

    /// Says that no more is expected. Gives the last copy, if the fragments turn out to hold several.
    pub fn finish(&mut self) -> Option<&str> {
        let sent = self.sent.as_str().trim();
        // A server may finish again and again, and a repeat would have added more than this.
        if sent.len() <= self.searched + self.searched / 4 {
            return None;
        }
        self.searched = sent.len();
        if !sent.starts_with('{') || parse(sent).is_ok() {
            return None;
        }
        let (earlier, last) = sent.split_at(start_of_last_object(sent.as_bytes())?);
        let value: Value = serde_json::from_str(last).ok()?;
        // A server that has parsed the arguments may write them again in another order.
        let is_rewritten = || serde_json::from_str(earlier).is_ok_and(|it: Value| it == value);
        (is_made_of_starts(earlier, last) || is_rewritten()).then_some(last)
    }
}

fn parse(json: &str) -> serde_json::Result<IgnoredAny> {
    serde_json::from_str(json)
}

/// It reads backwards, since what comes before that object may break off anywhere.
fn start_of_last_object(json: &[u8]) -> Option<usize> {
    let (mut depth, mut in_string) = (0_usize, false);
    let escapes = |at: usize| json[..at].iter().rev().take_while(|byte| **byte == b'\\').count();
    for (at, byte) in json.iter().enumerate().rev() {
        match byte {
            b'"' if escapes(at) % 2 == 0 => in_string = !in_string,
            _ if in_string => {}
            b'}' => depth += 1,
            b'{' if depth == 1 => return Some(at),
            b'{' => depth = depth.checked_sub(1)?,
            _ => {}
        }
    }
    None
}

/// Whether `text` can be cut into pieces that `whole` starts with. That is so if some start of `whole`
/// ends at each character, which a Knuth-Morris-Pratt search tells in one pass.
fn is_made_of_starts(text: &str, whole: &str) -> bool {
    // A repeat may be spaced in another way, and a copy may have ended in half a character.
    let counts = |c: &char| !c.is_whitespace() && *c != char::REPLACEMENT_CHARACTER;
    let whole: Vec<char> = whole.chars().filter(counts).collect();
    let step = |shorter: &[usize], mut matched: usize, next: char| {
        while matched > 0 && whole.get(matched) != Some(&next) {
            matched = shorter[matched - 1];
        }
        matched + usize::from(whole.get(matched) == Some(&next))
    };
    let (mut shorter, mut matched) = (vec![0], 0);
    for next in whole.iter().skip(1) {
        matched = step(&shorter, matched, *next);
        shorter.push(matched);
    }
    matched = 0;
    text.chars().filter(counts).all(|next| {
        matched = step(&shorter, matched, next);
        matched > 0
    })
}
