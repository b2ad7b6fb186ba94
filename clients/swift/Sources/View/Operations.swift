extension Nodes {
  /// Applies all of a patch's operations, or throws and applies none.
  mutating func apply(_ operations: [JSON]) throws {
    // The nodes that have been touched so far. One that was removed is `null`.
    var drafts: [JSON.Name: JSON] = [:]

    func edit(by operation: JSON, _ change: (inout JSON) throws -> Void) throws {
      let key: String = try operation.read("key")
      let path: String = try operation.read("path")
      guard var draft = drafts.removeValue(forKey: JSON.Name(key)) ?? self[key: key]?.json, draft != .null else {
        throw Malformed("there is no node \(key)")
      }
      do {
        try draft.edit(at: path, change)
        guard draft["key"] == .string(key) else { throw Malformed("a node cannot change its key") }
      } catch {
        throw Malformed("\(key) at \(path): \(error)")
      }
      drafts[JSON.Name(key)] = draft
    }

    for operation in operations {
      switch try operation.read("op") as String {
      case "put":
        drafts[JSON.Name(try operation["node"].read("key"))] = operation["node"]
      case "remove":
        drafts[JSON.Name(try operation.read("key"))] = .null
      case "set":
        guard let value = operation.object?["value"] else { throw Malformed("a set has no value") }
        try edit(by: operation) { $0 = value }
      case "append":
        try edit(by: operation) { $0 = .string(try String(json: $0) + (operation.read("text") as String)) }
      case let other:
        throw Malformed("there is no operation \(other)")
      }
    }
    update(try drafts.mapValues(ViewNode?.init(json:)))
  }
}
