//! Arguments that a server sends again: whole, or all that it has so far with each delta.
//!
//! Only the joined text is judged, since a library may have merged the deltas.

use serde::de::IgnoredAny;

/// The last value in `joined`, if all that comes before it only repeats its start.
pub(super) fn without_repeats(joined: &str) -> Option<&str> {
    let (before, last) = joined.split_at_checked(start_of_last_value(joined.as_bytes())?)?;
    let is_repeated = !before.trim_ascii().is_empty()
        && serde_json::from_str::<IgnoredAny>(last).is_ok()
        && is_made_of_starts(&unspaced(before), &unspaced(last));
    is_repeated.then_some(last)
}

/// It reads backwards, because what comes earlier may break off anywhere, even inside a string.
fn start_of_last_value(json: &[u8]) -> Option<usize> {
    let (mut depth, mut is_in_string) = (0_usize, false);
    for (at, byte) in json.iter().enumerate().rev() {
        match byte {
            b'"' => {
                let backslashes = json[..at].iter().rev().take_while(|it| **it == b'\\').count();
                is_in_string ^= backslashes % 2 == 0;
            }
            _ if is_in_string => {}
            b'}' | b']' => depth += 1,
            b'{' | b'[' if depth <= 1 => return Some(at),
            b'{' | b'[' => depth -= 1,
            _ => {}
        }
    }
    None
}

/// A repeat may be spaced in another way.
fn unspaced(json: &str) -> Vec<u8> {
    json.bytes().filter(|byte| !byte.is_ascii_whitespace()).collect()
}

/// It is so if some start of `whole` ends at every byte of `text`, which Knuth, Morris and Pratt's
/// search tells in one pass.
fn is_made_of_starts(text: &[u8], whole: &[u8]) -> bool {
    let step = |fallbacks: &[usize], mut matched: usize, byte: &u8| {
        while matched > 0 && whole.get(matched) != Some(byte) {
            matched = fallbacks[matched - 1];
        }
        matched + usize::from(whole.get(matched) == Some(byte))
    };
    let (mut fallbacks, mut matched) = (vec![0], 0);
    for byte in whole.iter().skip(1) {
        matched = step(&fallbacks, matched, byte);
        fallbacks.push(matched);
    }
    matched = 0;
    text.iter().all(|byte| {
        matched = step(&fallbacks, matched, byte);
        matched > 0
    })
}
