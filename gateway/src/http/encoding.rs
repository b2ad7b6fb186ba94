//! Whether a caller takes gzip.

use std::convert::Infallible;

use axum::{
    extract::FromRequestParts,
    http::{HeaderMap, HeaderName, header, request::Parts},
    response::AppendHeaders,
};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Encoding {
    Plain,
    Gzip,
}

impl Encoding {
    /// What `Accept-Encoding` allows. A name decides before `*` does, and a weight of 0 refuses.
    pub fn accepted(headers: &HeaderMap) -> Self {
        let lines = headers.get_all(header::ACCEPT_ENCODING).into_iter();
        let list = Vec::from_iter(lines.filter_map(|line| line.to_str().ok())).join(",");
        let list = list.to_ascii_lowercase().replace([' ', '\t'], "");
        let weight = |wanted| {
            let mut items = list.split(',').map(|it| it.split_once(";q=").unwrap_or((it, "1")));
            items.find(|(name, _)| *name == wanted).map(|(_, weight)| weight.parse().unwrap_or(0.0))
        };
        let weight: Option<f32> = weight("gzip").or_else(|| weight("*"));
        if weight > Some(0.0) { Self::Gzip } else { Self::Plain }
    }

    /// For a response that has this encoding.
    pub fn headers(self) -> AppendHeaders<Vec<(HeaderName, &'static str)>> {
        let mut headers = vec![(header::VARY, "accept-encoding")];
        headers.extend((self == Self::Gzip).then_some((header::CONTENT_ENCODING, "gzip")));
        AppendHeaders(headers)
    }
}

impl<S: Sync> FromRequestParts<S> for Encoding {
    type Rejection = Infallible;

    async fn from_request_parts(request: &mut Parts, _: &S) -> Result<Self, Infallible> {
        Ok(Self::accepted(&request.headers))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn gzip_is_used_only_where_the_header_allows_it() {
        let accepted = |lines: &[&str]| {
            let line = |line: &&str| (header::ACCEPT_ENCODING, line.parse().unwrap());
            Encoding::accepted(&lines.iter().map(line).collect())
        };
        let allowing: [&[&str]; 5] = [
            &["gzip, deflate, br"],
            &["br", "GZip"],
            &["br;q=1, gzip ; Q=0.5"],
            &["*"],
            &["*;q=0,gzip"],
        ];
        for lines in allowing {
            assert_eq!(accepted(lines), Encoding::Gzip, "{lines:?}");
        }
        let refusing: [&[&str]; 8] = [
            &[],
            &[""],
            &["identity"],
            &["br, gzipped"],
            &["gzip;q=0"],
            &["*, gzip;q=0.000"],
            &["*;q=0"],
            &["gzip;q=much"],
        ];
        for lines in refusing {
            assert_eq!(accepted(lines), Encoding::Plain, "{lines:?}");
        }
    }
}
