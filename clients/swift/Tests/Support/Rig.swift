import Foundation

@testable import Foldgate

/// A client of a `Server`, whose timers go off only when the test says so.
struct Rig {
  let server: Server
  let timers = Timers()
  let app = NotificationCenter()
  var client: FoldgateClient

  init(path: String = "", pausesInBackground: Bool = true, token: FoldgateClient.TokenProvider? = nil) throws {
    server = try Server()
    let gateway = URL(string: server.address.absoluteString + path) ?? server.address
    client = FoldgateClient(gateway: gateway, pausesInBackground: pausesInBackground, token: token)
    client.sleep = timers.sleep
    client.notifications = app
  }

  /// Follows a session until it is live on these frames.
  func live(_ frames: String = snapshot([node("a")])) async throws -> (Watch, Request) {
    let watch = Watch(client.session("s"))
    let request = try await server.next().stream(frames)
    try await watch.until { $0.connection == .live }
    return (watch, request)
  }

  /// Lets the wait before a retry pass, and gives the request that follows.
  func retried() async throws -> Request {
    try await timers.fire { $0 < .seconds(20) }
    return try await server.next()
  }

  func post(_ name: String) { app.post(name: Notification.Name("UIApplication\(name)Notification"), object: nil) }
}

actor Timers {
  private var waiting: [(delay: Duration, bell: AsyncStream<Void>.Continuation)] = []

  @Sendable func sleep(_ delay: Duration) async {
    let (rings, bell) = AsyncStream.makeStream(of: Void.self)
    if Task.isCancelled { return }
    await withTaskCancellationHandler {
      waiting.append((delay, bell))
      for await _ in rings { return }
    } onCancel: {
      bell.finish()
    }
  }

  /// Waits for a timer that fits and has not been cancelled, sets it off, and gives its delay.
  @discardableResult func fire(where fits: @Sendable (Duration) -> Bool) async throws -> Duration {
    while true {
      try await eventually { waiting.contains { fits($0.delay) } }
      guard let index = waiting.firstIndex(where: { fits($0.delay) }) else { continue }
      let (delay, bell) = waiting.remove(at: index)
      if case .enqueued = bell.yield() { return delay }
    }
  }
}

/// One loop over a feed, for as long as this lives.
final class Watch {
  let feed: Feed
  private var iterator: Feed.AsyncIterator?
  private var latest: Snapshot?

  init(_ feed: Feed) {
    self.feed = feed
    iterator = feed.makeAsyncIterator()
  }

  func stop() { iterator = nil }

  struct NeverCame: Error, CustomStringConvertible {
    let last: Snapshot?
    var description: String {
      guard let last else { return "No snapshot came." }
      return "The last snapshot was \(last.connection), after \(String(describing: last.failure)), with \(last.keys)."
    }
  }

  @discardableResult func until(_ condition: (Snapshot) -> Bool) async throws -> Snapshot {
    while true {
      if let latest, condition(latest) { return latest }
      guard let next = await iterator?.next() else { throw NeverCame(last: latest) }
      latest = next
    }
  }

  func failure() async throws -> Failure? { try await until { $0.connection == .retrying }.failure }
}
