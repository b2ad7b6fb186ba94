//! Stands in for an identity provider or a trace collector: one answer, and a record of requests.

use std::{convert::Infallible, sync::Arc};

use bytes::Bytes;
use http_body_util::{BodyExt, Full};
use hyper::{Request, Response, body::Incoming, server::conn::http1, service::service_fn};
use parking_lot::Mutex;
use rustls::ServerConfig;

use super::{
    Certificates,
    listener::{Listener, mutual_tls},
};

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

    pub async fn with_mutual_tls(certificates: &Certificates) -> Self {
        Self::listen(Some(mutual_tls(certificates))).await
    }

    async fn listen(tls: Option<ServerConfig>) -> Self {
        let listener = Listener::bind(tls).await;
        let (url, answer) = (listener.url.clone(), Arc::new((200, String::new()).into()));
        let server = Self { url, answer, requests: Arc::default() };
        let shared = server.clone();
        tokio::spawn(async move {
            while let Some(socket) = listener.accept().await {
                let server = shared.clone();
                let service = service_fn(move |request| server.clone().serve(request));
                tokio::spawn(http1::Builder::new().serve_connection(socket, service));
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
