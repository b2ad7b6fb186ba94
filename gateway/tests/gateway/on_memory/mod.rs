//! Tests that start no program but the gateway, which then keeps its logs in memory.
//! `scripts/test quick` runs every test that has `on_memory` in its path.

mod compression;
mod files;
mod hiding;
mod identity;
mod openapi;
mod prefixes;
mod project;
mod requests;
mod retention;
mod slow_links;
mod tokens;
