/// One server-sent event.
struct Frame: Equatable {
  var event = ""
  var id: String?
  var data: [UInt8] = []
}

/// Cuts a stream into frames. It works on bytes, since a read may end inside a character, and since Swift would
/// also break a line at U+2028.
struct FrameReader {
  /// The last `retry:` that the stream gave.
  private(set) var retry: Duration?
  private var line: [UInt8] = []
  private var frame = Frame()

  /// Gives the frames that these bytes complete.
  mutating func read(_ bytes: [UInt8]) -> [Frame] {
    var frames: [Frame] = []
    var rest = bytes[...]
    while let end = rest.firstIndex(of: UInt8(ascii: "\n")) {
      line += rest[..<end]
      rest = rest[(end + 1)...]
      if line.last == UInt8(ascii: "\r") { line.removeLast() }
      if line.isEmpty {
        if !frame.data.isEmpty { frames.append(frame) }
        frame = Frame()
      } else {
        takeField()
        line = []
      }
    }
    line += rest
    return frames
  }

  private mutating func takeField() {
    let name = line.prefix { $0 != UInt8(ascii: ":") }
    var value = line.dropFirst(name.count + 1)
    if value.first == UInt8(ascii: " ") { value.removeFirst() }
    var text: String { String(decoding: value, as: UTF8.self) }
    switch String(decoding: name, as: UTF8.self) {
    case "event": frame.event = text
    case "id": frame.id = text
    case "retry": retry = UInt32(text).map(Duration.milliseconds) ?? retry
    case "data":
      if !frame.data.isEmpty { frame.data.append(UInt8(ascii: "\n")) }
      frame.data += value
    default: break
    }
  }
}
