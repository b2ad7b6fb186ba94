//! Tokens, and what the gateway says to them.

use jsonwebtoken::{EncodingKey, Header, get_current_timestamp};
use reqwest::RequestBuilder;
use serde_json::{Value, json};

pub const SECRET: &str = "only these tests sign with this secret";
pub const WITH_SECRET: (&str, &str) = ("auth-secret", SECRET);

/// Claims for session `s` that last an hour, with `changes`. A null takes a claim out.
pub fn claims(changes: Value) -> Value {
    let mut claims = json!({ "exp": get_current_timestamp() + 3600, "sessions": ["s"] });
    let members = claims.as_object_mut().unwrap();
    members.extend(changes.as_object().unwrap().clone());
    members.retain(|_, value| !value.is_null());
    claims
}

pub fn sign(changes: Value) -> String {
    sign_with(SECRET, &Header::default(), changes)
}

pub fn sign_with(secret: &str, header: &Header, changes: Value) -> String {
    let key = EncodingKey::from_secret(secret.as_bytes()).unwrap();
    jsonwebtoken::encode(header, &claims(changes), &key).unwrap()
}

pub async fn status(request: RequestBuilder) -> u16 {
    request.send().await.unwrap().status().as_u16()
}

pub async fn assert_refused(request: RequestBuilder, status: u16, cause: &str) {
    let response = request.send().await.unwrap();
    assert_eq!(response.status(), status, "expected: {cause}");
    assert_eq!(response.headers()["content-type"], "application/problem+json");
    let challenge = response.headers().get("www-authenticate").map(|value| value.to_str().unwrap());
    assert_eq!(challenge, (status == 401).then_some(r#"Bearer realm="foldgate""#));
    let problem: Value = response.json().await.unwrap();
    assert!(problem["detail"].as_str().unwrap().contains(cause), "{problem} lacks: {cause}");
}

/// What `serve` says as it refuses to start with these variables.
pub async fn start_error(variables: &[(&str, &str)]) -> String {
    let mut command = super::foldgate();
    command.args(["serve", "--listen", "127.0.0.1:0"]).envs(variables.iter().copied());
    let mut process = super::Process::spawn(&mut command);
    assert_eq!(process.exit().await.code(), Some(1), "{}", process.output());
    process.output()
}
