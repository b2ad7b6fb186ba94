//! What the tests share.

mod client;
pub mod events;
mod gateway;
pub mod index;
mod proxy;
pub mod saved;
mod servers;
pub mod tokens;
pub mod topologies;
mod watches;
mod web_server;

pub use self::{
    client::{Frame, Stream, View, parse_frames},
    gateway::{Gateway, foldgate, http},
    proxy::Proxy,
    servers::{PATIENCE, Process, Redis, S3, eventually, free_port, pause},
    watches::Watches,
    web_server::WebServer,
};
