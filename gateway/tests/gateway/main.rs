//! Tests of the real binary, against real `redis-server` processes, over real sockets.

mod support;

mod access;
mod archive;
mod checkpoints;
mod deployment;
mod edits;
mod erasing;
mod history;
mod importing;
mod index;
mod keys;
mod kubernetes;
mod limits;
mod lists;
mod log_changes;
mod managed;
mod on_memory;
mod plugins;
mod privacy;
mod progress;
mod publish;
mod purging;
mod redis_load;
mod redis_replies;
mod redis_tls;
mod replicas;
mod settings;
mod sharing;
mod stored_logs;
mod streaming;
mod telemetry;
mod topologies;
mod viewers;
mod watches;
mod writers;
