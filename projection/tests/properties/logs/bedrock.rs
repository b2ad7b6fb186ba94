//! Scenes in Bedrock.

use super::Writer;

pub fn scene(_: &mut Writer) {}
