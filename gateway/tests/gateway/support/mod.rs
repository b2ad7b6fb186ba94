//! What the tests share.

mod certificates;
mod client;
pub mod events;
pub mod files;
mod gateway;
mod grpc_collector;
pub mod index;
mod listener;
pub mod managed;
mod mock_store;
mod pages;
pub mod prefixes;
mod proxy;
pub mod purging;
pub mod retention;
pub mod saved;
mod servers;
pub mod tokens;
pub mod topologies;
pub mod users;
mod watches;
mod web_server;

pub(crate) use self::servers::on_both_stores;
pub use self::{
    certificates::Certificates,
    client::{Frame, Stream, View, parse_frames},
    gateway::{Gateway, foldgate, http},
    grpc_collector::GrpcCollector,
    mock_store::{MockStore, Quirks},
    proxy::Proxy,
    servers::{PATIENCE, Process, Redis, S3, eventually, free_port, pause},
    watches::Watches,
    web_server::WebServer,
};
