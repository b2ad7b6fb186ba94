//! Scenes in ADK.

use super::Writer;

pub fn scene(_: &mut Writer) {}
