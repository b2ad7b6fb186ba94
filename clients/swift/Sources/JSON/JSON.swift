import Foundation

/// A JSON value, exactly as it came.
///
/// Swift takes "é" and "e" with a combining accent for the same `String`. JSON does not, so names and strings are
/// compared here by their bytes.
public enum JSON: Sendable {
  case null
  case bool(Bool)
  case number(Number)
  case string(String)
  case array([JSON])
  case object([Name: JSON])

  /// The name of an object's member.
  public struct Name: Sendable, Hashable, Comparable, ExpressibleByStringLiteral, CustomStringConvertible {
    public let description: String

    public init(_ name: String) { description = name }
    public init(stringLiteral name: String) { description = name }

    public static func == (a: Name, b: Name) -> Bool { a.description.hasSameBytes(as: b.description) }

    public static func < (a: Name, b: Name) -> Bool {
      a.description.utf8.lexicographicallyPrecedes(b.description.utf8)
    }

    public func hash(into hasher: inout Hasher) {
      for byte in description.utf8 { hasher.combine(byte) }
    }
  }

  /// A number. It keeps its digits, since no one Swift type holds every number that JSON can.
  public struct Number: Sendable, Equatable, CustomStringConvertible {
    public let description: String

    var isPlainInteger: Bool { !description.utf8.contains(where: ".eE".utf8.contains) }

    public static func == (a: Number, b: Number) -> Bool {
      a.description == b.description
        || (!(a.isPlainInteger && b.isPlainInteger) && Double(a.description) == Double(b.description))
    }
  }

  public var bool: Bool? { if case .bool(let value) = self { value } else { nil } }
  public var string: String? { if case .string(let value) = self { value } else { nil } }
  public var array: [JSON]? { if case .array(let value) = self { value } else { nil } }
  public var object: [Name: JSON]? { if case .object(let value) = self { value } else { nil } }
  public var double: Double? { if case .number(let value) = self { Double(value.description) } else { nil } }

  /// The number, if it is whole and an `Int` can hold it.
  public var int: Int? {
    guard case .number(let number) = self else { return nil }
    return number.isPlainInteger ? Int(number.description) : double.flatMap(Int.init(exactly:))
  }

  /// An object's member, or `null` if there is none.
  public subscript(name: String) -> JSON { object?[Name(name)] ?? .null }

  /// An array's item, or `null` if there is none.
  public subscript(index: Int) -> JSON {
    if let array, array.indices.contains(index) { array[index] } else { .null }
  }

  /// Reads the value as a type of your own, such as a plugin's data or an agent's shared state.
  public func decode<Value: Decodable>(_ type: Value.Type) throws -> Value {
    try JSONDecoder().decode(type, from: Data(description.utf8))
  }
}

extension JSON: Equatable {
  public static func == (a: JSON, b: JSON) -> Bool {
    switch (a, b) {
    case (.null, .null): true
    case (.bool(let a), .bool(let b)): a == b
    case (.number(let a), .number(let b)): a == b
    case (.string(let a), .string(let b)): a.hasSameBytes(as: b)
    case (.array(let a), .array(let b)): a == b
    case (.object(let a), .object(let b)): a == b
    default: false
    }
  }
}

extension JSON: CustomStringConvertible {
  /// The value as compact JSON, with members in the order of their names.
  public var description: String {
    switch self {
    case .null: return "null"
    case .bool(let value): return value.description
    case .number(let value): return value.description
    case .string(let value): return value.quoted
    case .array(let items): return "[\(items.map(\.description).joined(separator: ","))]"
    case .object(let members):
      let sorted = members.sorted { $0.key < $1.key }
      return "{\(sorted.map { "\($0.description.quoted):\($1.description)" }.joined(separator: ","))}"
    }
  }
}

extension String {
  fileprivate func hasSameBytes(as other: String) -> Bool {
    utf8.count == other.utf8.count && utf8.elementsEqual(other.utf8)
  }

  fileprivate var quoted: String {
    var text = "\""
    for scalar in unicodeScalars {
      switch scalar {
      case "\"", "\\": text += "\\\(scalar)"
      case ..<" ": text += String(format: "\\u%04x", scalar.value)
      default: text.unicodeScalars.append(scalar)
      }
    }
    return text + "\""
  }
}
