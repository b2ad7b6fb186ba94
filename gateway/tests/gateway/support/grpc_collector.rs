//! Stands in for a trace collector's gRPC port, and keeps what it is sent.

use std::sync::Arc;

use hyper::server::conn::http2;
use hyper_util::{rt::TokioExecutor, service::TowerToHyperService};
use opentelemetry_proto::tonic::collector::trace::v1::{
    ExportTraceServiceRequest, ExportTraceServiceResponse,
    trace_service_server::{TraceService, TraceServiceServer},
};
use parking_lot::Mutex;
use rustls::ServerConfig;
use tonic::{Request, Response, Status, codec::CompressionEncoding};

use super::{
    Certificates,
    listener::{Listener, mutual_tls},
};

#[derive(Clone)]
pub struct GrpcCollector {
    pub url: String,
    exports: Arc<Mutex<Vec<Request<ExportTraceServiceRequest>>>>,
}

impl GrpcCollector {
    pub async fn start() -> Self {
        Self::listen(None).await
    }

    pub async fn with_mutual_tls(certificates: &Certificates) -> Self {
        let mut tls = mutual_tls(certificates);
        tls.alpn_protocols = vec![b"h2".into()];
        Self::listen(Some(tls)).await
    }

    async fn listen(tls: Option<ServerConfig>) -> Self {
        let listener = Listener::bind(tls).await;
        let collector = Self { url: listener.url.clone(), exports: Arc::default() };
        let service = TraceServiceServer::new(collector.clone());
        let service =
            TowerToHyperService::new(service.accept_compressed(CompressionEncoding::Gzip));
        tokio::spawn(async move {
            let server = http2::Builder::new(TokioExecutor::new());
            while let Some(socket) = listener.accept().await {
                tokio::spawn(server.serve_connection(socket, service.clone()));
            }
        });
        collector
    }

    pub fn span_names(&self) -> Vec<String> {
        let exports = self.exports.lock();
        let resources = exports.iter().flat_map(|export| &export.get_ref().resource_spans);
        let scopes = resources.flat_map(|resource| &resource.scope_spans);
        scopes.flat_map(|scope| &scope.spans).map(|span| span.name.clone()).collect()
    }

    /// A header of the first export.
    pub fn header(&self, name: &str) -> String {
        self.exports.lock()[0].metadata().get(name).unwrap().to_str().unwrap().into()
    }
}

#[tonic::async_trait]
impl TraceService for GrpcCollector {
    async fn export(
        &self,
        request: Request<ExportTraceServiceRequest>,
    ) -> Result<Response<ExportTraceServiceResponse>, Status> {
        self.exports.lock().push(request);
        Ok(Response::new(ExportTraceServiceResponse::default()))
    }
}
