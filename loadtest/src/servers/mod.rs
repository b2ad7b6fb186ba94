//! The programs under test, each a child process on a loopback port that ends when dropped.

mod archive;
pub mod bare_loop;
mod cores;
mod gateway;
pub mod nchan;
pub mod nginx;
pub mod plain_loop;
mod port;
mod process;
mod redis;
mod seaweed;

pub use self::{
    archive::ArchiveAddress,
    cores::{Cores, Placement},
    gateway::{Binary, Gateway},
    port::Port,
    process::{Process, cpu_time},
    redis::{
        Redis, STREAM_KEY, archive_catalog, checkpoint_key, connect, index_keys, primary_of,
        stream_key,
    },
    seaweed::Seaweed,
};
