/// What a frame says about the connection, once the snapshot has taken its part.
enum Signal: Equatable {
  /// The view is current. `advanced` says that it reflects other events than before.
  case view(advanced: Bool)
  /// `quiet` is the age of the log's last entry, if that is known.
  case ping(quiet: Duration?)
  case end(Failure)
}

extension Snapshot {
  /// Applies a frame, or throws and changes nothing. A frame of an unknown type gives `nil`.
  mutating func apply(_ frame: Frame) throws -> Signal? {
    guard ["snapshot", "patch", "ping", "end"].contains(frame.event) else { return nil }
    let data = try JSON(parsing: frame.data)
    var next = self
    let signal: Signal
    switch frame.event {
    case "ping":
      next.log = try data.read("log")
      next.unclaimed = try data.read("unclaimed", or: 0)
      next.isIncomplete = try data.read("incomplete", or: false)
      signal = .ping(quiet: try (data.read("quietMs") as Int?).map(Duration.milliseconds))
    case "end":
      signal = .end(Failure(reason: try data.read("reason"), detail: try data.read("detail")))
    default:
      if frame.event == "snapshot" {
        next.nodes = Nodes(try data.read("nodes"))
      } else {
        guard cursor != nil else { throw Malformed("a patch came before any snapshot") }
        try next.nodes.apply(data.read("ops"))
      }
      next.position = try data.read("position") as Int
      next.hasEarlier = try data.read("hasEarlier", or: hasEarlier)
      next.cursor = frame.id
      signal = .view(advanced: next.position != position)
    }
    self = next
    return signal
  }
}
