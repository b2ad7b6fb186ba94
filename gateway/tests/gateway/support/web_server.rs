//! Stands in for an identity provider or a trace collector: one answer, and a record of requests.

use std::{convert::Infallible, sync::Arc};

use bytes::Bytes;
use http_body_util::{BodyExt, Full};
use hyper::{Request, Response, body::Incoming, server::conn::http1, service::service_fn};
use hyper_util::rt::TokioIo;
use parking_lot::Mutex;
use tokio::net::TcpListener;

#[derive(Clone)]
pub struct WebServer {
    pub url: String,
    answer: Arc<Mutex<(u16, String)>>,
    requests: Arc<Mutex<Vec<Request<Bytes>>>>,
}

impl WebServer {
    pub async fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let server =
            Self { url, answer: Arc::new((200, String::new()).into()), requests: Arc::default() };
        let shared = server.clone();
        tokio::spawn(async move {
            while let Ok((socket, _)) = listener.accept().await {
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
