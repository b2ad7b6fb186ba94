//! A search of titles that minds neither case nor accents.

use std::str::FromStr;

use icu_normalizer::{ComposingNormalizerBorrowed, DecomposingNormalizerBorrowed};
use icu_properties::props::{
    BinaryProperty, CanonicalCombiningClass, DefaultIgnorableCodePoint, EnumeratedProperty,
    QuotationMark, Script,
};

/// No title is longer.
const MOST_CHARS: usize = 200;

/// What a title must have, anywhere and in any order.
#[derive(Clone, Default)]
pub struct Words(Vec<String>);

impl FromStr for Words {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        if text.chars().count() > MOST_CHARS {
            return Err(format!("a search has {MOST_CHARS} characters at most"));
        }
        let mut words = Vec::from_iter(plain(text).split_whitespace().map(String::from));
        words.sort();
        words.dedup();
        Ok(Self(words))
    }
}

impl Words {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn are_in(&self, title: &str) -> bool {
        self.is_empty() || {
            let title = plain(title);
            self.0.iter().all(|word| title.contains(word))
        }
    }

    pub fn heap_bytes(&self) -> usize {
        self.0.iter().map(|word| size_of::<String>() + word.len()).sum()
    }
}

/// The one spelling of all the texts that a search takes for the same.
fn plain(text: &str) -> String {
    if text.is_ascii() {
        return text.to_ascii_uppercase();
    }
    let mut bare = String::with_capacity(text.len());
    for char in DecomposingNormalizerBorrowed::new_nfkd().normalize_iter(text.chars()) {
        // Unicode does not take `ø` or `ł` apart, and phones type `’` for `'`.
        let is_latin = Script::for_char(char) == Script::Latin || QuotationMark::for_char(char);
        match deunicode::deunicode_char(char) {
            Some(ascii) if is_latin => bare.push_str(ascii),
            _ if is_accent(char) || DefaultIgnorableCodePoint::for_char(char) => {}
            _ => bare.push(char),
        }
    }
    // Capitals have only one sigma. Composing keeps か from being a part of が, and 하 of 한.
    ComposingNormalizerBorrowed::new_nfc().normalize(&bare.to_uppercase()).into_owned()
}

/// Unicode's classes 10 to 36 are the vowel points of Hebrew, Arabic and Syriac, and those from 200 on
/// are accents. The rest tell words apart, as Thai tones, Indic vowels and the voicing of kana do.
fn is_accent(char: char) -> bool {
    matches!(CanonicalCombiningClass::for_char(char).0, 10..=36 | 200..)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn finds(search: &str, title: &str) -> bool {
        search.parse::<Words>().unwrap().are_in(title)
    }

    #[test]
    fn spellings_of_one_word_find_each_other() {
        let spellings: [&[&str]; 16] = [
            &["Zürich", "ZURICH", "Zu\u{308}rich", "Ｚｕｒｉｃｈ", "Zü\u{ad}rich"],
            &["Straße", "STRASSE", "STRAẞE"],
            &["İzmir", "izmir", "IZMIR", "ızmır"],
            &["οδός", "ΟΔΟΣ", "οδοσ"],
            &["Łódź", "lodz"],
            &["Ærø", "aero"],
            &["Đà Nẵng", "da nang"],
            &["Ёлка", "елка"],
            &["ﬁle", "FILE"],
            &["it’s", "it's"],
            &["ガイド", "ｶﾞｲﾄﾞ", "カ\u{3099}イト\u{3099}"],
            &["한", "\u{1112}\u{1161}\u{11ab}"],
            &["שָׁלוֹם", "שלום"],
            &["كِتَاب", "كتاب"],
            &["\u{95b}रा", "ज\u{93c}रा"],
            &["❤\u{fe0f}", "❤"],
        ];
        for same in spellings {
            for (search, title) in same.iter().flat_map(|a| same.iter().map(move |b| (a, b))) {
                assert!(finds(search, &format!("On {title}!")), "{search} in {title}");
            }
        }
    }

    #[test]
    fn marks_that_tell_words_apart_are_kept() {
        for (one, other) in [
            ("かき", "かぎ"),
            ("バス", "パス"),
            ("ไม้", "ไม่"),
            ("ดุ", "ดู"),
            ("कल", "कुल"),
            ("कम", "काम"),
            ("हस", "हंस"),
            ("하", "한"),
            ("妈", "马"),
            ("=", "≠"),
        ] {
            assert!(!finds(one, other) && !finds(other, one), "{one} and {other}");
        }
    }

    #[test]
    fn every_word_must_be_a_part_of_the_title() {
        assert!(finds(" plan\ttrip ", "Trips and planning"));
        assert!(finds("会議\u{3000}東京", "来週の東京の会議"));
        assert!(finds("ประชุม", "นัดประชุมพรุ่งนี้"));
        assert!(finds("ΟΔΟΣ", "οδόστρωμα"));
        assert!(!finds("plan trip", "Planning"));
        assert!(!finds("p*n", "plan") && !finds("p.an", "plan"));
    }
}
