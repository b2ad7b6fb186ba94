//! The name that Redis's certificate must have, and the certificate that is shown to Redis.

use std::{
    fs, io,
    path::PathBuf,
    sync::{Arc, OnceLock},
};

use anyhow::{Context, ensure};
use redis::ClientTlsConfig;
use rustls::{
    ClientConfig, RootCertStore,
    crypto::CryptoProvider,
    pki_types::{CertificateDer, PrivateKeyDer, ServerName, pem::PemObject},
};
use tokio_rustls::TlsConnector;

use crate::settings::Settings;

/// A cluster's client opens connections by itself, and passes nothing of ours to the function that
/// makes them. So this is for the whole process, which has one Redis.
static CURRENT: OnceLock<Tls> = OnceLock::new();

#[derive(Default)]
pub(super) struct Tls {
    /// It is verified in place of a server's host.
    pub name: Option<String>,
    /// The files of a certificate and its key.
    identity: Option<(PathBuf, PathBuf)>,
}

impl Tls {
    /// Checks the settings, and has every later TLS connection use them.
    pub fn set_up(settings: &Settings, url_has_tls: bool) -> anyhow::Result<()> {
        let (certificate, key) = (&settings.redis_tls_certificate, &settings.redis_tls_key);
        ensure!(
            certificate.is_some() == key.is_some(),
            "settings `redis-tls-certificate` and `redis-tls-key` need each other"
        );
        let identity = certificate.clone().zip(key.clone());
        let tls = Self { name: settings.redis_tls_name.clone(), identity };
        if tls.name.is_none() && tls.identity.is_none() {
            return Ok(());
        }
        ensure!(url_has_tls, "the `redis-tls-*` settings need a Redis URL that begins with rediss");
        if let Some(name) = &tls.name {
            ServerName::try_from(name.as_str()).context("setting `redis-tls-name`")?;
        }
        tls.connector()?;
        CURRENT.get_or_init(|| tls);
        Ok(())
    }

    pub fn current() -> &'static Self {
        CURRENT.get_or_init(Self::default)
    }

    /// The files are read for each connection, so that a renewed certificate needs no restart.
    pub fn identity(&self) -> io::Result<Option<ClientTlsConfig>> {
        let Some((certificate, key)) = &self.identity else { return Ok(None) };
        // The path is left out, in case it is a key that was pasted in its place.
        let read = |setting, path| fs::read(path).map_err(|error| unusable(setting, error));
        Ok(Some(ClientTlsConfig {
            client_cert: read("redis-tls-certificate", certificate)?,
            client_key: read("redis-tls-key", key)?,
        }))
    }

    /// For a connection that goes below the redis crate. It trusts what the crate trusts.
    pub fn connector(&self) -> io::Result<TlsConnector> {
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
        let provider = CryptoProvider::get_default().ok_or(io::ErrorKind::Unsupported)?;
        let config = ClientConfig::builder_with_provider(provider.clone())
            .with_safe_default_protocol_versions()
            .map_err(io::Error::other)?
            .with_root_certificates(roots);
        let Some(ClientTlsConfig { client_cert, client_key }) = self.identity()? else {
            return Ok(Arc::new(config.with_no_client_auth()).into());
        };
        let chain = CertificateDer::pem_slice_iter(&client_cert).collect::<Result<Vec<_>, _>>();
        let chain = chain.ok().filter(|chain| !chain.is_empty());
        let chain =
            chain.ok_or_else(|| unusable("redis-tls-certificate", "it has no PEM certificate"))?;
        let key = PrivateKeyDer::from_pem_slice(&client_key)
            .map_err(|_| unusable("redis-tls-key", "it has no unencrypted PEM private key"))?;
        let config = config.with_client_auth_cert(chain, key);
        Ok(Arc::new(config.map_err(|error| unusable("redis-tls-key", error))?).into())
    }
}

fn unusable(setting: &str, cause: impl std::fmt::Display) -> io::Error {
    io::Error::other(format!("cannot use the file that `{setting}` names: {cause}"))
}
