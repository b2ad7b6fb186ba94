extension JSON {
  /// Parses UTF-8 text.
  public init(parsing bytes: some Sequence<UInt8>) throws {
    var parser = Parser(bytes: Array(bytes))
    self = try parser.value(depth: 0)
    guard parser.peek() == nil else { throw parser.unexpected }
  }

  /// Well over what the gateway sends, and well under what a thread's 512 KiB stack can take.
  static let maxDepth = 200
}

/// Foundation's parsers will not do: they merge members whose names differ only by Unicode normalisation.
private struct Parser {
  let bytes: [UInt8]
  var offset = 0

  var unexpected: Malformed { Malformed("the JSON is not valid at byte \(offset)") }
  private var current: Unicode.Scalar? { offset < bytes.count ? Unicode.Scalar(bytes[offset]) : nil }

  mutating func value(depth: Int) throws -> JSON {
    guard depth <= JSON.maxDepth else { throw Malformed("the JSON is nested more than \(JSON.maxDepth) deep") }
    if take("[") { return try array(depth: depth) }
    if take("{") { return try object(depth: depth) }
    return try scalar()
  }

  /// The next character that is not white space.
  mutating func peek() -> Unicode.Scalar? {
    while current == " " || current == "\n" || current == "\r" || current == "\t" { offset += 1 }
    return current
  }

  private mutating func take(_ character: Unicode.Scalar) -> Bool {
    peek() == character && skip(character)
  }

  private mutating func skip(_ character: Unicode.Scalar) -> Bool {
    guard current == character else { return false }
    offset += 1
    return true
  }

  private mutating func expect(_ character: Unicode.Scalar) throws {
    guard take(character) else { throw unexpected }
  }

  private mutating func array(depth: Int) throws -> JSON {
    var items: [JSON] = []
    while !take("]") {
      if !items.isEmpty { try expect(",") }
      items.append(try value(depth: depth + 1))
    }
    return .array(items)
  }

  private mutating func object(depth: Int) throws -> JSON {
    var members: [JSON.Name: JSON] = [:]
    while !take("}") {
      if !members.isEmpty { try expect(",") }
      let name = JSON.Name(try string())
      try expect(":")
      members[name] = try value(depth: depth + 1)
    }
    return .object(members)
  }

  private mutating func scalar() throws -> JSON {
    switch peek() {
    case "\"": .string(try string())
    case "t": try word("true", meaning: .bool(true))
    case "f": try word("false", meaning: .bool(false))
    case "n": try word("null", meaning: .null)
    default: try number()
    }
  }

  private mutating func word(_ word: String, meaning value: JSON) throws -> JSON {
    for character in word.unicodeScalars where !skip(character) { throw unexpected }
    return value
  }

  private mutating func number() throws -> JSON {
    let start = offset
    _ = skip("-")
    if !skip("0") { try digits() }
    if skip(".") { try digits() }
    if skip("e") || skip("E") {
      _ = skip("+") || skip("-")
      try digits()
    }
    return .number(JSON.Number(description: String(decoding: bytes[start..<offset], as: UTF8.self)))
  }

  private mutating func digits() throws {
    let start = offset
    while let current, current >= "0", current <= "9" { offset += 1 }
    guard offset > start else { throw unexpected }
  }

  private mutating func string() throws -> String {
    try expect("\"")
    var text = ""
    while true {
      let start = offset
      while let current, current != "\"", current != "\\", current >= " " { offset += 1 }
      text += String(decoding: bytes[start..<offset], as: UTF8.self)
      if skip("\"") { return text }
      // Escapes are UTF-16, in which a character may take two in a row.
      var units: [UInt16] = []
      while skip("\\") { units.append(try escape()) }
      guard !units.isEmpty else { throw unexpected }
      text += String(decoding: units, as: UTF16.self)
    }
  }

  private static let escapes: [Unicode.Scalar: UInt16] = [
    "\"": 0x22, "\\": 0x5C, "/": 0x2F, "b": 0x08, "f": 0x0C, "n": 0x0A, "r": 0x0D, "t": 0x09,
  ]

  private mutating func escape() throws -> UInt16 {
    if let current, let unit = Self.escapes[current], skip(current) { return unit }
    guard skip("u") else { throw unexpected }
    var unit: UInt16 = 0
    for _ in 0..<4 {
      guard let current, let digit = Character(current).hexDigitValue else { throw unexpected }
      unit = unit << 4 | UInt16(digit)
      offset += 1
    }
    return unit
  }
}
