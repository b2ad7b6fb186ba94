//! A store of either sort, and one deployment's Redis and prefix in it.

use std::{path::PathBuf, sync::Arc};

use futures_util::TryStreamExt;
use object_store::{
    ObjectStore, ObjectStoreExt, aws::AmazonS3Builder, local::LocalFileSystem, path::Path,
    prefix::PrefixStore,
};
use tempfile::TempDir;

use crate::support::{
    Gateway, Proxy, Redis, S3, eventually, http,
    index::SHORT_LEASE,
    saved::{Ran, run_with},
};

pub enum Store {
    Directory(TempDir),
    S3(&'static S3),
}

impl Store {
    pub fn directory() -> Self {
        Self::Directory(TempDir::new().unwrap())
    }

    pub async fn s3() -> Self {
        Self::S3(S3::shared().await)
    }

    pub async fn site(&self) -> Site<'_> {
        self.site_on(Redis::start().await).await
    }

    pub async fn site_on(&self, redis: Redis) -> Site<'_> {
        let name = redis.port.to_string();
        let (url, mut variables, objects): (_, _, Arc<dyn ObjectStore>) = match self {
            Self::Directory(root) => {
                let objects =
                    PrefixStore::new(LocalFileSystem::new_with_prefix(root).unwrap(), &*name);
                (format!("file://{}/{name}", root.path().display()), Vec::new(), Arc::new(objects))
            }
            Self::S3(s3) => {
                // That installs the cryptography which the client needs.
                drop(http());
                let configure = |builder: AmazonS3Builder, (name, value): (&str, String)| {
                    builder.with_config(name.to_lowercase().parse().unwrap(), value)
                };
                let builder = s3.env().into_iter().fold(AmazonS3Builder::new(), configure);
                let url = format!("{}/{name}", s3.url());
                let prefix = Path::from(url::Url::parse(&url).unwrap().path());
                let objects = PrefixStore::new(builder.with_url(&url).build().unwrap(), prefix);
                (url, s3.env(), Arc::new(objects))
            }
        };
        variables.extend([("FOLDGATE_ARCHIVE_URL", url), ("FOLDGATE_REDIS_URL", redis.url())]);
        Site { store: self, redis, variables, objects, proxy: None }
    }
}

pub struct Site<'a> {
    pub store: &'a Store,
    pub redis: Redis,
    /// Of two with one name, the later counts.
    pub variables: Vec<(&'static str, String)>,
    pub objects: Arc<dyn ObjectStore>,
    pub proxy: Option<Proxy>,
}

impl Site<'_> {
    pub fn variables(&self) -> Vec<(&str, &str)> {
        self.variables.iter().map(|(name, value)| (*name, &**value)).collect()
    }

    /// It archives after a moment's quiet, unless `settings` say otherwise.
    pub async fn gateway(&self, settings: &[(&str, &str)]) -> Gateway {
        let usual = [("archive-after", "300ms"), SHORT_LEASE];
        Gateway::start(&[&self.variables()[..], &usual, settings].concat()).await
    }

    pub fn run(&self, arguments: &[&str]) -> Ran {
        run_with(&self.variables(), arguments, b"")
    }

    pub fn length(&self, session: &str) -> usize {
        self.redis.run(&["XLEN", &Redis::key(session)])
    }

    pub async fn until_archived(&self, session: &str) {
        eventually("a log to be archived", async || (self.length(session) == 1).then_some(()))
            .await;
    }

    /// The directory that is its store.
    pub fn directory(&self) -> PathBuf {
        let Store::Directory(root) = self.store else { panic!("it is no directory") };
        root.path().join(self.redis.port.to_string())
    }

    /// Whether any key of Redis, or any segment or checkpoint of the store, has this text.
    pub async fn holds(&self, text: &str) -> bool {
        let mut segments = Vec::new();
        for path in self.paths().await {
            let start = match path.extension() {
                Some("zst") => 0,
                // It begins with a hash.
                Some("checkpoint") => 8,
                _ => continue,
            };
            if let Ok(object) = self.objects.get(&path).await {
                segments.extend(zstd::decode_all(&object.bytes().await.unwrap()[start..]).unwrap());
            }
        }
        self.redis.holds(text) || String::from_utf8_lossy(&segments).contains(text)
    }

    /// Those of every session, in order.
    pub async fn paths(&self) -> Vec<Path> {
        let objects = self.objects.list(Some(&"sessions".into())).map_ok(|object| object.location);
        let mut paths: Vec<_> = objects.try_collect().await.unwrap();
        paths.sort();
        paths
    }

    /// Call it before any gateway is started, and `set_away` then works.
    pub async fn prepare_outage(&mut self) {
        if let Store::S3(s3) = self.store {
            let proxy = self.proxy.insert(Proxy::to(s3.port()).await);
            self.variables.push(("AWS_ENDPOINT", format!("http://127.0.0.1:{}", proxy.port)));
        }
    }

    pub fn set_away(&self, is_away: bool) {
        if let Some(proxy) = &self.proxy {
            return proxy.set_black_hole(is_away);
        }
        let mounted = self.directory();
        let away = mounted.with_extension("away");
        let (from, to) = if is_away { (mounted, away) } else { (away, mounted) };
        std::fs::rename(from, to).unwrap();
    }
}
