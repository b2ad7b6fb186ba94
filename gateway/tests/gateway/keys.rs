//! Public keys, from a file or from an identity provider.

use std::process::Command;

use futures_util::future::join_all;
use jsonwebtoken::{Algorithm, AlgorithmFamily, EncodingKey, Header, jwk::Jwk};
use reqwest::RequestBuilder;
use serde_json::{Value, json};
use tempfile::NamedTempFile;

use crate::support::{Gateway, WebServer, eventually, tokens::*};

struct KeyPair {
    private_file: NamedTempFile,
    private: EncodingKey,
    public: String,
    algorithm: Algorithm,
}

impl KeyPair {
    fn new(algorithm: Algorithm) -> Self {
        let kind = match algorithm {
            Algorithm::ES256 => "EC -pkeyopt ec_paramgen_curve:P-256",
            Algorithm::ES384 => "EC -pkeyopt ec_paramgen_curve:P-384",
            Algorithm::EdDSA => "ED25519",
            _ => "RSA",
        };
        let pem = openssl(format!("genpkey -algorithm {kind}").split(' '));
        let private = match algorithm.family() {
            AlgorithmFamily::Ec => EncodingKey::from_ec_pem(pem.as_bytes()),
            AlgorithmFamily::Ed => EncodingKey::from_ed_pem(pem.as_bytes()),
            _ => EncodingKey::from_rsa_pem(pem.as_bytes()),
        };
        let private_file = file(&pem);
        let public = openssl(["pkey", "-pubout", "-in", path(&private_file)]);
        Self { private_file, private: private.unwrap(), public, algorithm }
    }

    fn sign(&self, id: &str, changes: Value) -> String {
        let mut header = Header::new(self.algorithm);
        header.kid = Some(id.into());
        // Providers add members of their own, and not only strings.
        header.extras.insert("issued", 1_790_000_000);
        jsonwebtoken::encode(&header, &claims(changes), &self.private).unwrap()
    }

    fn token(&self, id: &str) -> String {
        self.sign(id, json!({ "iss": "provider", "aud": ["foldgate", "another service"] }))
    }

    fn jwk(&self, id: &str) -> Value {
        let mut jwk = json!(Jwk::from_encoding_key(&self.private, self.algorithm).unwrap());
        jwk["kid"] = id.into();
        jwk
    }
}

fn openssl<'a>(arguments: impl IntoIterator<Item = &'a str>) -> String {
    let output = Command::new("openssl").args(arguments).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

fn file(text: &str) -> NamedTempFile {
    let file = NamedTempFile::new().unwrap();
    std::fs::write(&file, text).unwrap();
    file
}

fn path(file: &NamedTempFile) -> &str {
    file.path().to_str().unwrap()
}

fn view(gateway: &Gateway, token: String) -> RequestBuilder {
    gateway.request("/v1/sessions/s/view").bearer_auth(token)
}

async fn trusting(provider: &WebServer, refresh: &str) -> Gateway {
    Gateway::start(&[
        ("auth-jwks-url", &provider.url),
        ("auth-jwks-refresh", refresh),
        ("auth-issuer", "provider"),
        ("auth-audience", "foldgate"),
        ("NO_PROXY", "127.0.0.1"),
    ])
    .await
}

#[tokio::test]
async fn a_file_holds_keys_of_any_kind_each_pinned_to_one_algorithm() {
    use Algorithm::*;
    let pairs = [RS256, ES256, ES256, ES384, EdDSA].map(KeyPair::new);
    let keys = file(&pairs.iter().map(|pair| &*pair.public).collect::<String>());
    let gateway = Gateway::start(&[("auth-public-key", path(&keys))]).await;
    for pair in &pairs {
        assert_eq!(
            status(view(&gateway, pair.sign("any", json!({})))).await,
            200,
            "{:?}",
            pair.algorithm
        );
    }
    assert_refused(view(&gateway, KeyPair::new(ES256).sign("any", json!({}))), 401, "signature")
        .await;
    let [rsa, ..] = pairs;
    let public_key_as_secret = sign_with(&rsa.public, &Header::default(), json!({}));
    assert_refused(view(&gateway, public_key_as_secret), 401, "algorithm").await;

    let (key, plain) = (file(&rsa.public), rsa.sign("any", json!({})));
    let padded = KeyPair { algorithm: PS256, ..rsa }.sign("any", json!({}));
    assert_refused(view(&gateway, padded.clone()), 401, "algorithm").await;
    let pinned =
        Gateway::start(&[("auth-public-key", path(&key)), ("auth-algorithm", "PS256")]).await;
    assert_eq!(status(view(&pinned, padded)).await, 200);
    assert_refused(view(&pinned, plain), 401, "algorithm").await;
}

#[tokio::test]
async fn a_file_that_is_no_fitting_public_key_stops_the_start() {
    let pair = KeyPair::new(Algorithm::ES256);
    let (public, junk) = (file(&pair.public), file("junk"));
    for (path, algorithm, cause) in [
        (path(&pair.private_file), "", "private key"),
        (path(&junk), "", "not a PEM file"),
        (path(&public), "HS256", "a key for [ES256]"),
        ("no-such-file", "", "No such file"),
    ] {
        let error = start_error(&[
            ("FOLDGATE_AUTH_PUBLIC_KEY", path),
            ("FOLDGATE_AUTH_ALGORITHM", algorithm),
        ])
        .await;
        assert!(error.contains("`auth-public-key`") && error.contains(cause), "{error}");
    }
}

#[tokio::test]
async fn a_key_set_is_cached_and_fetched_again_for_an_unknown_id() {
    let (provider, old, new) =
        (WebServer::start().await, KeyPair::new(Algorithm::RS256), KeyPair::new(Algorithm::ES256));
    let shared = json!({ "kty": "oct", "kid": "shared", "k": "c2VjcmV0" });
    provider.answer(200, json!({ "keys": [{ "kty": "unheard-of" }, shared, old.jwk("old")] }));
    let gateway = trusting(&provider, "1h").await;
    assert_eq!(status(view(&gateway, old.token("old"))).await, 200);
    for (changes, cause) in [
        (json!({ "iss": "stranger", "aud": "foldgate" }), "issuer"),
        (json!({ "iss": "provider", "aud": "another service" }), "audience"),
        (json!({ "aud": "foldgate" }), "`iss`"),
        (json!({ "iss": "provider" }), "`aud`"),
    ] {
        assert_refused(view(&gateway, old.sign("old", changes)), 401, cause).await;
    }
    let by_shared_key =
        sign_with("secret", &Header::default(), json!({ "iss": "provider", "aud": "foldgate" }));
    assert_refused(view(&gateway, by_shared_key), 401, "algorithm").await;
    assert_eq!(provider.requests().len(), 1);

    provider.answer(200, json!({ "keys": [new.jwk("new")] }));
    assert_eq!(status(view(&gateway, new.token("new"))).await, 200);
    let made_up = (0..30).map(|id| view(&gateway, new.token(&id.to_string())));
    let retired = view(&gateway, old.token("old"));
    join_all(
        made_up.chain([retired]).map(|request| assert_refused(request, 401, "not in the JWKS")),
    )
    .await;
    assert!(provider.requests().len() <= 6, "{} fetches", provider.requests().len());
}

#[tokio::test]
async fn known_keys_outlast_an_outage_but_not_their_withdrawal() {
    let (provider, pair) = (WebServer::start().await, KeyPair::new(Algorithm::ES256));
    provider.answer(200, "<html>Down for maintenance</html>");
    let gateway = trusting(&provider, "1s").await;
    let token = pair.token("key");
    let query = format!("token={token}");
    let ((), mut stream) = tokio::join!(
        assert_refused(view(&gateway, token.clone()), 503, "JWKS cannot be fetched"),
        gateway.stream("s", &query),
    );
    assert_eq!(stream.next().await.data["reason"], "unavailable");
    let becomes = async |wanted| {
        let answer = async || (status(view(&gateway, token.clone())).await == wanted).then_some(());
        eventually("the key set to be fetched", answer).await;
    };
    provider.answer(200, json!({ "keys": [pair.jwk("key")] }));
    becomes(200).await;

    provider.answer(500, "");
    gateway.process.until_it_says("500 Internal Server Error").await;
    assert_eq!(status(view(&gateway, token.clone())).await, 200);
    provider.answer(200, json!({ "keys": [] }));
    becomes(401).await;
}

/// The claims are those of each provider's own tokens, less some that play no part.
#[tokio::test]
async fn a_providers_default_token_reads_its_users_sessions_and_no_others() {
    let (provider, pair) = (WebServer::start().await, KeyPair::new(Algorithm::RS256));
    let mut key = pair.jwk("k");
    // Entra's keys name no algorithm.
    key.as_object_mut().unwrap().remove("alg");
    (key["key_ops"], key["ext"], key["issuer"]) =
        (json!(["verify"]), json!(true), json!("provider"));
    provider.answer(200, json!({ "keys": [key] }));
    let uuid = "5f0c2a34-9d1e-4c7b-8a55-0b6f3e7d9c21";
    for (claim, sub, mut claims) in [
        (
            "aud",
            "google-oauth2|1087",
            json!({ "aud": ["app", "https://t.auth0.com/userinfo"], "azp": "x" }),
        ),
        ("client_id", uuid, json!({ "client_id": "app", "token_use": "access" })),
        ("azp", "user_2x9", json!({ "azp": "app", "sid": "sess_1", "aud": "ignored" })),
        ("aud", uuid, json!({ "aud": "app", "role": "authenticated", "session_id": uuid })),
        ("aud", "AAb-_3k", json!({ "aud": "app", "oid": uuid, "ver": "2.0" })),
    ] {
        let gateway = Gateway::start(&[
            ("auth-jwks-url", &provider.url),
            ("auth-issuer", "provider"),
            ("auth-audience", "app"),
            ("auth-audience-claim", claim),
            ("auth-sessions", "{sub}:*"),
            ("NO_PROXY", "127.0.0.1"),
        ])
        .await;
        (claims["iss"], claims["sub"], claims["sessions"]) =
            (json!("provider"), json!(sub), Value::Null);
        let get = |path: &str, claims: &Value| {
            gateway.request(path).bearer_auth(pair.sign("k", claims.clone()))
        };
        assert_eq!(
            status(get(&format!("/v1/sessions/{sub}:1/view"), &claims)).await,
            200,
            "{claims}"
        );
        assert_eq!(status(get("/v1/summaries/view", &claims)).await, 200);
        assert_eq!(status(get(&format!("/v1/sessions/{sub}0:1/view"), &claims)).await, 403);
        claims[claim] = json!("another app");
        assert_refused(get("/v1/summaries/view", &claims), 401, "audience").await;
        claims[claim] = Value::Null;
        assert_refused(get("/v1/summaries/view", &claims), 401, claim).await;
    }
}

#[tokio::test]
async fn an_algorithm_that_is_not_supported_is_named() {
    let gateway = Gateway::start(&[WITH_SECRET]).await;
    // {"alg":"ES512"} and {"alg":"none"}
    for (header, name) in
        [("eyJhbGciOiJFUzUxMiJ9", "ES512, is not"), ("eyJhbGciOiJub25lIn0", "none, is not")]
    {
        assert_refused(view(&gateway, format!("{header}.e30.c2ln")), 401, name).await;
    }
}
