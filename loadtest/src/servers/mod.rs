//! The programs under test, each a child process on a loopback port that ends when dropped.

pub mod bare_loop;
mod cores;
mod gateway;
pub mod nchan;
mod process;
mod redis;

pub use self::{
    cores::{Cores, Placement},
    gateway::{Binary, Gateway},
    process::{Process, cpu_time, free_port},
    redis::{Redis, STREAM_KEY, connect, stream_key},
};
