//! Where a saved log's bytes come from, and how they become UTF-8.

use std::{
    fmt,
    fs::{self, File},
    io::{self, Read, Seek},
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
    time::Duration,
};

use encoding_rs_io::DecodeReaderBytesBuilder;
use indicatif::ProgressBar;

const FOLLOW_INTERVAL: Duration = Duration::from_millis(25);
/// Enough of a frame of AWS's to hold the name of one of its standard headers.
const FRAME_HEAD: u64 = 96;

/// A file, or standard input for `-`.
#[derive(Clone)]
pub struct Source {
    pub path: PathBuf,
    /// Waits for more at the end of a file.
    pub follow: bool,
}

impl Source {
    fn is_stdin(&self) -> bool {
        self.path == Path::new("-")
    }

    /// The size of a regular file. Nothing else can be read twice.
    pub fn size(&self) -> Option<u64> {
        let metadata = fs::metadata(&self.path).ok().filter(|_| !self.is_stdin())?;
        metadata.is_file().then_some(metadata.len())
    }

    pub(super) fn open(&self, progress: &ProgressBar) -> io::Result<Box<dyn Read>> {
        let bytes: Box<dyn Read> = if self.is_stdin() {
            Box::new(io::stdin())
        } else if self.follow && self.size().is_some() {
            Box::new(Growing { file: File::open(&self.path)?, path: self.path.clone() })
        } else {
            Box::new(File::open(&self.path)?)
        };
        let (mut bytes, mut magic) = (progress.wrap_read(bytes), Vec::new());
        bytes.by_ref().take(4).read_to_end(&mut magic)?;
        // No text begins with a zero, so a live log never waits for these bytes.
        if magic.starts_with(&[0]) {
            bytes.by_ref().take(FRAME_HEAD).read_to_end(&mut magic)?;
            if is_aws_frame(&magic) {
                return Err(io::Error::other(
                    "it is AWS's binary event stream, as Bedrock sends it; save the events that \
                     the SDK yields instead, as JSON Lines",
                ));
            }
        }
        // The second is a skippable frame, with which pzstd begins.
        let is_zstd =
            matches!(magic[..], [0x28, 0xB5, 0x2F, 0xFD] | [0x50..=0x5F, 0x2A, 0x4D, 0x18]);
        let bytes = io::Cursor::new(magic).chain(bytes);
        let bytes: Box<dyn Read> =
            if is_zstd { Box::new(zstd::Decoder::new(bytes)?) } else { Box::new(bytes) };
        Ok(Box::new(
            DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(bytes),
        ))
    }
}

fn is_aws_frame(head: &[u8]) -> bool {
    let headers = [":event-type", ":exception-type", ":message-type"];
    headers.iter().any(|name| memchr::memmem::find(head, name.as_bytes()).is_some())
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_stdin() { f.write_str("standard input") } else { self.path.display().fmt(f) }
    }
}

/// A file that never ends, so that what reads it waits for the rest of a torn line or frame.
struct Growing {
    file: File,
    path: PathBuf,
}

impl Read for Growing {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            let count = self.file.read(buffer)?;
            if count > 0 || buffer.is_empty() {
                return Ok(count);
            }
            std::thread::sleep(FOLLOW_INTERVAL);
            let (named, open) = (fs::metadata(&self.path), self.file.metadata()?);
            let read = self.file.stream_position()?;
            if open.len() < read || open.len() == read && named?.ino() != open.ino() {
                return Err(io::Error::other("it was cut short or replaced; run this again"));
            }
        }
    }
}
