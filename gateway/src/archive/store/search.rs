//! Lists the folders whose names begin alike, without going into anybody else's.

use std::{
    collections::BTreeMap,
    fs,
    io::{self, ErrorKind},
    path::{Path, PathBuf},
};

use futures_util::{StreamExt, TryFutureExt, TryStreamExt, stream};
use object_store::list::{PaginatedListOptions, PaginatedListStore};
use tokio::task::spawn_blocking;

use super::bucket::Bucket;
use crate::log::Result;

/// Each part of a directory has the `archive-timeout` to itself.
const NAMES_PER_PART: usize = 1000;
const FOLDERS_AT_ONCE: usize = 8;

pub struct StoredObject {
    pub name: String,
    pub bytes: u64,
}

impl StoredObject {
    /// Whether it is the file that a write to a directory leaves when it is cut short.
    pub fn is_unfinished(&self) -> bool {
        self.name.contains('#')
    }
}

type Folders = BTreeMap<String, Vec<StoredObject>>;

impl Bucket {
    /// The folders in `parent` whose names begin with `start`, each with its objects.
    pub async fn folders(&self, parent: &str, start: &str) -> Result<Folders> {
        let folders = match (&self.pages, &self.directory) {
            (Some(pages), _) => self.cloud_folders(&**pages, parent, start).await,
            (None, Some(directory)) => self.local_folders(directory.join(parent), start).await,
            (None, None) => Err(anyhow::anyhow!("it cannot list by the start of a name")),
        };
        folders.map_err(|error| self.away(&error))
    }

    /// The usual listing takes only whole folders for a prefix.
    async fn cloud_folders(
        &self,
        pages: &dyn PaginatedListStore,
        parent: &str,
        start: &str,
    ) -> anyhow::Result<Folders> {
        let parent = format!("{}/", self.path(parent));
        let (prefix, mut folders, mut page_token) = (parent.clone() + start, Folders::new(), None);
        loop {
            let options = PaginatedListOptions { page_token, ..PaginatedListOptions::default() };
            let page = self.request(pages.list_paginated(Some(&prefix), options)).await?;
            for object in page.result.objects {
                let path = object.location.as_ref().strip_prefix(&parent);
                let path = path.filter(|path| path.starts_with(start));
                if let Some((folder, name)) = path.and_then(|path| path.split_once('/')) {
                    let object = StoredObject { name: name.into(), bytes: object.size };
                    folders.entry(folder.into()).or_default().push(object);
                }
            }
            page_token = page.page_token;
            if page_token.is_none() {
                return Ok(folders);
            }
        }
    }

    /// Names are compared here, since the file system might ignore their case.
    async fn local_folders(&self, parent: PathBuf, start: &str) -> anyhow::Result<Folders> {
        let (path, mut names) = (parent.clone(), Vec::new());
        let mut entries = self.on_disk(move || unless_missing(fs::read_dir(path))).await?;
        while let Some(mut rest) = entries {
            let read = move || {
                let part = rest.by_ref().take(NAMES_PER_PART).map(|it| Ok(it?.file_name()));
                let part: Vec<_> = part.collect::<io::Result<_>>()?;
                Ok(((part.len() == NAMES_PER_PART).then_some(rest), part))
            };
            let part;
            (entries, part) = self.on_disk(read).await?;
            let part = part.into_iter().filter_map(|name| name.into_string().ok());
            names.extend(part.filter(|name| name.starts_with(start)));
        }
        let list = |name: String| {
            let folder = parent.join(&name);
            self.on_disk(move || files_in(&folder)).map_ok(|objects| (name, objects))
        };
        stream::iter(names).map(list).buffer_unordered(FOLDERS_AT_ONCE).try_collect().await
    }

    async fn on_disk<T: Send + 'static>(
        &self,
        work: impl FnOnce() -> io::Result<T> + Send + 'static,
    ) -> anyhow::Result<T> {
        Ok(self.request(async { Ok(spawn_blocking(work).await?) }).await??)
    }
}

fn files_in(folder: &Path) -> io::Result<Vec<StoredObject>> {
    let mut objects = Vec::new();
    for file in unless_missing(fs::read_dir(folder))?.into_iter().flatten() {
        let file = file?;
        if let Some(metadata) = unless_missing(file.metadata())? {
            let name = file.file_name().to_string_lossy().into();
            objects.push(StoredObject { name, bytes: metadata.len() });
        }
    }
    Ok(objects)
}

fn unless_missing<T>(read: io::Result<T>) -> io::Result<Option<T>> {
    match read {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            Ok(None)
        }
        read => read.map(Some),
    }
}
