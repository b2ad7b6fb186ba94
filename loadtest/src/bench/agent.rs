//! Writes a script's events on schedule, one by one or merged.

use std::{sync::Arc, time::Duration};

use anyhow::Result;
use tokio::time::{Instant, sleep_until};

use super::{
    audience::Script,
    merging::{self, Step},
    publisher::Publisher,
    service::Service,
};

pub struct Agent {
    script: Arc<Script>,
    publisher: Publisher,
    /// How long after the start its first token is due.
    phase: Duration,
    /// `None` if each token is an event.
    merged: Option<Vec<(Duration, Step)>>,
}

impl Agent {
    /// Connects, and writes the events that come before the first token.
    pub async fn begin(
        service: &Service,
        script: Arc<Script>,
        phase: Duration,
        merges: bool,
    ) -> Result<Self> {
        let mut publisher = service.publisher(&script.session).await?;
        let (mut opening, mut merged) = (script.opening().to_vec(), None);
        if merges {
            publisher.name_writer();
            for event in &mut opening {
                *event = merging::without_seq(event)?.to_string();
            }
            let tokens = script.tokens().iter().enumerate();
            let deltas = tokens.map(|(nth, event)| (phase + script.pace.time_of(nth), &**event));
            merged = Some(merging::steps(deltas)?);
        }
        publisher.begin(&opening).await?;
        Ok(Self { script, publisher, phase, merged })
    }

    /// Open loop: a late write does not move the ones after it, and its lateness counts as latency.
    pub fn perform(self, start: Instant) -> impl Future<Output = Result<Publisher>> {
        let Self { script, mut publisher, phase, merged } = self;
        script.start.get_or_init(|| start + phase);
        async move {
            let Some(steps) = merged else {
                for (index, burst) in script.tokens().chunks(script.pace.burst).enumerate() {
                    sleep_until(script.due(index * script.pace.burst)).await;
                    publisher.send(burst).await?;
                }
                return Ok(publisher);
            };
            for (time, step) in steps {
                sleep_until(start + time).await;
                match step {
                    Step::Write(event) => publisher.send(&[event]).await?,
                    Step::Check => publisher.check().await?,
                }
            }
            Ok(publisher)
        }
    }
}
