//! The OpenAPI document, held against the answers of the real routes.

use foldgate_projection::HistoryFormat;
use reqwest::{Method, RequestBuilder};
use serde_json::{Value, json};

use crate::support::{Gateway, events::prompt, files::InlineFile, saved::run, tokens::*};

struct Documents {
    openapi: Value,
    schema: Value,
}

impl Documents {
    fn resolve<'a>(&'a self, value: &'a Value) -> &'a Value {
        let Some(reference) = value["$ref"].as_str() else { return value };
        let found = match reference.split_once('#') {
            Some(("", pointer)) => self.openapi.pointer(pointer),
            Some(("foldgate.schema.json", pointer)) => self.schema.pointer(pointer),
            _ => None,
        };
        found.unwrap_or_else(|| panic!("{reference} leads nowhere"))
    }

    fn check_references(&self, value: &Value) {
        match self.resolve(value) {
            _ if value["$ref"].is_string() => {}
            Value::Array(items) => items.iter().for_each(|item| self.check_references(item)),
            Value::Object(members) => {
                members.values().for_each(|member| self.check_references(member))
            }
            _ => {}
        }
    }

    /// The answer must have this status, and be as the operation describes it.
    async fn check_answer(&self, operation: &Value, request: RequestBuilder, status: u16) {
        let (name, response) = (&operation["operationId"], request.send().await.unwrap());
        assert_eq!(response.status(), status, "{name}: {}", response.url());
        if matches!(status, 201 | 204) {
            return assert!(operation["responses"][status.to_string()].is_object(), "{name}");
        }
        let media_type =
            response.headers()["content-type"].to_str().unwrap().split(';').next().unwrap();
        let described = self.resolve(&operation["responses"][status.to_string()]);
        let schema = self.resolve(&described["content"][media_type]["schema"]);
        assert!(schema.is_object(), "{name} does not describe {status} as {media_type}");
        if !media_type.ends_with("json") || media_type.ends_with("ndjson") {
            return;
        }
        let parts = schema["allOf"].as_array().map_or(std::slice::from_ref(schema), Vec::as_slice);
        let parts: Vec<_> = parts.iter().map(|part| self.resolve(part)).collect();
        let body: Value = response.json().await.unwrap();
        for field in parts.iter().flat_map(|part| part["required"].as_array().unwrap()) {
            assert!(body.get(field.as_str().unwrap()).is_some(), "{name} lacks {field}");
        }
        for field in body.as_object().unwrap().keys() {
            assert!(
                parts.iter().any(|part| part["properties"][field].is_object()),
                "{name} has {field}"
            );
        }
    }
}

#[tokio::test]
async fn every_route_answers_as_documented_and_every_v1_route_needs_a_token() {
    let documents = Documents {
        openapi: serde_json::from_str(include_str!("../../../../schema/openapi.json")).unwrap(),
        schema: serde_json::from_str(include_str!("../../../../schema/foldgate.schema.json"))
            .unwrap(),
    };
    documents.check_references(&documents.openapi);
    assert_eq!(documents.openapi["info"]["version"], env!("CARGO_PKG_VERSION"));
    let gateway = Gateway::start(&[WITH_SECRET]).await;
    let [token, stranger] = [json!(["s", "spare", "copy", "u:*"]), json!(["t"])].map(|sessions| {
        sign(json!({ "sessions": sessions, "publish": true, "inspect": true, "erase": true }))
    });
    let file = InlineFile::new("application/pdf", 20_000);
    gateway.append_as(&token, "s", &[file.in_prompt("u"), json!({ "type": "unknown" })]).await;
    let key = gateway.view("s", &format!("token={token}")).await.nodes.into_keys().next().unwrap();

    for (path, operations) in documents.openapi["paths"].as_object().unwrap() {
        let (session, success) = match path.rsplit('/').next() {
            Some("{id}" | "purge") => ("spare", 204),
            Some("copy") => ("s", 201),
            _ => ("s", 200),
        };
        let filled = path.replace("{id}", session).replace("{key}", &key);
        let url = gateway.url(&filled.replace("{hash}", &file.hash()));
        for method in [Method::GET, Method::POST, Method::PUT, Method::PATCH, Method::DELETE] {
            let success = if method == Method::DELETE { 204 } else { success };
            let url = match path.rsplit('/').next() {
                Some("sessions") => format!("{url}?prefix=u:"),
                Some("progress") => format!("{url}?writer=w&index=0&from=1-0"),
                Some("history") => format!("{url}?format=anthropic"),
                _ => url.clone(),
            };
            let bare = || match gateway.client.request(method.clone(), &url) {
                request if path == "/v1/stream" => {
                    request.json(&json!({ "watch": [{ "tag": "a", "session": "s" }] }))
                }
                request if path.ends_with("/copy") => request.json(&json!({ "to": "copy" })),
                request if method == Method::POST => request.json(&prompt("Hi")),
                request => request,
            };
            let Some(operation) = operations.get(method.as_str().to_lowercase()) else {
                assert_eq!(status(bare().bearer_auth(&token)).await, 405, "{method} {path}");
                continue;
            };
            let is_open = operation["security"] == json!([]);
            assert_eq!(is_open, !path.starts_with("/v1/"));
            documents.check_answer(operation, bare(), if is_open { 200 } else { 401 }).await;
            documents.check_answer(operation, bare().bearer_auth(&token), success).await;
            if path.contains("{id}") {
                documents.check_answer(operation, bare().bearer_auth(&stranger), 403).await;
            }
            // A route refuses a repeated parameter only if it reads it.
            let parameters = operation["parameters"].as_array().into_iter().flatten();
            for parameter in
                parameters.map(|it| documents.resolve(it)).filter(|it| it["in"] == "query")
            {
                let twice = [(parameter["name"].as_str().unwrap(), "1"); 2];
                documents
                    .check_answer(operation, bare().bearer_auth(&token).query(&twice), 400)
                    .await;
            }
        }
    }
}

#[test]
fn every_format_of_a_history_is_documented() {
    let openapi: Value =
        serde_json::from_str(include_str!("../../../../schema/openapi.json")).unwrap();
    let format = &openapi["paths"]["/v1/sessions/{id}/history"]["get"]["parameters"][1];
    let names = Vec::from_iter(HistoryFormat::ALL.iter().map(ToString::to_string));
    assert_eq!(format["schema"]["enum"], json!(names));
    let help = run(&["project", "--help"], b"").stdout;
    assert!(names.iter().all(|name| help.contains(name)), "{help}");
}
