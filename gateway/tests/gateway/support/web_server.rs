//! Stands in for an identity provider or a trace collector: one answer, and a record of requests.

use std::{convert::Infallible, sync::Arc};

use bytes::Bytes;
use http_body_util::{BodyExt, Full};
use hyper::{Request, Response, body::Incoming, server::conn::http1, service::service_fn};
use hyper_util::rt::TokioIo;
use parking_lot::Mutex;
use rustls::{
    RootCertStore, ServerConfig,
    crypto::CryptoProvider,
    pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
    server::WebPkiClientVerifier,
};
use tokio::net::TcpListener;
use tokio_rustls::TlsAcceptor;
use tokio_util::either::Either;

use super::{Certificates, http};

#[derive(Clone)]
pub struct WebServer {
    pub url: String,
    answer: Arc<Mutex<(u16, String)>>,
    requests: Arc<Mutex<Vec<Request<Bytes>>>>,
}

impl WebServer {
    pub async fn start() -> Self {
        Self::listen(None).await
    }

    /// It takes only clients that have a certificate from the same authority.
    pub async fn with_mutual_tls(certificates: &Certificates) -> Self {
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
        let config = config.with_single_cert(vec![read("server.crt")], key).unwrap();
        Self::listen(Some(Arc::new(config).into())).await
    }

    async fn listen(tls: Option<TlsAcceptor>) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let origin = if tls.is_some() { "https://localhost" } else { "http://127.0.0.1" };
        let url = format!("{origin}:{}", listener.local_addr().unwrap().port());
        let server =
            Self { url, answer: Arc::new((200, String::new()).into()), requests: Arc::default() };
        let shared = server.clone();
        tokio::spawn(async move {
            while let Ok((socket, _)) = listener.accept().await {
                let socket = match &tls {
                    None => Either::Left(socket),
                    Some(tls) => match tls.accept(socket).await {
                        Ok(socket) => Either::Right(socket),
                        Err(_) => continue,
                    },
                };
                let server = shared.clone();
                let service = service_fn(move |request| server.clone().serve(request));
                tokio::spawn(http1::Builder::new().serve_connection(TokioIo::new(socket), service));
            }
        });
        server
    }

    pub fn answer(&self, status: u16, body: impl ToString) {
        *self.answer.lock() = (status, body.to_string());
    }

    pub fn requests(&self) -> Vec<Request<Bytes>> {
        self.requests.lock().clone()
    }

    async fn serve(self, request: Request<Incoming>) -> Result<Response<Full<Bytes>>, Infallible> {
        let (head, body) = request.into_parts();
        let body = body.collect().await.unwrap_or_default().to_bytes();
        self.requests.lock().push(Request::from_parts(head, body));
        let (status, body) = self.answer.lock().clone();
        Ok(Response::builder().status(status).body(body.into()).unwrap())
    }
}
