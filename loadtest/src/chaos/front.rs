//! nginx between the viewers and the gateways, with the configuration that the project ships.

use anyhow::{Result, ensure};
use reqwest::Method;
use tempfile::TempDir;

use crate::{
    client::Client,
    servers::{Cores, Port, Process, nginx},
};

const SHIPPED: &str = include_str!("../../../deploy/nginx.conf");

pub struct Front {
    pub process: Process,
    pub url: String,
    _directory: TempDir,
}

impl Front {
    /// At least one of `upstreams` must have a gateway. nginx passes over those that have none.
    pub async fn start(upstreams: &[u16]) -> Result<Self> {
        let (directory, port) = (TempDir::new()?, Port::reserve()?);
        let configuration = on_loopback(SHIPPED, port.number, upstreams)?;
        let mut process = nginx::spawn(&configuration, directory.path(), &Cores::current()?)?;
        let (client, url) = (Client::new(None)?, format!("http://127.0.0.1:{}", port.number));
        let readiness = format!("{url}/readyz");
        process.wait_until(async || client.succeeds(Method::GET, &readiness).await).await?;
        Ok(Self { process, url, _directory: directory })
    }
}

/// Changes the addresses, the access log and the scratch paths, and nothing else.
fn on_loopback(shipped: &str, port: u16, upstreams: &[u16]) -> Result<String> {
    let (mut lines, mut has_upstreams, mut listens) = (Vec::new(), false, false);
    for line in shipped.lines() {
        match line.trim_end_matches(';').split_whitespace().collect::<Vec<_>>()[..] {
            ["server", address, ref options @ ..] if address != "{" => {
                if !std::mem::replace(&mut has_upstreams, true) {
                    let options = options.join(" ");
                    let server = |port| format!("server 127.0.0.1:{port} {options};");
                    lines.extend(upstreams.iter().map(server));
                }
            }
            ["listen", ..] => {
                listens = true;
                lines.push(format!("listen 127.0.0.1:{port};"));
            }
            ["access_log", ..] => lines.push("access_log off;".into()),
            ["http", "{"] => lines.push(format!("http {{ {}", nginx::scratch_paths())),
            _ => lines.push(line.into()),
        }
    }
    ensure!(has_upstreams && listens, "deploy/nginx.conf lacks an upstream server or a listen");
    Ok(lines.join("\n"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_shipped_configuration_is_left_with_only_loopback_addresses() {
        let configuration = on_loopback(SHIPPED, 1, &[2, 3]).unwrap();
        let addresses: Vec<_> = configuration
            .lines()
            .filter_map(|line| line.trim().split_once(' '))
            .filter(|(name, rest)| matches!(*name, "server" | "listen") && *rest != "{")
            .filter_map(|(_, rest)| rest.split([' ', ';']).next())
            .collect();
        assert_eq!(addresses, ["127.0.0.1:2", "127.0.0.1:3", "127.0.0.1:1"]);
    }
}
