//! A loopback port for a stand-in server, with TLS or without.

use std::sync::Arc;

use hyper_util::rt::TokioIo;
use rustls::{
    RootCertStore, ServerConfig,
    crypto::CryptoProvider,
    pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
    server::WebPkiClientVerifier,
};
use tokio::net::{TcpListener, TcpStream};
use tokio_rustls::{TlsAcceptor, server::TlsStream};
use tokio_util::either::Either;

use super::{Certificates, http};

pub struct Listener {
    pub url: String,
    port: TcpListener,
    tls: Option<TlsAcceptor>,
}

impl Listener {
    pub async fn bind(tls: Option<ServerConfig>) -> Self {
        let port = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let origin = if tls.is_some() { "https://localhost" } else { "http://127.0.0.1" };
        let url = format!("{origin}:{}", port.local_addr().unwrap().port());
        Self { url, port, tls: tls.map(|config| Arc::new(config).into()) }
    }

    /// A client whose handshake fails is passed over.
    pub async fn accept(&self) -> Option<TokioIo<Either<TcpStream, TlsStream<TcpStream>>>> {
        loop {
            let (socket, _) = self.port.accept().await.ok()?;
            let Some(tls) = &self.tls else { return Some(TokioIo::new(Either::Left(socket))) };
            if let Ok(socket) = tls.accept(socket).await {
                return Some(TokioIo::new(Either::Right(socket)));
            }
        }
    }
}

/// It takes only clients that have a certificate from the same authority.
pub fn mutual_tls(certificates: &Certificates) -> ServerConfig {
    let read = |file| CertificateDer::from_pem_file(certificates.path(file)).unwrap();
    let key = PrivateKeyDer::from_pem_file(certificates.path("server.key")).unwrap();
    let mut roots = RootCertStore::empty();
    roots.add(read("ca.crt")).unwrap();
    let _ = http();
    let provider = CryptoProvider::get_default().expect("making a client installs one");
    let clients = WebPkiClientVerifier::builder_with_provider(roots.into(), provider.clone());
    let config = ServerConfig::builder_with_provider(provider.clone());
    let config = config.with_safe_default_protocol_versions().unwrap();
    let config = config.with_client_cert_verifier(clients.build().unwrap());
    config.with_single_cert(vec![read("server.crt")], key).unwrap()
}
