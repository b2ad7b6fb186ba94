//! Redis's replies to `XRANGE`, read with no copy of any entry.

use std::{io::Read, net::TcpStream, ops::Range};

use anyhow::{Result, ensure};
use foldgate_projection::{Entry, Origin};

/// Also the largest entry that can be read.
const BUFFER_BYTES: usize = 1 << 20;

pub struct Replies<R = TcpStream> {
    source: R,
    buffer: Vec<u8>,
    unread: Range<usize>,
}

impl<R: Read> Replies<R> {
    pub fn new(source: R) -> Self {
        Self { source, buffer: vec![0; BUFFER_BYTES], unread: 0..0 }
    }

    /// Gives each entry of the next reply to `visit`.
    pub fn read_range(&mut self, mut visit: impl FnMut(Entry<'_>)) -> Result<()> {
        for _ in 0..self.take(length)? {
            self.take(|bytes| entry(bytes).map(&mut visit))?;
        }
        Ok(())
    }

    /// Reads more until `parse` has enough.
    fn take<T>(&mut self, mut parse: impl FnMut(&mut &[u8]) -> Option<T>) -> Result<T> {
        loop {
            let mut rest = &self.buffer[self.unread.clone()];
            ensure!(!rest.starts_with(b"-"), "Redis refused: {}", rest.escape_ascii());
            if let Some(value) = parse(&mut rest) {
                self.unread.start = self.unread.end - rest.len();
                return Ok(value);
            }
            self.buffer.copy_within(self.unread.clone(), 0);
            let kept = self.unread.len();
            let read = self.source.read(&mut self.buffer[kept..])?;
            ensure!(read > 0, "Redis closed the connection, or sent too large an entry");
            self.unread = 0..kept + read;
        }
    }
}

fn entry<'a>(bytes: &mut &'a [u8]) -> Option<Entry<'a>> {
    length(bytes)?;
    let mut id = string(bytes)?.split(|byte| *byte == b'-').map(number);
    let mut entry = Entry::new(Origin::Stream(id.next()?, id.next()?), None);
    for _ in 0..length(bytes)? / 2 {
        match (string(bytes)?, Some(string(bytes)?)) {
            (b"event", value) => entry.event = value,
            (b"writer", value) => entry.writer = value,
            (b"index", value) => entry.index = value,
            _ => {}
        }
    }
    Some(entry)
}

/// The line that begins an array or a string.
fn length(bytes: &mut &[u8]) -> Option<usize> {
    let end = bytes.iter().position(|byte| *byte == b'\n')?;
    let line = bytes.split_off(..=end)?;
    Some(number(line.get(1..end - 1)?) as usize)
}

fn string<'a>(bytes: &mut &'a [u8]) -> Option<&'a [u8]> {
    let length = length(bytes)?;
    Some(&bytes.split_off(..length + 2)?[..length])
}

fn number(digits: &[u8]) -> u64 {
    digits.iter().fold(0, |number, digit| number * 10 + u64::from(digit - b'0'))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reply_that_is_cut_at_any_byte_gives_each_entry_once() {
        let reply = b"*1\r\n*2\r\n$4\r\n17-2\r\n*2\r\n$5\r\nevent\r\n$4\r\n{\r\n}\r\n*0\r\n";
        for cut in 1..reply.len() {
            let (mut replies, mut seen) = (Replies::new(reply[..cut].chain(&reply[cut..])), vec![]);
            for _ in 0..2 {
                replies.read_range(|it| seen.push((it.origin, it.event.map(Vec::from)))).unwrap();
            }
            assert_eq!(seen, [(Origin::Stream(17, 2), Some(b"{\r\n}".to_vec()))]);
        }
    }
}
