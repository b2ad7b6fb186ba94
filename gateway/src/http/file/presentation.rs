//! Whether a browser shows a file or saves it, and under which name.
//!
//! A producer chose the file's media type and name, and may have had them from a model or a stranger.

use axum::http::{HeaderName, header};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

/// Raster images, audio and video. They are listed one by one, since a browser takes any type that
/// ends in `+xml` for a document, and a playlist makes it load other addresses.
#[rustfmt::skip]
const SHOWN: &[&str] = &[
    "image/apng", "image/avif", "image/bmp", "image/gif", "image/heic", "image/heif", "image/jpeg",
    "image/jpg", "image/jxl", "image/png", "image/tiff", "image/webp",
    "audio/aac", "audio/aiff", "audio/flac", "audio/mp3", "audio/mp4", "audio/mpeg", "audio/ogg",
    "audio/opus", "audio/wav", "audio/wave", "audio/webm", "audio/x-m4a", "audio/x-wav",
    "video/3gpp", "video/mp4", "video/mpeg", "video/ogg", "video/quicktime", "video/webm",
    "video/x-matroska",
];
/// Under its own type, a script or a style sheet could be loaded as one of the gateway's.
const SAVED: &str = "application/octet-stream";

/// File systems take no longer one, and proxies limit the size of a head.
const LONGEST_NAME: usize = 255;
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'.').remove(b'-').remove(b'_');

/// `Content-Type` and `Content-Disposition`.
pub fn headers(media_type: &str, name: Option<&str>) -> [(HeaderName, String); 2] {
    let essence = media_type.split(';').next().unwrap_or_default().trim();
    let (media_type, disposition) = match SHOWN.iter().find(|it| it.eq_ignore_ascii_case(essence)) {
        Some(shown) => (*shown, "inline"),
        None => (SAVED, "attachment"),
    };
    // The form of RFC 8187 needs no quotes, and leaves nothing of the name that means something in a header.
    let name = name.map(file_name).filter(|name| !name.is_empty());
    let name =
        name.map(|name| format!("; filename*=UTF-8''{}", utf8_percent_encode(&name, ESCAPED)));
    [
        (header::CONTENT_TYPE, media_type.into()),
        (header::CONTENT_DISPOSITION, [disposition, &name.unwrap_or_default()].concat()),
    ]
}

/// Without folders and control characters. A long one keeps its end, where its extension is.
fn file_name(name: &str) -> String {
    let name = name.rsplit(['/', '\\']).next().unwrap_or_default();
    let start = name.ceil_char_boundary(name.len().saturating_sub(LONGEST_NAME));
    name[start..].replace(char::is_control, "")
}
