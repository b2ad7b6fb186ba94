//! The wire's JSON Schema, generated from the types that are sent.

use schemars::generate::SchemaSettings;
use serde_json::{Map, Value, json};

use crate::{
    assembler::MESSAGE_KIND,
    definitions::{self, BuiltIn},
    history::MessageData,
    view::{End, Patch, Ping, Snapshot, Summary},
};

/// A JSON Schema whose `frames` property gives each SSE event's data, and whose `nodes` property
/// gives the `data` of each built-in kind.
pub fn json_schema() -> Value {
    let mut generator = SchemaSettings::draft2020_12().for_serialize().into_generator();
    let frames = json!({
        "snapshot": generator.subschema_for::<Snapshot>(),
        "patch": generator.subschema_for::<Patch>(),
        "ping": generator.subschema_for::<Ping>(),
        "end": generator.subschema_for::<End>(),
    });
    // The gateway adds it as it writes a frame, which viewers with other tags share.
    for name in ["Snapshot", "Patch", "Ping", "End"] {
        generator.definitions_mut()[name]["properties"]["tag"] = json!({
            "description": "The watch that the frame is for, on a connection that has several.",
            "type": "string",
        });
    }
    let mut nodes: Map<String, Value> = definitions::built_in()
        .into_iter()
        .map(|BuiltIn { kind, schema }| {
            (kind.definition.kind().to_owned(), schema(&mut generator).to_value())
        })
        .collect();
    nodes.insert(MESSAGE_KIND.into(), generator.subschema_for::<MessageData>().to_value());
    nodes.insert(Summary::KIND.into(), generator.subschema_for::<Summary>().to_value());
    let table = |title: &str, properties: Value| {
        let names: Vec<_> = properties.as_object().into_iter().flat_map(Map::keys).collect();
        json!({ "title": title, "type": "object", "required": names, "properties": properties })
    };
    json!({
        "$schema": generator.settings().meta_schema,
        "title": "Foldgate",
        "description": "Frames by SSE event name, and node data by kind. Every list of names may grow.",
        "type": "object",
        "properties": { "frames": table("Frames", frames), "nodes": table("NodeData", nodes.into()) },
        "$defs": generator.take_definitions(true),
    })
}
