//! The short cuts for a delta, and for the turn and step of any other event.

use super::{
    chunk::{Chunk, ChunkKind},
    wire::{Kind, Wire},
};
use crate::vocabularies::scanner::Scanner;

pub(super) fn scan<'a>(json: &'a str) -> Option<Wire<'a>> {
    let (mut kind, mut index, mut text, mut id, mut name) = (None, None, None, None, None);
    let mut in_chunk = |next: &mut Scanner<'a>| {
        next.read(r#""type""#, &mut kind, delta_kind)
            .or_else(|| next.read(r#""index""#, &mut index, Scanner::number))
            .or_else(|| next.read(r#""text""#, &mut text, Scanner::delta))
            .or_else(|| next.read(r#""argumentsDelta""#, &mut text, Scanner::delta))
            .or_else(|| next.read(r#""id""#, &mut id, Scanner::id))
            .or_else(|| next.read(r#""name""#, &mut name, Scanner::id))
    };
    let (mut turn, mut step, mut chunk) = (None, None, None);
    let mut in_data = |next: &mut Scanner<'a>| {
        next.read(r#""turn""#, &mut turn, Scanner::number)
            .or_else(|| next.read(r#""step""#, &mut step, Scanner::number))
            .or_else(|| next.read(r#""chunk""#, &mut chunk, |value| value.object(&mut in_chunk)))
    };
    let (mut seq, mut time, mut data) = (None, None, None);
    Scanner::event(json, "assistant/chunk", |next| {
        next.read(r#""seq""#, &mut seq, Scanner::number)
            .or_else(|| next.read(r#""time""#, &mut time, Scanner::time))
            .or_else(|| next.read(r#""data""#, &mut data, |value| value.object(&mut in_data)))
    })?;
    let chunk = Chunk { kind: kind?, index, text, id, name, block: None, usage: None };
    Some(Wire { seq, time, turn, step, payload: Kind::Chunk(chunk) })
}

/// Producers that give both write them first, which saves a pass over a large `data`.
pub(super) fn scan_place(data: &str) -> Option<(Option<u64>, Option<u64>)> {
    let (mut turn, mut step) = (None, None);
    // It stops at the first other member.
    Scanner::new(data).object(|next| {
        next.read(r#""turn""#, &mut turn, Scanner::number)
            .or_else(|| next.read(r#""step""#, &mut step, Scanner::number))
    });
    turn.and(step).map(|_| (turn, step))
}

fn delta_kind(scanner: &mut Scanner<'_>) -> Option<ChunkKind> {
    if scanner.literal(r#""text-delta""#) {
        Some(ChunkKind::TextDelta)
    } else if scanner.literal(r#""reasoning-delta""#) {
        Some(ChunkKind::ReasoningDelta)
    } else {
        scanner.literal(r#""tool-call-delta""#).then_some(ChunkKind::ToolCallDelta)
    }
}
