import Foundation

@testable import Foldgate

/// Writes the Swift types for the JSON Schema. It throws at any shape that it does not know how to write.
struct SchemaWriter {
  let schema: JSON

  /// The frames are read by hand, and these few types do not belong under `ViewNode`.
  private static let elsewhere: Set<JSON.Name> = [
    "Snapshot", "Reason", "Patch", "Op", "Ping", "End", "Node", "LogHealth", "EndReason",
  ]

  private var definitions: JSON { schema["$defs"] }

  func source() throws -> String {
    let nested = try members(of: definitions).filter { !Self.elsewhere.contains(JSON.Name($0.name)) }.map(declaration)
    let parts = [
      ["// Generated from schema/foldgate.schema.json by `UPDATE_EXPECT=1 clients/swift/test`. Do not edit."]
        + ["// swift-format-ignore-file"],
      try node(),
      block("extension ViewNode", [try content()] + nested),
      block("extension Snapshot", [try declaration("LogHealth", definitions["LogHealth"])]),
      block("extension Failure", [try declaration("Reason", definitions["EndReason"])]),
    ]
    return parts.joined(separator: [""]).joined(separator: "\n") + "\n"
  }

  private func node() throws -> [String] {
    let (properties, reads) = try fields(of: definitions["Node"])
    return comment(definitions["Node"])
      + block(
        "public struct ViewNode: Sendable, Equatable, Readable",
        [
          properties + [
            "/// The whole node, with any fields that this version does not know.", "public let json: JSON",
          ],
          ["/// Reads a node, as for a preview or a test."]
            + block("public init(json: JSON) throws", [reads + ["self.json = json"]]),
          ["public static func == (a: ViewNode, b: ViewNode) -> Bool { a.json == b.json }"],
        ])
  }

  private func content() throws -> [String] {
    let kinds = try members(of: schema["properties"]["nodes"]["properties"]).map { ($0.name, try type(of: $0.value)) }
    let unknown = ["/// A plugin's kind, a newer one, or data of another shape. Show `label`, or read `data`."]
    let arms = kinds.map { "case \"\($0)\": (try? \($1)(json: data)).map(Content.\(identifier($0))) ?? .unknown" }
    return ["/// A node's `data`, by its `kind`."]
      + block(
        "public enum Content: Sendable, Equatable",
        [kinds.map { "case \(identifier($0))(\($1))" } + unknown + ["case unknown"]])
      + ["", "/// The typed `data`."]
      + block("public var content: Content", [["switch kind {"] + arms + ["default: .unknown", "}"]])
  }

  private func declaration(_ name: String, _ definition: JSON) throws -> [String] {
    if definition["type"].string == "object" {
      let (properties, reads) = try fields(of: definition)
      return comment(definition)
        + block(
          "public struct \(name): Sendable, Equatable, Readable",
          [properties, block("init(json: JSON) throws", [reads])])
    }
    if let variants = definition["anyOf"].array {
      return comment(definition) + (try union(name, of: variants))
    }
    // A struct and not an enum, so that a value from a newer gateway survives.
    let values: [JSON] = try definition["enum"].array?.map { .object(["const": $0]) } ?? definition.read("oneOf")
    let constants = try values.flatMap { value in
      let text: String = try value.read("const")
      return comment(value) + ["public static let \(identifier(text)) = Self(rawValue: \"\(text)\")"]
    }
    return comment(definition)
      + block(
        "public struct \(name): Sendable, Hashable, RawRepresentable, Readable",
        [["public let rawValue: String", "public init(rawValue: String) { self.rawValue = rawValue }"], constants])
  }

  /// Each variant is a `type` with one value, but for the last, which takes every other `type`.
  private func union(_ name: String, of variants: [JSON]) throws -> [String] {
    var cases: [String] = []
    var arms: [String] = []
    for variant in variants.dropLast() {
      let tag: String = try variant["properties"]["type"].read("const")
      let values = try members(of: variant["properties"]).filter { $0.name != "type" }
      guard values.count == 1 else { throw Malformed("\(name) has a variant with several fields") }
      cases.append("case \(identifier(tag))(\(try type(of: values[0].value)))")
      arms.append("case \"\(tag)\": self = .\(identifier(tag))(try json.read(\"\(values[0].name)\"))")
    }
    let other = try type(of: variants.last ?? .null)
    cases.append("case \(other.lowercased())(\(other))")
    arms.append("default: self = .\(other.lowercased())(try \(other)(json: json))")
    let read = block("init(json: JSON) throws", [["switch json[\"type\"].string {"] + arms + ["}"]])
    return block("public enum \(name): Sendable, Equatable, Readable", [cases, read])
  }

  private func fields(of definition: JSON) throws -> (properties: [String], reads: [String]) {
    let required: [String] = try definition.read("required", or: [])
    var (properties, reads): ([String], [String]) = ([], [])
    for (name, field) in try members(of: definition["properties"]) {
      var type = try type(of: field)
      var absent = ""
      // The gateway leaves out a flag that is false and a collection that is empty.
      if !required.contains(name) && !type.hasSuffix("?") {
        if type == "Bool" {
          absent = ", or: false"
        } else if type.hasPrefix("[") {
          absent = type.contains(":") ? ", or: [:]" : ", or: []"
        } else {
          type += "?"
        }
      }
      properties += comment(field) + ["public let \(identifier(name)): \(type)"]
      reads.append("\(identifier(name)) = try json.read(\"\(name)\"\(absent))")
    }
    return (properties, reads)
  }

  private func type(of field: JSON) throws -> String {
    if let reference = field["$ref"].string { return reference.replacingOccurrences(of: "#/$defs/", with: "") }
    if field["anyOf"].array?.count == 2, field["anyOf"][1]["type"].string == "null" {
      return try type(of: field["anyOf"][0]) + "?"
    }
    if field == .bool(true) || field.object?.keys.allSatisfy({ $0 == "description" }) == true { return "JSON" }
    let nullable = field["type"].array?.dropFirst() == [.string("null")]
    let type =
      switch (nullable ? field["type"][0] : field["type"]).string {
      case "string": "String"
      case "boolean": "Bool"
      case "integer": "Int"
      case "number": "Double"
      case "array": "[\(try type(of: field["items"]))]"
      case "object": "[JSON.Name: \(try type(of: field["additionalProperties"]))]"
      default: throw Malformed("there is no Swift type for \(field)")
      }
    return nullable ? type + "?" : type
  }

  private func members(of object: JSON) throws -> [(name: String, value: JSON)] {
    try [JSON.Name: JSON](json: object).sorted { $0.key < $1.key }.map { ($0.description, $1) }
  }

  private func identifier(_ name: String) -> String {
    let words = name.split(separator: "-")
    return words.prefix(1).joined() + words.dropFirst().map(\.capitalized).joined()
  }

  private func comment(_ definition: JSON) -> [String] {
    (definition["description"].string ?? "").split(separator: "\n").map { "/// \($0)" }
  }

  private func block(_ head: String, _ paragraphs: [[String]]) -> [String] {
    ["\(head) {"] + paragraphs.joined(separator: [""]).map { $0.isEmpty ? "" : "  \($0)" } + ["}"]
  }
}
