//! Finds where a JSON value ends without parsing it, so that a bad one spoils only itself.

#[derive(Default)]
pub struct Nesting {
    depth: usize,
    in_string: bool,
    escaped: bool,
}

impl Nesting {
    pub fn after(bytes: &[u8]) -> Self {
        let mut nesting = Self::default();
        bytes.iter().for_each(|byte| nesting.push(*byte));
        nesting
    }

    pub fn push(&mut self, byte: u8) {
        match byte {
            _ if self.escaped => self.escaped = false,
            b'"' => self.in_string = !self.in_string,
            _ if self.in_string => self.escaped = byte == b'\\',
            b'{' | b'[' => self.depth += 1,
            b'}' | b']' => self.depth = self.depth.saturating_sub(1),
            _ => {}
        }
    }

    pub fn is_open(&self) -> bool {
        self.depth > 0 || self.in_string
    }

    /// JSON may break its line anywhere but in a string.
    pub fn may_span_lines(&self) -> bool {
        self.depth > 0 && !self.in_string
    }
}
