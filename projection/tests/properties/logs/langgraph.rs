//! Scenes in LangGraph.

use super::Writer;

pub fn scene(_: &mut Writer) {}
