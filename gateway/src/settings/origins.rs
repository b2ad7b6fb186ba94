//! The origins that CORS allows.

use serde::{Deserialize, Serialize};
use url::{Position, Url};

use super::values::TextOrList;

/// Each is spelled as a browser sends it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(try_from = "TextOrList")]
pub struct Origins(Vec<String>);

impl Origins {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn contains(&self, origin: &[u8]) -> bool {
        self.0.iter().any(|listed| listed.as_bytes() == origin)
    }
}

impl TryFrom<TextOrList> for Origins {
    type Error = String;

    fn try_from(list: TextOrList) -> Result<Self, String> {
        list.items().iter().map(|text| origin(text)).collect::<Result<_, _>>().map(Self)
    }
}

fn origin(text: &str) -> Result<String, String> {
    if text.contains('*') {
        return Err("a wildcard is not allowed, since requests may carry cookies".into());
    }
    let is_bare = |url: &Url| {
        url.has_host()
            && url.username().is_empty()
            && matches!(&url[Position::BeforePath..], "" | "/")
    };
    let url = Url::parse(text).ok().filter(is_bare);
    url.map(|url| url[..Position::BeforePath].into())
        .ok_or_else(|| format!("{text:?} is not an origin such as https://app.example.com"))
}
