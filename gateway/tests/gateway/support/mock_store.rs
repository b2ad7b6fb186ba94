//! Stands in for a store that speaks S3, with faults that the real one here cannot be given.

use std::{
    collections::{BTreeMap, HashMap},
    convert::Infallible,
    sync::Arc,
    time::{Duration, Instant},
};

use bytes::Bytes;
use http_body_util::{BodyExt, Full};
use hyper::{Request, Response, body::Incoming, server::conn::http1, service::service_fn};
use parking_lot::Mutex;

use super::listener::Listener;

#[derive(Default)]
pub struct Quirks {
    pub is_full: bool,
    pub limits_writes_to_a_name: bool,
    /// How many more deletions fail inside a reply of 200.
    pub failing_deletions: usize,
}

#[derive(Clone)]
pub struct MockStore {
    url: String,
    pub quirks: Arc<Mutex<Quirks>>,
    pub objects: Arc<Mutex<BTreeMap<String, Bytes>>>,
    written_at: Arc<Mutex<HashMap<String, Instant>>>,
}

impl MockStore {
    pub async fn start(quirks: Quirks) -> Self {
        let listener = Listener::bind(None).await;
        let (objects, written_at) = Default::default();
        let quirks = Arc::new(quirks.into());
        let store = Self { url: listener.url.clone(), quirks, objects, written_at };
        let shared = store.clone();
        tokio::spawn(async move {
            while let Some(socket) = listener.accept().await {
                let store = shared.clone();
                let service = service_fn(move |request| store.clone().serve(request));
                tokio::spawn(http1::Builder::new().serve_connection(socket, service));
            }
        });
        store
    }

    pub fn variables(&self) -> [(&str, &str); 6] {
        [
            ("FOLDGATE_ARCHIVE_URL", "s3://bucket"),
            ("AWS_ENDPOINT", &self.url),
            ("AWS_ALLOW_HTTP", "true"),
            ("AWS_REGION", "us-east-1"),
            ("AWS_ACCESS_KEY_ID", "dummy"),
            ("AWS_SECRET_ACCESS_KEY", "dummy"),
        ]
    }

    async fn serve(self, request: Request<Incoming>) -> Result<Response<Full<Bytes>>, Infallible> {
        let (head, body) = request.into_parts();
        let body = body.collect().await.unwrap_or_default().to_bytes();
        let path = head.uri.path().replace("%3A", ":");
        let name = path.trim_start_matches("/bucket").trim_start_matches('/');
        let mut query =
            url::form_urlencoded::parse(head.uri.query().unwrap_or_default().as_bytes());
        let (status, body) = match (head.method.as_str(), query.find(|it| it.0 == "prefix")) {
            ("GET", Some((_, prefix))) => (200, self.list(&prefix).into()),
            ("GET", None) => {
                self.objects.lock().get(name).map_or((404, "".into()), |it| (200, it.clone()))
            }
            ("PUT", _) => {
                (self.put(name, body, head.headers.contains_key("if-none-match")), "".into())
            }
            _ => (200, self.delete(str::from_utf8(&body).unwrap()).into()),
        };
        let response = Response::builder().status(status).header("etag", "\"1\"");
        Ok(response.body(body.into()).unwrap())
    }

    fn list(&self, prefix: &str) -> String {
        let rest = "<Size>1</Size><LastModified>2026-01-01T00:00:00Z</LastModified>";
        let objects = self.objects.lock();
        let names = objects.keys().filter(|name| name.starts_with(prefix));
        let items = names.map(|name| format!("<Contents><Key>{name}</Key>{rest}</Contents>"));
        format!("<ListBucketResult>{}</ListBucketResult>", String::from_iter(items))
    }

    fn put(&self, name: &str, body: Bytes, must_be_new: bool) -> u16 {
        let (quirks, mut objects) = (self.quirks.lock(), self.objects.lock());
        let written_at = self.written_at.lock().get(name).copied();
        let is_soon = written_at.is_some_and(|at| at.elapsed() < Duration::from_secs(1));
        if quirks.is_full {
            507
        } else if quirks.limits_writes_to_a_name && is_soon {
            429
        } else if must_be_new && objects.contains_key(name) {
            412
        } else {
            self.written_at.lock().insert(name.into(), Instant::now());
            objects.insert(name.into(), body);
            200
        }
    }

    fn delete(&self, request: &str) -> String {
        let name = request.split_once("<Key>").unwrap().1.split_once("</Key>").unwrap().0;
        let mut quirks = self.quirks.lock();
        let outcome = if quirks.failing_deletions > 0 {
            quirks.failing_deletions -= 1;
            format!(
                "<Error><Key>{name}</Key><Code>InternalError</Code><Message>Retry</Message></Error>"
            )
        } else {
            self.objects.lock().remove(name);
            format!("<Deleted><Key>{name}</Key></Deleted>")
        };
        format!("<DeleteResult>{outcome}</DeleteResult>")
    }
}
