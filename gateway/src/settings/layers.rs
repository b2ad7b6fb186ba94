//! Where settings come from: a flag beats a variable, which beats the file.

use std::{fs::File, io::read_to_string, path::PathBuf};

use anyhow::{Context, anyhow};
use encoding_rs_io::DecodeReaderBytes;
use figment::{
    Figment, Metadata, Profile, Provider,
    providers::{Format, Serialized, Toml},
    value::{Dict, Map, Value},
};
use serde::Serialize;

use super::Settings;

/// Kept after start-up, so that the file can be read again.
#[derive(Clone, Default)]
pub struct Sources {
    file: Option<PathBuf>,
    flags: Dict,
}

impl Sources {
    /// `flags` serializes to settings by their keys. Those that are `None` were not given.
    pub fn new(file: Option<PathBuf>, flags: &impl Serialize) -> anyhow::Result<Self> {
        let mut flags = Value::serialize(flags)?.into_dict().unwrap_or_default();
        flags.retain(|_, value| !matches!(value, Value::Empty(..)));
        Ok(Self { file, flags })
    }

    pub fn load(&self) -> anyhow::Result<Settings> {
        let mut layers = Figment::new();
        if let Some(path) = &self.file {
            let name = path.display().to_string();
            let text =
                File::open(path).and_then(|file| read_to_string(DecodeReaderBytes::new(file)));
            let text = text.with_context(|| format!("cannot read {name}"))?;
            // The parser's full message quotes the line, which may hold a password.
            let dict = Toml::from_str(&text).map_err(|error| {
                let line = error.span().map_or(1, |span| {
                    text.bytes().take(span.start).filter(|byte| *byte == b'\n').count() + 1
                });
                let cause = Some(error.message()).filter(|cause| !cause.is_empty());
                let cause = cause.unwrap_or("unexpected character").replace('\n', "; ");
                anyhow!("{name} is not valid TOML: line {line}: {cause}")
            })?;
            layers = layers.merge(Layer(name, dict));
        }
        // Only known names are read: Kubernetes sets FOLDGATE_PORT and the like for a service.
        for key in Serialized::defaults(Settings::default())
            .data()?
            .into_values()
            .flat_map(Dict::into_keys)
        {
            let name = format!("FOLDGATE_{}", key.to_uppercase().replace('-', "_"));
            if let Some(value) = std::env::var_os(&name).filter(|value| !value.is_empty()) {
                let value = value.into_string().map_err(|_| anyhow!("{name} is not UTF-8"))?;
                layers = layers.merge(Layer(name, [(key, value.into())].into()));
            }
        }
        layers = layers.merge(Layer("the command line".into(), self.flags.clone()));
        let settings: Settings = layers.extract_lossy().map_err(describe)?;
        settings.check()?;
        Ok(settings)
    }
}

fn describe(error: figment::Error) -> anyhow::Error {
    let source = error.metadata.as_ref().map_or("", |metadata| &metadata.name);
    match &error.kind {
        figment::error::Kind::UnknownField(field, _) if error.path.len() <= 1 => {
            anyhow!("unknown setting `{field}` in {source}")
        }
        kind => {
            // The libraries that parse these do not say what they take.
            let cause = kind
                .to_string()
                .replace("expected parsable string", r#"expected a size, such as "32 MiB""#)
                .replace("expected a duration", r#"expected a duration, such as "2s""#)
                .replace("expected usize", "expected a whole number");
            anyhow!("setting `{}` in {source}: {cause}", error.path.join("."))
        }
    }
}

/// Settings with the name by which an error should call their source.
struct Layer(String, Dict);

impl Provider for Layer {
    fn metadata(&self) -> Metadata {
        Metadata::named(self.0.clone())
    }

    fn data(&self) -> figment::Result<Map<Profile, Dict>> {
        Ok(Profile::Default.collect(self.1.clone()))
    }
}
