//! Turns a token into a grant, or says why not.

use std::borrow::Cow;

use anyhow::Context;
use jsonwebtoken::{Validation, errors::ErrorKind};

use super::{Grant, claims::Claims, jwks::Jwks, key::Key};
use crate::settings::Settings;

/// What RFC 7518 asks of an HS256 secret.
const SOUND_SECRET_BYTES: usize = 32;

/// Why a token gives no grant. No message quotes the token.
#[derive(Debug, thiserror::Error)]
pub enum Denial {
    #[error("the token is not a signed JWT")]
    Malformed,
    #[error("the token's algorithm is not the one that its key is pinned to")]
    Algorithm,
    #[error("the token's signature is wrong")]
    Signature,
    #[error("the token's key is not in the JWKS")]
    UnknownKey,
    #[error("the token has expired")]
    Expired,
    #[error("the token is not valid yet")]
    Early,
    #[error("the token's issuer is not the `auth-issuer`")]
    Issuer,
    #[error("the token's audience is not the `auth-audience`")]
    Audience,
    #[error("the token lacks a valid `{0}` claim")]
    MissingClaim(String),
    #[error("the token's `{0}` claim is not valid: {1}")]
    BadClaim(String, String),
    /// The only one that is no fault of the token.
    #[error("the JWKS cannot be fetched just now, so the token cannot be checked")]
    KeysUnavailable,
}

pub struct Verifier {
    keys: Keys,
    rules: Validation,
}

enum Keys {
    Fixed(Vec<Key>),
    Published(Jwks),
}

impl Verifier {
    /// `None` if no auth is configured.
    pub fn new(settings: &Settings) -> anyhow::Result<Option<Self>> {
        let pinned = settings.auth_algorithm;
        let keys = if let Some(secret) = &settings.auth_secret {
            if secret.expose().len() < SOUND_SECRET_BYTES {
                tracing::warn!(
                    "`auth-secret` is under {SOUND_SECRET_BYTES} bytes, and may be guessed"
                );
            }
            Keys::Fixed(vec![Key::from_secret(secret.expose()).context("setting `auth-secret`")?])
        } else if let Some(path) = &settings.auth_public_key {
            let read = || Key::all_from_pem(&std::fs::read_to_string(path)?, pinned);
            // The path is left out, in case it is a key that was pasted in its place.
            Keys::Fixed(read().context("cannot use the file that `auth-public-key` names")?)
        } else if let Some(url) = &settings.auth_jwks_url {
            let jwks = Jwks::start(url.expose(), pinned, settings.auth_jwks_refresh);
            Keys::Published(jwks.context("setting `auth-jwks-url`")?)
        } else {
            return Ok(None);
        };

        let mut rules = Validation::default();
        // The library's leeway suits `nbf`. `exp` gets none, and is checked with the grant.
        (rules.validate_nbf, rules.validate_exp) = (true, false);
        if let Some(issuer) = &settings.auth_issuer {
            rules.set_issuer(&[issuer]);
            rules.required_spec_claims.insert("iss".into());
        }
        if let Some(audience) = &settings.auth_audience {
            rules.set_audience(&[audience]);
            rules.required_spec_claims.insert("aud".into());
        }
        Ok(Some(Self { keys, rules }))
    }

    pub async fn verify(&self, token: &str) -> Result<Grant, Denial> {
        let header = jsonwebtoken::decode_header(token).map_err(|_| Denial::Malformed)?;
        let keys = match &self.keys {
            Keys::Fixed(keys) => Cow::from(keys),
            Keys::Published(jwks) => jwks.find(header.kid.as_deref()).await?.into(),
        };
        let mut denial = Denial::Algorithm;
        for key in keys.iter().filter(|key| key.algorithm == header.alg) {
            let rules = Validation { algorithms: vec![key.algorithm], ..self.rules.clone() };
            match jsonwebtoken::decode::<Claims>(token, &key.material, &rules).map_err(Denial::from)
            {
                Err(Denial::Signature) => denial = Denial::Signature,
                decoded => return decoded?.claims.grant(),
            }
        }
        Err(denial)
    }
}

impl From<jsonwebtoken::errors::Error> for Denial {
    fn from(error: jsonwebtoken::errors::Error) -> Self {
        match error.into_kind() {
            ErrorKind::InvalidToken | ErrorKind::Base64(_) | ErrorKind::Json(_) => Self::Malformed,
            ErrorKind::ImmatureSignature => Self::Early,
            ErrorKind::InvalidIssuer => Self::Issuer,
            ErrorKind::InvalidAudience => Self::Audience,
            ErrorKind::MissingRequiredClaim(name) => Self::MissingClaim(name),
            ErrorKind::InvalidClaimFormat(name) => Self::BadClaim(name, "wrong type".into()),
            _ => Self::Signature,
        }
    }
}
