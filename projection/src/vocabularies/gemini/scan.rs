//! The [short cut](Scanner) for a chunk that has one piece of text, in camelCase.

use super::wire::{Candidate, Content, Counts, Line, Part};
use crate::vocabularies::scanner::Scanner;

pub(super) fn chunk<'a>(next: &mut Scanner<'a>) -> Option<Line<'a>> {
    let (mut line, mut first) = (Line::default(), None);
    next.object(|next| {
        next.read(r#""candidates""#, &mut first, |next| next.only_item(candidate))
            .or_else(|| next.read(r#""modelVersion""#, &mut line.model_version, Scanner::id))
            .or_else(|| next.read(r#""responseId""#, &mut line.response_id, Scanner::id))
            .or_else(|| next.read(r#""usageMetadata""#, &mut line.usage_metadata, Counts::scan))
            .or_else(|| next.pass(r#""createTime""#))
            .or_else(|| next.read(r#""sdkHttpResponse""#, &mut None, Scanner::raw))
    })?;
    line.candidates = Some([first?].into());
    Some(line)
}

fn candidate<'a>(next: &mut Scanner<'a>) -> Option<Candidate<'a>> {
    let (mut content, mut index) = (None, None);
    next.object(|next| {
        next.read(r#""content""#, &mut content, Content::scan)
            .or_else(|| next.read(r#""index""#, &mut index, Scanner::number))
    })?;
    Some(Candidate { content: Some(content?), index, ..Candidate::default() })
}

impl<'a> Content<'a> {
    pub fn scan(next: &mut Scanner<'a>) -> Option<Self> {
        let (mut role, mut parts) = (None, None);
        next.object(|next| {
            next.read(r#""parts""#, &mut parts, |next| Some(vec![next.only_item(part)?]))
                .or_else(|| next.read(r#""role""#, &mut role, Scanner::id))
        })?;
        Some(Self { role, parts })
    }
}

fn part<'a>(next: &mut Scanner<'a>) -> Option<Part<'a>> {
    let (mut text, mut thought) = (None, None);
    next.object(|next| {
        next.read(r#""text""#, &mut text, Scanner::delta).or_else(|| {
            next.read(r#""thought""#, &mut thought, |next| {
                Some(next.literal("true")).filter(|it| *it || next.literal("false"))
            })
        })
    })?;
    Some(Part { text, is_thought: thought == Some(true), ..Part::default() })
}

impl Counts {
    pub fn scan(next: &mut Scanner<'_>) -> Option<Self> {
        let mut counts = Self::default();
        next.object(|next| {
            let mut count = |key, field| next.read(key, field, Scanner::number);
            count(r#""candidatesTokenCount""#, &mut counts.candidates_token_count)
                .or_else(|| count(r#""promptTokenCount""#, &mut counts.prompt_token_count))
                .or_else(|| count(r#""thoughtsTokenCount""#, &mut counts.thoughts_token_count))
                .or_else(|| {
                    count(r#""cachedContentTokenCount""#, &mut counts.cached_content_token_count)
                })
                .or_else(|| next.read(r#""promptTokensDetails""#, &mut None, Scanner::raw))
                .or_else(|| next.pass(r#""totalTokenCount""#))
                .or_else(|| next.pass(r#""trafficType""#))
        })?;
        Some(counts)
    }
}
