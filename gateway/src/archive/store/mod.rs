//! The archive as it is stored: a folder for each session, of segments and the manifest that names them.

mod address;
mod bucket;
mod folder;
mod manifest;
pub mod names;
mod search;
mod segment;

pub use self::{
    bucket::{Bucket, Intent},
    folder::{Folder, newest},
    manifest::Manifest,
    search::StoredObject,
    segment::Segment,
};
