//! What the tests share.

mod certificates;
mod client;
pub mod events;
mod gateway;
mod grpc_collector;
pub mod index;
mod listener;
mod proxy;
pub mod saved;
mod servers;
pub mod tokens;
pub mod topologies;
pub mod users;
mod watches;
mod web_server;

pub use self::{
    certificates::Certificates,
    client::{Frame, Stream, View, parse_frames},
    gateway::{Gateway, foldgate, http},
    grpc_collector::GrpcCollector,
    proxy::Proxy,
    servers::{PATIENCE, Process, Redis, S3, eventually, free_port, pause},
    watches::Watches,
    web_server::WebServer,
};
