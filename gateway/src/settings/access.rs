//! How the settings for access go together.

use anyhow::ensure;
use jsonwebtoken::Algorithm;

use super::Settings;

impl Settings {
    /// Whether nobody has said who may come in, so that only this machine may.
    pub fn is_loopback_only(&self) -> bool {
        self.access_modes().is_empty()
    }

    /// Whether a proxy checks access, and is not known to tell the routes apart.
    pub fn is_behind_proxy(&self) -> bool {
        self.no_auth && !self.no_auth_all_routes
    }

    /// The name in a token of one of the claims that only Foldgate knows.
    pub fn own_claim(&self, name: &str) -> String {
        [&self.auth_claim_prefix, name].concat()
    }

    /// Whether the settings say anything about whom a token must be for.
    pub fn has_audience_rule(&self) -> bool {
        !self.auth_audience.0.is_empty() || self.auth_audience_optional
    }

    fn access_modes(&self) -> Vec<&'static str> {
        let modes = [
            ("auth-secret", self.auth_secret.is_some()),
            ("auth-public-key", self.auth_public_key.is_some()),
            ("auth-jwks-url", self.auth_jwks_url.is_some()),
            ("no-auth", self.no_auth),
        ];
        modes.into_iter().filter_map(|(name, is_set)| is_set.then_some(name)).collect()
    }

    pub(super) fn check_access(&self) -> anyhow::Result<()> {
        let modes = self.access_modes();
        ensure!(modes.len() <= 1, "settings `{}` cannot be used together", modes.join("` and `"));
        ensure!(
            self.auth_jwks_url.is_none()
                || (self.auth_issuer.is_some() && self.has_audience_rule()),
            "setting `auth-jwks-url` needs `auth-issuer` and `auth-audience`, since a provider signs tokens for other services too"
        );
        ensure!(
            self.auth_secret.is_none()
                || matches!(self.auth_algorithm, None | Some(Algorithm::HS256)),
            "setting `auth-algorithm` must be HS256 with an `auth-secret`"
        );
        ensure!(
            self.auth_audience_claim == "aud" || self.has_audience_rule(),
            "setting `auth-audience-claim` needs `auth-audience`"
        );
        Ok(())
    }
}
