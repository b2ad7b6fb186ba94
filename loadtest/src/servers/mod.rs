//! The programs under test, each a child process on a loopback port that ends when dropped.

pub mod bare_loop;
mod cores;
mod gateway;
pub mod nchan;
pub mod nginx;
pub mod plain_loop;
mod port;
mod process;
mod redis;

pub use self::{
    cores::{Cores, Placement},
    gateway::{Binary, Gateway},
    port::Port,
    process::{Process, cpu_time},
    redis::{Redis, STREAM_KEY, checkpoint_key, connect, index_keys, stream_key},
};
