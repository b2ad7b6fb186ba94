//! Tests of the real binary, against real `redis-server` processes, over real sockets.

mod support;

mod streaming;
