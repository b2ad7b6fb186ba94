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

/// Makes each row a field of [`Settings`], with its default.
macro_rules! table {
    ($($(#[$attribute:meta])* $name:ident: $type:ty = $default:expr;)*) => {
        #[derive(Clone, Debug, Serialize, Deserialize)]
        #[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
        pub struct Settings {
            $($(#[$attribute])* pub $name: $type,)*
        }

        impl Default for Settings {
            fn default() -> Self {
                Self { $($name: $default,)* }
            }
        }
    };
}

table! {
    listen: SocketAddr = ([127, 0, 0, 1], 8080).into();
    threads: Option<NonZeroUsize> = None;
    viewer: bool = true;
    log_level: String = "info".into();
    log_format: LogFormat = LogFormat::Text;
    metrics_listen: Option<SocketAddr> = None;

    no_auth: bool = false;
    no_auth_all_routes: bool = false;
    auth_secret: Option<Secret> = None;
    auth_public_key: Option<PathBuf> = None;
    auth_jwks_url: Option<Secret> = None;
    #[serde(with = "humantime_serde")]
    auth_jwks_refresh: Duration = Duration::from_secs(5 * 60);
    auth_algorithm: Option<Algorithm> = None;
    auth_issuer: Option<String> = None;
    auth_audience: Audiences = Audiences::default();
    auth_audience_claim: String = "aud".into();
    auth_audience_optional: bool = false;
    auth_claim_prefix: String = String::new();
    auth_sessions: Templates = Templates::default();
    cors_origins: Origins = Origins::default();

    redis_url: Option<Secret> = None;
    #[serde(with = "humantime_serde")]
    redis_timeout: Duration = Duration::from_secs(5);
    redis_tls_name: Option<String> = None;
    redis_tls_certificate: Option<PathBuf> = None;
    redis_tls_key: Option<PathBuf> = None;
    #[serde(with = "humantime_serde")]
    slowest_poll: Duration = Duration::from_secs(1);
    stream_key: KeyPattern = KeyPattern::new("agent:", ":events");
    event_field: String = "event".into();
    checkpoint_key: KeyPattern = KeyPattern::new("foldgate:", ":checkpoint");
    checkpoint_every: u64 = 10_000;
    #[serde(with = "humantime_serde")]
    checkpoint_ttl: Duration = Duration::from_secs(24 * 60 * 60);

    index: bool = false;
    #[serde(with = "humantime_serde")]
    index_lease: Duration = Duration::from_secs(5);
    #[serde(with = "humantime_serde")]
    slowest_sweep: Duration = Duration::from_secs(5);
    #[serde(with = "humantime_serde")]
    stall_after: Duration = Duration::from_secs(60);
    activity_key: String = "foldgate:activity".into();

    archive_url: Option<Secret> = None;
    #[serde(with = "humantime_serde")]
    archive_after: Duration = Duration::from_secs(60 * 60);
    archive_size: ByteSize = ByteSize::mib(16);
    #[serde(with = "humantime_serde")]
    archive_timeout: Duration = Duration::from_secs(10);

    #[serde(with = "humantime_serde")]
    erase_after: Option<Duration> = None;

    repeated_prompt: RepeatedPrompt = RepeatedPrompt::default();
    #[serde(with = "humantime_serde")]
    gap_wait: Duration = Duration::from_secs(2);
    #[serde(with = "humantime_serde")]
    linger: Duration = Duration::from_secs(30);
    #[serde(with = "humantime_serde")]
    ping_interval: Duration = Duration::from_secs(15);
    #[serde(with = "humantime_serde")]
    stall_timeout: Duration = Duration::from_secs(60);
    #[serde(with = "humantime_serde")]
    request_timeout: Duration = Duration::from_secs(30);
    /// It outlasts the load balancers that reuse a connection longest, for 600 s.
    #[serde(with = "humantime_serde")]
    idle_timeout: Duration = Duration::from_secs(620);
    #[serde(with = "humantime_serde")]
    drain: Duration = Duration::from_secs(5);

    max_event_size: ByteSize = ByteSize(Limits::default().event_bytes as u64);
    max_nesting: usize = Limits::default().nesting;
    max_request_size: ByteSize = ByteSize::mib(64);
    max_request_events: NonZeroUsize = count(100_000);
    max_viewers: NonZeroUsize = count(100_000);
    max_viewers_per_session: NonZeroUsize = count(20_000);
    max_gap_entries: usize = Limits::default().gap_entries;
    max_gap_size: ByteSize = ByteSize(Limits::default().gap_bytes as u64);
    max_cold_loads: NonZeroUsize = count(16);
    max_session_memory: ByteSize = ByteSize::gib(2);
    max_response_memory: ByteSize = ByteSize::mib(256);
    max_memory_log_size: ByteSize = ByteSize::mib(512);
    max_index_memory: ByteSize = ByteSize::mib(256);
    max_activity_entries: NonZeroUsize = count(100_000);

    #[serde(skip_serializing)]
    plugin: Vec<Plugin> = Vec::new();
}

fn count(count: usize) -> NonZeroUsize {
    NonZeroUsize::new(count).unwrap_or(NonZeroUsize::MIN)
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
        if let Some(after) = self.erase_after {
            ensure!(
                after.as_millis() > 0,
                "setting `erase-after` must be at least 1ms; to erase nothing, leave it out"
            );
            ensure!(after <= 100 * LONGEST, "setting `erase-after` must be under 100 years");
        }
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
