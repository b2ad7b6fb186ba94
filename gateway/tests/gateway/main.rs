//! Tests of the real binary, against real `redis-server` processes, over real sockets.

mod support;

mod checkpoints;
mod limits;
mod log_changes;
mod plugins;
mod project;
mod publish;
mod replicas;
mod requests;
mod settings;
mod streaming;
mod topologies;
mod viewers;
