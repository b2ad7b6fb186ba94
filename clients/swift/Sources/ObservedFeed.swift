// A program that imports Observation fails to link with Swift 6.0 on Linux. The test script works around that.
#if canImport(Darwin) || FOLDGATE_OBSERVATION
  import Observation

  /// A feed for SwiftUI. Keep it in `@State`, and call `follow` from the view's `task`.
  @available(iOS 17, macOS 14, tvOS 17, *)
  @MainActor @Observable
  public final class ObservedFeed {
    /// The feed, for `loadEarlier` and the rest.
    public let feed: Feed
    /// The feed's newest snapshot.
    public private(set) var snapshot = Snapshot()

    public init(_ feed: Feed) { self.feed = feed }

    /// Keeps `snapshot` current until its task is cancelled.
    public func follow() async {
      followers += 1
      for await snapshot in feed { self.snapshot = snapshot }
      followers -= 1
      if followers == 0 { snapshot.connection = .idle }
    }

    @ObservationIgnored private var followers = 0
  }
#endif
