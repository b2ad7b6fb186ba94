//! Token counts and the model's name. The stream has no place for them, so backends put them in a
//! message's metadata. That is the backend's own, so whatever else it has under these names is passed over.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{event::Usage, ledger::Ledger};

/// What a turn's metadata has counted. A backend may give each step's tokens, each stream's total, or both.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Counts {
    turn: u64,
    /// A step has begun, and its tokens have not been given. Version 7 gives them before its `finish-step`,
    /// and earlier ones after it.
    awaits_step: bool,
    steps: Usage,
    /// The totals of the streams before the latest, where a response merges several.
    earlier: Usage,
    latest: Usage,
    has_finished: bool,
}

impl Counts {
    fn of_turn(&mut self, ledger: &Ledger<'_>) -> &mut Self {
        if self.turn != ledger.turn_id() {
            *self = Self { turn: ledger.turn_id(), ..Self::default() };
        }
        self
    }

    pub fn start_step(&mut self, ledger: &mut Ledger<'_>) {
        ledger.expect_usage();
        self.of_turn(ledger).awaits_step = true;
        self.leave_finished_stream();
    }

    pub fn finish(&mut self, metadata: Option<&Value>, ledger: &mut Ledger<'_>) {
        self.of_turn(ledger).awaits_step = false;
        // A `finish` that follows another ends a second stream only if it has a total of its own.
        if metadata.and_then(total).is_some_and(|total| total != self.latest) {
            self.leave_finished_stream();
        }
        metadata.into_iter().for_each(|metadata| self.read(metadata, ledger));
        self.has_finished = true;
    }

    fn leave_finished_stream(&mut self) {
        if std::mem::take(&mut self.has_finished) {
            self.earlier += std::mem::take(&mut self.latest);
        }
    }

    /// The first `usage` after the start of a step is that step's. Any other is its stream's total so far.
    pub fn read(&mut self, metadata: &Value, ledger: &mut Ledger<'_>) {
        name_model(metadata, ledger);
        let Some(total) = total(metadata) else { return };
        let is_step = std::mem::take(&mut self.of_turn(ledger).awaits_step);
        if is_step && usage(&metadata["totalUsage"]).is_none() {
            self.steps += total;
            if self.earlier == Usage::default() && self.latest == Usage::default() {
                return ledger.revise_usage(Some(ledger.position()), total);
            }
        } else {
            self.latest = total;
        }
        let mut totals = self.earlier;
        totals += self.latest;
        // Where both are given they count the same tokens, and the larger has got further.
        let size = |it: &Usage| it.input_tokens.saturating_add(it.output_tokens);
        ledger.revise_usage(None, std::cmp::max_by_key(self.steps, totals, size));
    }
}

pub(super) fn name_model(metadata: &Value, ledger: &mut Ledger<'_>) {
    let name = metadata["model"].as_str().or(metadata["modelId"].as_str());
    ledger.report_model(name.filter(|name| !name.is_empty()));
}

fn total(metadata: &Value) -> Option<Usage> {
    usage(&metadata["totalUsage"]).or_else(|| usage(&metadata["usage"]))
}

/// The SDK's `LanguageModelUsage`, as any of its versions has it. `None` if it counts nothing.
fn usage(counts: &Value) -> Option<Usage> {
    counts.as_object()?;
    let count = |pointers: &[&str]| {
        pointers.iter().find_map(|it| counts.pointer(it)?.as_u64()).unwrap_or_default()
    };
    let input = count(&["/inputTokens", "/promptTokens"]);
    let output = count(&["/outputTokens", "/completionTokens"]);
    let read = count(&["/inputTokenDetails/cacheReadTokens", "/cachedInputTokens"]);
    let written = count(&["/inputTokenDetails/cacheWriteTokens"]);
    let reasoning = count(&["/outputTokenDetails/reasoningTokens", "/reasoningTokens"]);
    // Before version 6, some providers left cached tokens out of the input, or reasoning out of the output.
    let uncached = input.checked_sub(read.saturating_add(written));
    let with_reasoning = output.saturating_add(reasoning);
    let lacks_reasoning = count(&["/totalTokens"]) == input.saturating_add(with_reasoning);
    let usage = Usage {
        input_tokens: uncached.unwrap_or(input).max(count(&["/inputTokenDetails/noCacheTokens"])),
        output_tokens: if lacks_reasoning { with_reasoning } else { output },
        cache_read_tokens: read,
        cache_write_tokens: written,
        reasoning_tokens: reasoning,
    };
    (usage != Usage::default()).then_some(usage)
}
