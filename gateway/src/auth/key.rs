//! A key that checks signatures. Each is pinned to one algorithm, so a token cannot choose its own.

use anyhow::{Context, bail, ensure};
use jsonwebtoken::{
    Algorithm, AlgorithmFamily, DecodingKey,
    jwk::{Jwk, PublicKeyUse},
};

#[derive(Clone)]
pub struct Key {
    pub id: Option<String>,
    pub algorithm: Algorithm,
    pub material: DecodingKey,
}

impl Key {
    pub fn from_secret(secret: &str) -> anyhow::Result<Self> {
        let material = DecodingKey::from_secret(secret.as_bytes()).ok().context("it is empty")?;
        Ok(Self { id: None, algorithm: Algorithm::HS256, material })
    }

    /// Every key in a PEM file. A file holds two while they are rotated.
    pub fn all_from_pem(text: &str, pinned: Option<Algorithm>) -> anyhow::Result<Vec<Self>> {
        const BEGIN: &str = "-----BEGIN ";
        ensure!(text.contains(BEGIN), "it is not a PEM file");
        ensure!(!text.contains("PRIVATE KEY"), "it holds a private key; give the public one");
        let key = |block| {
            let block = format!("{BEGIN}{block}").into_bytes();
            let material = DecodingKey::from_rsa_pem(&block)
                .or_else(|_| DecodingKey::from_ec_pem(&block))
                .or_else(|_| DecodingKey::from_ed_pem(&block));
            let material = material.ok().context("it is not an RSA, EC or Ed25519 public key")?;
            Self::public(None, material, pinned)
        };
        text.split(BEGIN).skip(1).map(key).collect()
    }

    pub fn from_jwk(jwk: Jwk, pinned: Option<Algorithm>) -> anyhow::Result<Self> {
        let purpose = &jwk.common.public_key_use;
        ensure!(matches!(purpose, None | Some(PublicKeyUse::Signature)), "it is not for signing");
        let stated = jwk.common.key_algorithm.map(Algorithm::try_from).transpose()?;
        if stated.zip(pinned).is_some_and(|(stated, pinned)| stated != pinned) {
            bail!("it is not for the `auth-algorithm`");
        }
        let material = DecodingKey::from_jwk(&jwk)?;
        Self::public(jwk.common.key_id, material, stated.or(pinned))
    }

    fn public(
        id: Option<String>,
        material: DecodingKey,
        pinned: Option<Algorithm>,
    ) -> anyhow::Result<Self> {
        // A point's length tells its curve.
        let length = material.try_get_as_bytes().map_or(0, <[u8]>::len);
        let fitting = match (material.family(), length) {
            (AlgorithmFamily::Rsa, _) => AlgorithmFamily::Rsa.algorithms(),
            (AlgorithmFamily::Ec, 33 | 65) => &[Algorithm::ES256],
            (AlgorithmFamily::Ec, 49 | 97) => &[Algorithm::ES384],
            (AlgorithmFamily::Ed, 32) => &[Algorithm::EdDSA],
            _ => bail!("it is not an RSA, P-256, P-384 or Ed25519 public key"),
        };
        let algorithm = pinned.unwrap_or(fitting[0]);
        ensure!(fitting.contains(&algorithm), "it is a key for {fitting:?}, not {algorithm:?}");
        Ok(Self { id, algorithm, material })
    }
}
