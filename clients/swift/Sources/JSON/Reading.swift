/// Input that is not what the protocol says.
struct Malformed: Error, CustomStringConvertible {
  let description: String

  init(_ description: String) { self.description = description }
}

/// A type that is read from `JSON`. It shares the strings that it reads, so a long text costs no more than a short one.
protocol Readable {
  init(json: JSON) throws
}

extension JSON: Readable {
  init(json: JSON) { self = json }

  func read<Value: Readable>(_ name: String) throws -> Value {
    guard let object else { throw Malformed("expected an object") }
    do {
      return try Value(json: object[Name(name)] ?? .null)
    } catch {
      throw Malformed("\(name): \(error)")
    }
  }

  func read<Value: Readable>(_ name: String, or absent: Value) throws -> Value {
    self[name] == .null ? absent : try read(name)
  }
}

private func expect<Value>(_ value: Value?, _ what: String) throws -> Value {
  guard let value else { throw Malformed("expected \(what)") }
  return value
}

extension String: Readable {
  init(json: JSON) throws { self = try expect(json.string, "a string") }
}

extension Bool: Readable {
  init(json: JSON) throws { self = try expect(json.bool, "true or false") }
}

extension Double: Readable {
  init(json: JSON) throws { self = try expect(json.double, "a number") }
}

extension Int: Readable {
  /// A producer's count may be as high as 2^64. It is capped, so that it does not make its whole node unreadable.
  init(json: JSON) throws {
    self = try expect(json.int ?? json.double.flatMap { $0 >= Double(Int.max) ? .max : nil }, "an integer")
  }
}

extension Optional: Readable where Wrapped: Readable {
  init(json: JSON) throws { self = json == .null ? .none : .some(try Wrapped(json: json)) }
}

extension Array: Readable where Element: Readable {
  init(json: JSON) throws { self = try expect(json.array, "an array").map(Element.init(json:)) }
}

extension Dictionary: Readable where Key == JSON.Name, Value: Readable {
  init(json: JSON) throws { self = try expect(json.object, "an object").mapValues(Value.init(json:)) }
}

extension Readable where Self: RawRepresentable<String> {
  init(json: JSON) throws { self = try expect(json.string.flatMap(Self.init(rawValue:)), "a string") }
}
