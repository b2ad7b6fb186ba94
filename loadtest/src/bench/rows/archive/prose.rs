//! Tokens that compress no better than a model's do.
//!
//! The usual transcript has two dozen tokens, which would flatter any compression. These follow
//! Zipf's law over a large vocabulary, and each is drawn alone, so no phrase comes twice by habit.

use fastrand::Rng;

const VOCABULARY: usize = 20_000;
/// The commonest first. The rest of the vocabulary is made up from syllables.
const COMMON: [&str; 40] = [
    " the", ",", ".", " of", " to", " and", " a", " in", " is", " that", " for", " it", " you",
    " with", " as", " on", ".\n\n", " be", " this", " can", "'s", " are", " or", " not", "ing",
    " by", "ed", " from", " an", " if", " will", ":", " your", " have", " which", " \"", " at",
    " but", " when", " more",
];
const ONSETS: [&str; 24] = [
    "b", "c", "d", "f", "g", "h", "l", "m", "n", "p", "r", "s", "t", "v", "w", "st", "pr", "ch",
    "th", "tr", "sh", "pl", "gr", "",
];
const VOWELS: [&str; 8] = ["a", "e", "i", "o", "u", "ea", "ou", "io"];
const CODAS: [&str; 10] = ["", "", "", "", "n", "r", "s", "t", "l", "ng"];

pub struct Prose {
    tokens: Vec<String>,
    /// The sum of the weights up to each token.
    thresholds: Vec<f64>,
}

impl Prose {
    pub fn new() -> Self {
        let rng = &mut Rng::with_seed(0);
        let made_up = (COMMON.len()..VOCABULARY).map(|rank| {
            // Rarer words are longer.
            let syllables = rng.usize(1..=rank.ilog10().min(2) as usize);
            let parts = [&ONSETS[..], &VOWELS, &CODAS].repeat(syllables);
            let word: String = parts.iter().map(|part| part[rng.usize(..part.len())]).collect();
            format!(" {word}")
        });
        let sums = (1..=VOCABULARY).scan(0.0, |sum, rank| {
            *sum += 1.0 / rank as f64;
            Some(*sum)
        });
        let tokens = COMMON.into_iter().map(String::from).chain(made_up).collect();
        Self { tokens, thresholds: sums.collect() }
    }

    pub fn token(&self, rng: &mut Rng) -> &str {
        let draw = rng.f64() * self.thresholds[VOCABULARY - 1];
        &self.tokens[self.thresholds.partition_point(|sum| *sum < draw)]
    }

    pub fn words(&self, rng: &mut Rng, tokens: usize) -> String {
        (0..tokens).map(|_| self.token(rng)).collect()
    }
}
