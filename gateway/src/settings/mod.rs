//! Every setting with its default. `config/foldgate.toml` says what each one does.

mod access;
mod layers;
mod origins;
mod templates;
mod values;

use std::{net::SocketAddr, num::NonZeroUsize, path::PathBuf, time::Duration};

use anyhow::{Context, ensure};
use bytesize::ByteSize;
use foldgate_projection::{Limits, Plugin, Registry, RepeatedPrompt};
use jsonwebtoken::Algorithm;
pub use layers::Sources;
pub use origins::Origins;
use serde::{Deserialize, Serialize};
pub use templates::Place;
use templates::Templates;
use values::Audiences;
pub use values::{KeyPattern, LogFormat, Secret, hash_tag};

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Settings {
    pub listen: SocketAddr,
    pub threads: Option<NonZeroUsize>,
    pub viewer: bool,
    pub log_level: String,
    pub log_format: LogFormat,
    pub metrics_listen: Option<SocketAddr>,

    pub no_auth: bool,
    pub no_auth_all_routes: bool,
    pub auth_secret: Option<Secret>,
    pub auth_public_key: Option<PathBuf>,
    pub auth_jwks_url: Option<Secret>,
    #[serde(with = "humantime_serde")]
    pub auth_jwks_refresh: Duration,
    pub auth_algorithm: Option<Algorithm>,
    pub auth_issuer: Option<String>,
    pub auth_audience: Audiences,
    pub auth_audience_claim: String,
    pub auth_audience_optional: bool,
    pub auth_claim_prefix: String,
    pub auth_sessions: Templates,
    pub cors_origins: Origins,

    pub redis_url: Option<Secret>,
    #[serde(with = "humantime_serde")]
    pub redis_timeout: Duration,
    pub redis_tls_name: Option<String>,
    pub redis_tls_certificate: Option<PathBuf>,
    pub redis_tls_key: Option<PathBuf>,
    #[serde(with = "humantime_serde")]
    pub slowest_poll: Duration,
    pub stream_key: KeyPattern,
    pub event_field: String,
    pub checkpoint_key: KeyPattern,
    pub checkpoint_every: u64,
    #[serde(with = "humantime_serde")]
    pub checkpoint_ttl: Duration,

    pub index: bool,
    #[serde(with = "humantime_serde")]
    pub index_lease: Duration,
    #[serde(with = "humantime_serde")]
    pub slowest_sweep: Duration,
    #[serde(with = "humantime_serde")]
    pub stall_after: Duration,
    pub activity_key: String,

    pub archive_url: Option<Secret>,
    #[serde(with = "humantime_serde")]
    pub archive_after: Duration,
    pub archive_size: ByteSize,
    #[serde(with = "humantime_serde")]
    pub archive_timeout: Duration,

    pub repeated_prompt: RepeatedPrompt,
    #[serde(with = "humantime_serde")]
    pub gap_wait: Duration,
    #[serde(with = "humantime_serde")]
    pub linger: Duration,
    #[serde(with = "humantime_serde")]
    pub ping_interval: Duration,
    #[serde(with = "humantime_serde")]
    pub stall_timeout: Duration,
    #[serde(with = "humantime_serde")]
    pub request_timeout: Duration,
    #[serde(with = "humantime_serde")]
    pub idle_timeout: Duration,
    #[serde(with = "humantime_serde")]
    pub drain: Duration,

    pub max_event_size: ByteSize,
    pub max_nesting: usize,
    pub max_request_size: ByteSize,
    pub max_request_events: NonZeroUsize,
    pub max_viewers: NonZeroUsize,
    pub max_viewers_per_session: NonZeroUsize,
    pub max_gap_entries: usize,
    pub max_gap_size: ByteSize,
    pub max_cold_loads: NonZeroUsize,
    pub max_session_memory: ByteSize,
    pub max_response_memory: ByteSize,
    pub max_memory_log_size: ByteSize,
    pub max_index_memory: ByteSize,
    pub max_activity_entries: NonZeroUsize,

    #[serde(skip_serializing)]
    pub plugin: Vec<Plugin>,
}

impl Default for Settings {
    fn default() -> Self {
        let limits = Limits::default();
        let count = |count| NonZeroUsize::new(count).unwrap_or(NonZeroUsize::MIN);
        Self {
            listen: ([127, 0, 0, 1], 8080).into(),
            threads: None,
            viewer: true,
            log_level: "info".into(),
            log_format: LogFormat::Text,
            metrics_listen: None,
            no_auth: false,
            no_auth_all_routes: false,
            auth_secret: None,
            auth_public_key: None,
            auth_jwks_url: None,
            auth_jwks_refresh: Duration::from_secs(5 * 60),
            auth_algorithm: None,
            auth_issuer: None,
            auth_audience: Audiences::default(),
            auth_audience_claim: "aud".into(),
            auth_audience_optional: false,
            auth_claim_prefix: String::new(),
            auth_sessions: Templates::default(),
            cors_origins: Origins::default(),
            redis_url: None,
            redis_timeout: Duration::from_secs(5),
            redis_tls_name: None,
            redis_tls_certificate: None,
            redis_tls_key: None,
            slowest_poll: Duration::from_secs(1),
            stream_key: KeyPattern::new("agent:", ":events"),
            event_field: "event".into(),
            checkpoint_key: KeyPattern::new("foldgate:", ":checkpoint"),
            checkpoint_every: 10_000,
            checkpoint_ttl: Duration::from_secs(24 * 60 * 60),
            index: false,
            index_lease: Duration::from_secs(5),
            slowest_sweep: Duration::from_secs(5),
            stall_after: Duration::from_secs(60),
            activity_key: "foldgate:activity".into(),
            archive_url: None,
            archive_after: Duration::from_secs(60 * 60),
            archive_size: ByteSize::mib(16),
            archive_timeout: Duration::from_secs(10),
            repeated_prompt: RepeatedPrompt::default(),
            gap_wait: Duration::from_secs(2),
            linger: Duration::from_secs(30),
            ping_interval: Duration::from_secs(15),
            stall_timeout: Duration::from_secs(60),
            request_timeout: Duration::from_secs(30),
            // It outlasts the load balancers that reuse a connection longest, for 600 s.
            idle_timeout: Duration::from_secs(620),
            drain: Duration::from_secs(5),
            max_event_size: ByteSize(limits.event_bytes as u64),
            max_nesting: limits.nesting,
            max_request_size: ByteSize::mib(64),
            max_request_events: count(100_000),
            max_viewers: count(100_000),
            max_viewers_per_session: count(20_000),
            max_gap_entries: limits.gap_entries,
            max_gap_size: ByteSize(limits.gap_bytes as u64),
            max_cold_loads: count(16),
            max_session_memory: ByteSize::gib(2),
            max_response_memory: ByteSize::mib(256),
            max_memory_log_size: ByteSize::mib(512),
            max_index_memory: ByteSize::mib(256),
            max_activity_entries: count(100_000),
            plugin: Vec::new(),
        }
    }
}

impl Settings {
    fn check(&self) -> anyhow::Result<()> {
        const LONGEST: Duration = Duration::from_secs(365 * 24 * 60 * 60);
        let most = Limits::MAX_NESTING;
        ensure!(
            (1..=most).contains(&self.max_nesting),
            "setting `max-nesting` must be from 1 to {most}"
        );
        ensure!(
            !["", "seq"].contains(&&*self.event_field),
            "setting `event-field` cannot be empty or `seq`"
        );
        ensure!(
            self.stream_key != self.checkpoint_key,
            "settings `stream-key` and `checkpoint-key` must differ"
        );
        for (name, duration, may_be_zero) in [
            ("auth-jwks-refresh", self.auth_jwks_refresh, false),
            ("redis-timeout", self.redis_timeout, false),
            ("checkpoint-ttl", self.checkpoint_ttl, false),
            ("ping-interval", self.ping_interval, false),
            ("stall-timeout", self.stall_timeout, false),
            ("request-timeout", self.request_timeout, false),
            ("idle-timeout", self.idle_timeout, false),
            ("slowest-poll", self.slowest_poll, false),
            ("index-lease", self.index_lease, false),
            ("slowest-sweep", self.slowest_sweep, false),
            ("stall-after", self.stall_after, false),
            ("archive-after", self.archive_after, false),
            ("archive-timeout", self.archive_timeout, false),
            ("gap-wait", self.gap_wait, true),
            ("linger", self.linger, true),
            ("drain", self.drain, true),
        ] {
            ensure!(
                may_be_zero || duration.as_millis() > 0,
                "setting `{name}` must be at least 1ms"
            );
            ensure!(duration <= LONGEST, "setting `{name}` must be at most a year");
        }
        ensure!(
            self.index_lease >= Duration::from_millis(100),
            "setting `index-lease` must be at least 100ms"
        );
        ensure!(self.archive_size.0 > 0, "setting `archive-size` cannot be 0");
        let tag = self.activity_hash_tag();
        ensure!(
            !tag.is_empty() && !tag.contains('}'),
            "setting `activity-key` cannot be empty, or have a `}}` that ends no hash tag"
        );
        self.check_access()
    }

    /// The part of the `activity-key` that decides its slot in a cluster.
    pub fn activity_hash_tag(&self) -> &str {
        hash_tag(&self.activity_key)
    }

    pub fn threads(&self) -> usize {
        self.threads
            .or_else(|| std::thread::available_parallelism().ok())
            .map_or(1, NonZeroUsize::get)
    }

    pub fn limits(&self) -> Limits {
        let mut limits = Limits::default();
        limits.event_bytes = bytes(self.max_event_size);
        limits.nesting = self.max_nesting;
        limits.gap_entries = self.max_gap_entries;
        limits.gap_bytes = bytes(self.max_gap_size);
        limits
    }

    /// `base` with the plugins of the settings file, and its way of reading a repeated prompt.
    pub fn registry(&self, base: &Registry) -> anyhow::Result<Registry> {
        // The default must not undo what a program has chosen for its own registry.
        let base = match self.repeated_prompt {
            RepeatedPrompt::Rewind => base.clone(),
            chosen => base.clone().with_repeated_prompt(chosen),
        };
        self.plugin.iter().cloned().try_fold(base, Registry::with).context("cannot add a plugin")
    }
}

pub fn bytes(size: ByteSize) -> usize {
    size.0.try_into().unwrap_or(usize::MAX)
}

#[cfg(test)]
mod tests {
    use figment::providers::{Format, Toml};
    use serde_json::{Map, Value, json};

    use super::*;

    const FILE: &str = include_str!("../../../config/foldgate.toml");

    #[test]
    fn the_shipped_file_lists_every_setting_at_its_default() {
        let defaults = json!(Settings::default());
        assert_eq!(json!(Toml::from_str::<Settings>(FILE).unwrap()), defaults);
        let listed: Map<String, Value> = Toml::from_str(FILE).unwrap();
        for (key, default) in defaults.as_object().unwrap() {
            if default.is_null() {
                let example = FILE.lines().find(|line| line.starts_with(&format!("# {key} = ")));
                let example = example.unwrap_or_else(|| panic!("`{key}` has no example"));
                assert!(!json!(Toml::from_str::<Settings>(&example[2..]).unwrap())[key].is_null());
            } else {
                assert!(listed.contains_key(key), "`{key}` is not listed");
            }
        }
    }

    #[test]
    fn the_shipped_plugin_example_loads() {
        let example = FILE[FILE.find("\n# [[plugin]]").unwrap()..].replace("\n# ", "\n");
        let settings: Settings = Toml::from_str(&example).unwrap();
        let base = Registry::built_in();
        assert_ne!(settings.registry(&base).unwrap().fingerprint(), base.fingerprint());
    }
}
