//! Scenes in Gemini.

use super::Writer;

pub fn scene(_: &mut Writer) {}
