//! What a token says, and the grant that follows from it.

use foldgate_projection::{Part, Parts, Target, Targets};
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Map, Value};

use super::Denial;
use crate::{
    clock::unix_millis,
    scope::Scope,
    settings::{Place, Settings},
    user::User,
};

/// `model` and `state` are left out: they hold what an agent does not show to its user.
const DEFAULT_TARGETS: [Target; 4] =
    [Target::Chat, Target::Status, Target::Tools, Target::Analytics];

/// The claims in which providers say which service or app a token is for.
const AUDIENCE_CLAIMS: [&str; 3] = ["aud", "azp", "client_id"];

#[derive(Deserialize)]
pub struct Claims(Map<String, Value>);

/// Some providers can put only a string in a claim.
#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a string or a list of strings")]
enum Names {
    One(String),
    Many(Vec<String>),
}

impl Names {
    fn into_vec(self) -> Vec<String> {
        match self {
            Self::One(name) => vec![name],
            Self::Many(names) => names,
        }
    }
}

impl Claims {
    pub(super) fn grant(&self, settings: &Settings) -> Result<Grant, Denial> {
        let seconds: f64 = self.get("exp")?.ok_or(Denial::MissingClaim("exp".into()))?;
        let expires = (seconds * 1000.0) as u64;
        // No leeway: a stream opened within it would end at once, and its client would loop.
        if expires <= unix_millis() {
            return Err(Denial::Expired);
        }
        if settings.has_audience_rule() {
            self.check_audience(settings)?;
        }
        let own = |name| settings.own_claim(name);
        let targets: Option<Vec<Target>> = self.get(&own("targets"))?;
        let sessions = Scope::of(match self.get::<Names>(&own("sessions"))? {
            Some(named) => named.into_vec(),
            None => self.implied_sessions(settings)?,
        });
        let subject = self.0.get("sub").filter(|sub| !sub.is_null() && *sub != "");
        Ok(Grant {
            user: subject.map_or_else(|| User::named(&sessions), User::named),
            targets: Targets::from_iter(targets.unwrap_or(DEFAULT_TARGETS.into())),
            hide: self.get::<Vec<Part>>(&own("hide"))?.into_iter().flatten().collect(),
            publish: self.get(&own("publish"))?.unwrap_or(false),
            inspect: self.get(&own("inspect"))?.unwrap_or(false),
            erase: self.get(&own("erase"))?.unwrap_or(false),
            sessions,
            expires: Some(expires),
        })
    }

    fn check_audience(&self, settings: &Settings) -> Result<(), Denial> {
        let check = |named: Names| {
            let is_ours = |named: &String| settings.auth_audience.0.contains(named);
            named.into_vec().iter().any(is_ours).then_some(()).ok_or(Denial::Audience)
        };
        match self.get(&settings.auth_audience_claim)? {
            Some(named) => check(named),
            // The provider's tokens for other services may lack this claim too, and say so in another.
            None if settings.auth_audience_optional => {
                AUDIENCE_CLAIMS.iter().try_for_each(|name| self.get(name)?.map_or(Ok(()), check))
            }
            None => Err(Denial::MissingClaim(settings.auth_audience_claim.clone())),
        }
    }

    /// A pattern whose claim is absent gives nothing, since not every user has an organization.
    fn implied_sessions(&self, settings: &Settings) -> Result<Vec<String>, Denial> {
        let (mut patterns, mut lack) = (Vec::new(), None);
        for template in settings.auth_sessions.iter() {
            match template.fill(|place| self.part_of_id(place)) {
                Ok(pattern) => patterns.push(pattern),
                Err(denial @ Denial::NoOwner(_)) => lack = Some(denial),
                Err(denial) => return Err(denial),
            }
        }
        lack.filter(|_| patterns.is_empty()).map_or(Ok(patterns), Err)
    }

    fn part_of_id(&self, place: Place<'_>) -> Result<String, Denial> {
        let value = find(&self.0, place.claim).filter(|value| !value.is_null());
        let text = value.ok_or_else(|| Denial::NoOwner(place.claim.into()))?.as_str();
        text.and_then(|text| place.write(text)).ok_or_else(|| Denial::BadOwner(place.claim.into()))
    }

    fn get<T: DeserializeOwned>(&self, name: &str) -> Result<Option<T>, Denial> {
        Deserialize::deserialize(find(&self.0, name).unwrap_or(&Value::Null))
            .map_err(|error| Denial::BadClaim(name.into(), error.to_string()))
    }
}

/// The claim of this name or else, for a name such as `o.id`, the member `id` of the claim `o`.
/// Names that are URLs have dots of their own, so each dot is tried.
fn find<'c>(claims: &'c Map<String, Value>, name: &str) -> Option<&'c Value> {
    let nested = |(dot, _)| find(claims.get(&name[..dot])?.as_object()?, &name[dot + 1..]);
    claims.get(name).or_else(|| name.match_indices('.').find_map(nested))
}

/// What one request is allowed.
#[derive(Clone, Debug)]
pub struct Grant {
    /// Whose share of the limits the request takes.
    pub user: User,
    pub sessions: Scope,
    pub targets: Targets,
    pub hide: Parts,
    pub publish: bool,
    pub inspect: bool,
    pub erase: bool,
    /// In Unix milliseconds.
    pub expires: Option<u64>,
}

impl Grant {
    /// For a gateway with no auth.
    pub fn everything(user: User) -> Self {
        Self {
            user,
            sessions: Scope::everything(),
            targets: Targets::ALL,
            hide: Parts::NONE,
            publish: true,
            inspect: true,
            erase: true,
            expires: None,
        }
    }
}
