//! What a token says, and the grant that follows from it.

use foldgate_projection::{Part, Target, Targets};
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use super::{Denial, Grant};
use crate::clock::unix_millis;

/// `model` and `state` are left out: they hold what an agent does not show to its user.
const DEFAULT_TARGETS: [Target; 4] =
    [Target::Chat, Target::Status, Target::Tools, Target::Analytics];

#[derive(serde::Deserialize)]
pub struct Claims(Map<String, Value>);

impl Claims {
    pub(super) fn grant(&self) -> Result<Grant, Denial> {
        let seconds: f64 = self.get("exp")?.ok_or(Denial::MissingClaim("exp".into()))?;
        let expires = (seconds * 1000.0) as u64;
        // No leeway: a stream opened within it would end at once, and its client would loop.
        if expires <= unix_millis() {
            return Err(Denial::Expired);
        }
        let targets: Option<Vec<Target>> = self.get("targets")?;
        Ok(Grant {
            sessions: self.get("sessions")?.unwrap_or_default(),
            targets: Targets::from_iter(targets.unwrap_or(DEFAULT_TARGETS.into())),
            hide: self.get::<Vec<Part>>("hide")?.into_iter().flatten().collect(),
            publish: self.get("publish")?.unwrap_or(false),
            expires: Some(expires),
        })
    }

    fn get<T: DeserializeOwned>(&self, name: &'static str) -> Result<Option<T>, Denial> {
        serde::Deserialize::deserialize(self.0.get(name).unwrap_or(&Value::Null))
            .map_err(|error| Denial::BadClaim(name.into(), error.to_string()))
    }
}
