//! Where an archive is, in the form that a gateway takes from its environment.

use std::path::Path;

use super::seaweed::{BUCKET, KEY};

#[derive(Clone)]
pub struct ArchiveAddress(Vec<(&'static str, String)>);

impl ArchiveAddress {
    pub fn directory(path: &Path) -> Self {
        Self(vec![("FOLDGATE_ARCHIVE_URL", format!("file://{}", path.display()))])
    }

    /// With no key or endpoint, a gateway would look for them beyond loopback.
    pub fn s3(port: u16, prefix: &str) -> Self {
        Self(vec![
            ("FOLDGATE_ARCHIVE_URL", format!("s3://{BUCKET}/{prefix}")),
            ("AWS_ENDPOINT", format!("http://127.0.0.1:{port}")),
            ("AWS_ALLOW_HTTP", "true".into()),
            ("AWS_ACCESS_KEY_ID", KEY.into()),
            ("AWS_SECRET_ACCESS_KEY", KEY.into()),
            ("AWS_REGION", "us-east-1".into()),
        ])
    }

    pub fn variables(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().map(|(name, value)| (*name, &**value))
    }
}
