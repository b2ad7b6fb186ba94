//! From the `archive-url` to a store. Credentials come from each cloud's own variables.

use std::{path::PathBuf, sync::Arc, time::Duration};

use anyhow::{Context, bail, ensure};
use object_store::{
    ClientConfigKey::Timeout,
    ObjectStore, RetryConfig,
    aws::{AmazonS3Builder, AmazonS3ConfigKey},
    azure::{AzureConfigKey, MicrosoftAzureBuilder},
    gcp::{GoogleCloudStorageBuilder, GoogleConfigKey},
    list::PaginatedListStore,
    local::LocalFileSystem,
    path::Path,
};
use url::Url;

/// A viewer may be waiting, and all other work is tried again later anyway.
const RETRIES: usize = 2;

pub struct StoreAddress {
    pub store: Arc<dyn ObjectStore>,
    pub prefix: Path,
    /// The same store, if it is a cloud's.
    pub pages: Option<Arc<dyn PaginatedListStore>>,
    /// Where the store is, if it is on this machine.
    pub directory: Option<PathBuf>,
}

impl StoreAddress {
    /// No error repeats the URL, in case a secret has been put in it.
    pub fn parse(url: &str, timeout: Duration, may_create: bool) -> anyhow::Result<Self> {
        const FORMS: &str = "it must start with s3://, gs://, az:// or file:///";
        let url = Url::parse(url).ok().context(FORMS)?;
        ensure!(
            url.username().is_empty()
                && url.password().or(url.query()).or(url.fragment()).is_none()
                && url.port().is_none(),
            "it takes only a bucket and a path; credentials and endpoints come from variables, \
             such as AWS_ACCESS_KEY_ID and AWS_ENDPOINT"
        );
        let retry = RetryConfig { max_retries: RETRIES, ..RetryConfig::default() };
        let timeout = format!("{}ms", timeout.as_millis());
        match (url.scheme(), url.host_str()) {
            ("file", _) => Self::local(&url, may_create),
            ("s3", Some(bucket)) => {
                let builder = AmazonS3Builder::from_env().with_bucket_name(bucket);
                let builder = builder.with_config(AmazonS3ConfigKey::Client(Timeout), timeout);
                Self::cloud(&url, builder.with_retry(retry).build()?)
            }
            ("gs", Some(bucket)) => {
                let builder = GoogleCloudStorageBuilder::from_env().with_bucket_name(bucket);
                let builder = builder.with_config(GoogleConfigKey::Client(Timeout), timeout);
                Self::cloud(&url, builder.with_retry(retry).build()?)
            }
            ("az", Some(container)) => {
                let builder = MicrosoftAzureBuilder::from_env().with_container_name(container);
                let builder = builder.with_config(AzureConfigKey::Client(Timeout), timeout);
                Self::cloud(&url, builder.with_retry(retry).build()?)
            }
            ("s3" | "gs" | "az", None) => bail!("it names no bucket"),
            _ => bail!(FORMS),
        }
    }

    fn cloud(url: &Url, store: impl ObjectStore + PaginatedListStore) -> anyhow::Result<Self> {
        let (store, prefix) = (Arc::new(store), Path::from_url_path(url.path())?);
        Ok(Self { store: store.clone(), prefix, pages: Some(store), directory: None })
    }

    fn local(url: &Url, may_create: bool) -> anyhow::Result<Self> {
        let directory =
            url.to_file_path().ok().context("a directory's path is absolute: file:///path")?;
        if may_create {
            std::fs::create_dir_all(&directory)
                .with_context(|| format!("cannot create {}", directory.display()))?;
        }
        // Entries leave Redis once a write has returned, so it must have reached the disk by then.
        let store = LocalFileSystem::new_with_prefix(&directory)?.with_fsync(true);
        Ok(Self {
            store: Arc::new(store),
            prefix: Path::default(),
            pages: None,
            directory: Some(directory),
        })
    }
}
