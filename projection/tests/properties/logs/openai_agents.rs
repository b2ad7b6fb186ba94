//! Scenes in OpenAI Agents.

use super::Writer;

pub fn scene(_: &mut Writer) {}
