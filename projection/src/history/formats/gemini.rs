//! Gemini.

use crate::history::{message::Messages, output::Output};

pub(super) fn write(_: Messages<'_, '_>, _: &mut Output) {}
