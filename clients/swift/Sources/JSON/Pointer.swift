extension JSON {
  /// Changes the value at a JSON Pointer, which is `null` if it is a new member or one past an array's end.
  /// After an error `self` is spoilt, so edit a copy.
  mutating func edit(at pointer: String, _ change: (inout JSON) throws -> Void) throws {
    // By bytes, because a "/" and a combining accent after it are one `Character`.
    let segments = pointer.utf8.split(separator: UInt8(ascii: "/"), omittingEmptySubsequences: false)
    guard segments[0].isEmpty, segments.count <= Self.maxDepth else { throw Malformed("the path is not valid") }
    try edit(along: segments.dropFirst().map(unescape)[...], change)
  }

  /// Each container is taken out of `self` while it changes. Swift would otherwise copy it for every operation.
  private mutating func edit(along path: ArraySlice<String>, _ change: (inout JSON) throws -> Void) throws {
    guard let name = path.first else { return try change(&self) }
    switch self {
    case .object(var members):
      self = .null
      try members[Name(name), default: .null].edit(along: path.dropFirst(), change)
      self = .object(members)
    case .array(var items):
      self = .null
      guard let index = Int(name), (0...items.count).contains(index), String(index) == name else {
        throw Malformed("the path is outside an array")
      }
      if index == items.count { items.append(.null) }
      try items[index].edit(along: path.dropFirst(), change)
      self = .array(items)
    default:
      throw Malformed("the path leads nowhere")
    }
  }
}

private func unescape(_ segment: Substring.UTF8View) -> String {
  var bytes: [UInt8] = []
  var afterTilde = false
  for byte in segment {
    if afterTilde && byte == UInt8(ascii: "1") {
      bytes[bytes.count - 1] = UInt8(ascii: "/")
    } else if !(afterTilde && byte == UInt8(ascii: "0")) {
      bytes.append(byte)
    }
    afterTilde = byte == UInt8(ascii: "~")
  }
  return String(decoding: bytes, as: UTF8.self)
}
