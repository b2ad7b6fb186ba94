//! nginx with the Nchan module: a push server that relays each message as it is.

use std::path::Path;

use anyhow::{Result, ensure};
use reqwest::Method;
use tempfile::TempDir;

use super::{Cores, Process, Redis, nginx};
use crate::client::Client;

/// Where Debian and Ubuntu install the module.
pub const MODULE: &str = "/usr/lib/nginx/modules/ngx_nchan_module.so";

/// Serves `POST /publish/CHANNEL` and `GET /subscribe/CHANNEL`, from memory or from `redis`.
pub async fn start(
    module: &Path,
    directory: &TempDir,
    port: u16,
    redis: Option<&Redis>,
    cores: &Cores,
) -> Result<Process> {
    ensure!(
        module.is_file(),
        "there is no Nchan module at {}; install nginx and libnginx-mod-nchan, or name it with \
         --nchan-module",
        module.display()
    );
    let configuration = configuration(&std::path::absolute(module)?, port, redis)?;
    let mut process = nginx::spawn(&configuration, directory.path(), cores)?;
    // Publishing fails until the store is connected.
    let (client, probe) = (Client::new(None)?, format!("http://127.0.0.1:{port}/publish/probe"));
    process.wait_until(async || client.succeeds(Method::POST, &probe).await).await?;
    Ok(process)
}

fn configuration(module: &Path, port: u16, redis: Option<&Redis>) -> Result<String> {
    let module = module.display();
    let connections = rlimit::Resource::NOFILE.get_soft()?.min(65_536);
    let (upstream, store) = redis.map_or_else(Default::default, |redis| {
        let upstream = format!("upstream store {{ nchan_redis_server {}; }}", redis.url());
        (upstream, "nchan_redis_pass store;")
    });
    let scratch = nginx::scratch_paths();
    Ok(format!(
        r#"
load_module "{module}";
error_log stderr warn;
worker_processes 1;
events {{ worker_connections {connections}; }}
http {{
    {scratch}
    {upstream}
    access_log off;
    # A publisher keeps one connection for a whole run.
    keepalive_requests 100000000;
    keepalive_timeout 1h;
    server {{
        listen 127.0.0.1:{port} backlog=1024;
        location ~ ^/publish/(?<channel>.+)$ {{
            nchan_publisher http;
            nchan_channel_id $channel;
            # Enough that a subscriber which is a moment behind loses nothing.
            nchan_message_buffer_length 200;
            {store}
        }}
        location ~ ^/subscribe/(?<channel>.+)$ {{
            nchan_subscriber eventsource;
            nchan_channel_id $channel;
            {store}
        }}
    }}
}}
"#
    ))
}
