import Foundation

@testable import Foldgate

let repository = (0..<5).reduce(URL(fileURLWithPath: #filePath)) { url, _ in url.deletingLastPathComponent() }

func parse(_ text: String) throws -> JSON { try JSON(parsing: text.utf8) }

func node(_ key: String, at anchor: Int = 1, kind: String = "user", target: String = "chat", data: String? = nil)
  -> String
{
  """
  {"key":"\(key)","kind":"\(kind)","id":"1","target":"\(target)","anchorSeq":\(anchor),"location":{},\
  "visibility":"visible","data":\(data ?? #"{"text":"Hi"}"#)}
  """
}

func run(_ state: String) -> String {
  node(
    "run", at: 0, kind: "run", target: "status", data: #"{"state":"\#(state)","pendingApprovals":[],"openTurns":[]}"#)
}

func snapshot(_ nodes: [String], position: Int = 1, hasEarlier: Bool = false) -> String {
  let data = #"{"position":\#(position),"hasEarlier":\#(hasEarlier),"nodes":[\#(nodes.joined(separator: ","))]}"#
  return "event: snapshot\nid: c\(position)\ndata: \(data)\n\n"
}

func patch(_ operations: String..., position: Int = 2) -> String {
  "event: patch\nid: c\(position)\ndata: {\"position\":\(position),\"ops\":[\(operations.joined(separator: ","))]}\n\n"
}

func frame(_ event: String, _ data: String) -> String { "event: \(event)\ndata: \(data)\n\n" }

func put(_ node: String) -> String { #"{"op":"put","node":\#(node)}"# }

func set(_ key: String, _ path: String, _ value: String) -> String {
  #"{"op":"set","key":"\#(key)","path":"\#(path)","value":\#(value)}"#
}

func append(_ key: String, _ text: String, path: String = "/data/text") -> String {
  #"{"op":"append","key":"\#(key)","path":"\#(path)","text":"\#(text)"}"#
}

extension Snapshot {
  init(_ frames: String) throws {
    self.init()
    try feed(frames)
  }

  mutating func feed(_ frames: String) throws {
    var reader = FrameReader()
    for frame in reader.read(Array(frames.utf8)) { _ = try apply(frame) }
  }

  var keys: [String] { nodes.map(\.key) }
  var texts: [String?] { nodes.rows.map { $0.data["text"].string } }
}

/// Polls, for what gives no notice of a change. The test's time limit cancels it.
func eventually(isolation: isolated (any Actor)? = #isolation, _ condition: () -> Bool) async throws {
  while !condition() { try await Task.sleep(for: .milliseconds(5)) }
}
