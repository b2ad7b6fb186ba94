//! gzip for streams whose frames are shared, with no compressor for each connection.
//!
//! A gzip stream is a header, any number of deflate blocks, and a checksum. A block may point back at
//! text that came before it, and it does not matter who made the blocks of that text. So each event
//! is compressed by itself, into blocks that end on a byte and can be decoded at once:
//!
//! ```text
//! header | snapshot | ping | patch 1 | patch 2 | patch 3 | … | checksum
//!                             ▲          │ ▲       │
//!                             └──────────┘ └───────┘   a short event points only at the one before it
//! ```
//!
//! Two patches of tokens differ in a few bytes, so the one before is nearly as good as the whole past.
//! Viewers who have had the same one get the same blocks, and a connection need remember nothing else.

use std::cell::RefCell;

use flate2::{Compress, Compression, Crc, FlushCompress};
use xxhash_rust::xxh3::xxh3_64;

/// It says deflate, and gives no name, time or system.
const HEADER: [u8; 10] = [0x1f, 0x8b, 8, 0, 0, 0, 0, 0, 0, 0xff];
/// An empty block that is marked as the last.
const LAST_BLOCK: [u8; 2] = [3, 0];
/// Text up to this size is mostly a repeat of the event before it, which the quickest level finds.
const SHORT: usize = 1 << 10;
/// For longer text. Level 1 leaves half as much again, and higher ones than this save 1 or 2 %.
const LEVEL: u32 = 4;
/// The viewers of one frame may have it under different tags.
const REMEMBERED: usize = 16;

thread_local! {
    static QUICK: RefCell<Compress> = RefCell::new(Compress::new(Compression::fast(), false));
    static RECENT: RefCell<[Recent; REMEMBERED]> = RefCell::default();
}

/// An event that this thread has compressed, which the next viewer is likely to need too.
#[derive(Default)]
struct Recent {
    before: Vec<u8>,
    text: Vec<u8>,
    blocks: Vec<u8>,
}

/// All that one connection keeps.
#[derive(Default)]
pub(super) struct GzipStream {
    has_header: bool,
    crc: Crc,
    /// The last event if it was short, and its watch.
    last: (Box<[u8]>, usize),
}

impl GzipStream {
    /// Gives `frame` the parts of what stands for a small event.
    pub fn small<T>(&mut self, watch: usize, text: &[u8], frame: impl FnOnce(&[&[u8]]) -> T) -> T {
        self.crc.update(text);
        let kept = if text.len() <= SHORT { text } else { &[] };
        let (before, its_watch) = std::mem::replace(&mut self.last, (kept.into(), watch));
        // Or whoever writes one session could tell from a frame's length what another holds.
        let before = if its_watch == watch { &before[..] } else { &[] };
        RECENT.with_borrow_mut(|recent| {
            let recent = &mut recent[xxh3_64(text) as usize % REMEMBERED];
            if recent.text != text || recent.before != before {
                before.clone_into(&mut recent.before);
                text.clone_into(&mut recent.text);
                recent.blocks.clear();
                deflate(before, text, &mut recent.blocks);
            }
            frame(&[self.header(), &recent.blocks])
        })
    }

    /// Notes that blocks which were made elsewhere come next. They cannot be the first.
    pub fn pass(&mut self, crc: &Crc) {
        self.crc.combine(crc);
        self.last.0 = Box::default();
    }

    pub fn finish<T>(mut self, frame: impl FnOnce(&[&[u8]]) -> T) -> T {
        frame(&[self.header(), &trailer(&self.crc)])
    }

    fn header(&mut self) -> &'static [u8] {
        if std::mem::replace(&mut self.has_header, true) { &[] } else { &HEADER }
    }
}

/// A whole body in one step.
pub fn gzip(text: &[u8]) -> Vec<u8> {
    let (mut blocks, mut crc) = (Vec::new(), Crc::new());
    deflate(&[], text, &mut blocks);
    crc.update(text);
    whole(&blocks, &crc)
}

/// The body that has just these blocks.
pub(super) fn whole(blocks: &[u8], crc: &Crc) -> Vec<u8> {
    [&HEADER[..], blocks, &trailer(crc)].concat()
}

/// Adds blocks for `text`, which are good wherever the text that was decoded last is `before`.
pub(super) fn deflate(before: &[u8], text: &[u8], blocks: &mut Vec<u8>) {
    // Text that does not compress grows by an eighth at the quickest level.
    blocks.reserve(text.len() + text.len() / 4 + 64);
    let mut run = |compress: &mut Compress| {
        compress.set_dictionary(before).expect("raw deflate takes a dictionary at its start");
        let flushed = compress.compress_vec(text, blocks, FlushCompress::Sync);
        assert!(flushed.is_ok() && blocks.len() < blocks.capacity(), "there was room for all");
    };
    if text.len() > SHORT {
        return run(&mut Compress::new(Compression::new(LEVEL), false));
    }
    QUICK.with_borrow_mut(|compress| {
        compress.reset();
        run(compress);
    });
}

fn trailer(crc: &Crc) -> Vec<u8> {
    [&LAST_BLOCK[..], &crc.sum().to_le_bytes(), &crc.amount().to_le_bytes()].concat()
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use flate2::write::GzDecoder;

    use super::*;

    fn patch(position: u64, text: &str) -> Vec<u8> {
        let hash = xxh3_64(&position.to_le_bytes());
        let ops = format!(r#"[{{"op":"append","key":"a:1","path":"/data/text","text":"{text}"}}]"#);
        format!("event: patch\nid: 1.{position}.{hash:x}\ndata: {{\"ops\":{ops}}}\n\n").into()
    }

    fn join(parts: &[&[u8]]) -> Vec<u8> {
        parts.concat()
    }

    #[test]
    fn viewers_with_different_pasts_each_decode_every_event_as_it_comes() {
        let rng = &mut fastrand::Rng::with_seed(1);
        let mut viewers =
            [(); 3].map(|()| (GzipStream::default(), GzDecoder::new(Vec::new()), Vec::<u8>::new()));
        for position in 0..600 {
            let length = [0, 5, SHORT - 100, SHORT, 4 * SHORT][rng.usize(..5)];
            let text = match rng.u8(..3) {
                0 => patch(position, &"word ".repeat(length / 5)),
                1 => patch(0, "again"),
                _ => Vec::from_iter((0..=length).map(|_| rng.u8(..))),
            };
            for (stream, decoder, sent) in &mut viewers {
                let bytes = match rng.u8(..8) {
                    0 => continue,
                    1 if !sent.is_empty() => {
                        let (mut blocks, mut crc) = (Vec::new(), Crc::new());
                        deflate(&[], &text, &mut blocks);
                        crc.update(&text);
                        stream.pass(&crc);
                        blocks
                    }
                    _ => stream.small(rng.usize(..5) / 4, &text, join),
                };
                decoder.write_all(&bytes).and_then(|()| decoder.flush()).unwrap();
                sent.extend(&text);
                assert!(decoder.get_ref() == sent, "at {position}");
            }
        }
        for (stream, mut decoder, sent) in viewers {
            decoder.write_all(&stream.finish(join)).unwrap();
            assert!(decoder.finish().unwrap() == sent);
        }
    }

    #[test]
    fn a_patch_points_at_the_one_before_only_within_its_watch() {
        let second_on = |watch| {
            let mut stream = GzipStream::default();
            stream.small(0, &patch(1, "the secret is 4711"), join);
            stream.small(watch, &patch(2, "the secret is 4711"), join)
        };
        let mut alone = Vec::new();
        deflate(&[], &patch(2, "the secret is 4711"), &mut alone);
        assert_eq!(second_on(1), alone);
        assert!(second_on(0).len() < alone.len() / 3);
    }
}
