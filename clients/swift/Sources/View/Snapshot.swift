/// A session or a list at one moment.
public struct Snapshot: Sendable {
  /// Every node that is held. Draw `nodes.rows`.
  public internal(set) var nodes = Nodes()
  /// How many events the view reflects. It is `nil` until the first frame, and 0 for a list.
  public internal(set) var position: Int?
  /// Whether `loadEarlier` has anything to load.
  public internal(set) var hasEarlier = false
  /// Whether the nodes that `loadEarlier` asked for are still to come.
  public internal(set) var isLoadingEarlier = false
  public internal(set) var connection = Connection.idle
  /// Why the last connection ended. It stays until one is live, or is refused.
  public internal(set) var failure: Failure?
  /// Whether the gateway can read the log. While it can't, the view may be behind.
  public internal(set) var log = LogHealth.ok
  /// How many of the log's events are of a type that the gateway doesn't know, as of the last ping.
  public internal(set) var unclaimed = 0
  /// Whether a list may lack sessions, because its index is still being built or a filter has too many to read.
  public internal(set) var isIncomplete = false

  /// Whether the agent is running but has written nothing for `stallAfter`. It needs the `status` target.
  public var isStalled: Bool {
    // The silence of a log that can't be read says nothing about the agent.
    isQuiet && log == .ok && nodes.run?.state == .running
  }

  var isQuiet = false
  var cursor: String?

  public enum Connection: Sendable, Equatable {
    /// Nothing is iterating over the feed.
    case idle
    /// The app is in the background, or `pause` was called.
    case paused
    /// Waiting for a connection's first frame.
    case connecting
    /// Frames are arriving.
    case live
    /// Waiting to connect again. `failure` says why.
    case retrying
    /// The gateway turned the request down, and waiting would not change that.
    case refused(Refusal)
  }
}
