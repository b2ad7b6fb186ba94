//! A log's text, by the byte or by the line, with a count of the lines.

use std::io::{self, BufRead, BufReader, ErrorKind, Read};

/// Never reads further ahead than it is asked to, since the next byte of a live log may be long in
/// coming. A line ends with LF, CRLF or CR.
pub struct Text {
    reader: BufReader<Box<dyn Read>>,
    /// The line of the next byte, counting from 1.
    pub line: u64,
    /// The blanks that began this line.
    pub indent: usize,
    /// Whether this line has had more than blanks.
    pub is_mid_line: bool,
    /// Whether the text stopped inside a zstd frame.
    pub is_cut: bool,
    after_cr: bool,
}

impl Text {
    pub fn new(text: Box<dyn Read>) -> Self {
        let reader = BufReader::with_capacity(64 << 10, text);
        Self { reader, line: 1, indent: 0, is_mid_line: false, is_cut: false, after_cr: false }
    }

    /// The next byte, with any line end as LF.
    pub fn peek(&mut self) -> io::Result<Option<u8>> {
        while !self.is_cut {
            match self.reader.fill_buf() {
                Ok([b'\n', ..]) if self.after_cr => {
                    self.after_cr = false;
                    self.reader.consume(1);
                }
                Ok([b'\r', ..]) => return Ok(Some(b'\n')),
                Ok(bytes) => return Ok(bytes.first().copied()),
                Err(error) if error.kind() == ErrorKind::UnexpectedEof => self.is_cut = true,
                Err(error) => return Err(error),
            }
        }
        Ok(None)
    }

    /// Passes the byte that [`peek`](Self::peek) gave.
    pub fn advance(&mut self) {
        let byte = self.reader.buffer().first().copied();
        self.reader.consume(1);
        self.after_cr = byte == Some(b'\r');
        match byte {
            Some(b'\r' | b'\n') => {
                (self.line, self.indent, self.is_mid_line) = (self.line + 1, 0, false);
            }
            Some(b' ' | b'\t') => self.indent += usize::from(!self.is_mid_line),
            _ => self.is_mid_line = true,
        }
    }

    /// Passes the bytes in `set`, and gives the one after them.
    pub fn skip(&mut self, set: &[u8]) -> io::Result<Option<u8>> {
        loop {
            match self.peek()? {
                Some(byte) if set.contains(&byte) => self.advance(),
                next => return Ok(next),
            }
        }
    }

    /// Adds to `bytes` up to the line's end, which it leaves, or until they are over `limit`.
    pub fn read_line(&mut self, bytes: &mut Vec<u8>, limit: usize) -> io::Result<()> {
        while bytes.len() <= limit && self.peek()?.is_some_and(|byte| byte != b'\n') {
            let buffer = self.reader.buffer();
            let end = memchr::memchr2(b'\n', b'\r', buffer).unwrap_or(buffer.len());
            let end = end.min((limit - bytes.len()).saturating_add(1));
            bytes.extend_from_slice(&buffer[..end]);
            self.reader.consume(end);
            (self.after_cr, self.is_mid_line) = (false, true);
        }
        Ok(())
    }

    /// Passes all up to the line's end, which it leaves.
    pub fn skip_line(&mut self) -> io::Result<()> {
        while self.peek()?.is_some_and(|byte| byte != b'\n') {
            self.read_line(&mut Vec::new(), self.reader.capacity())?;
        }
        Ok(())
    }
}
