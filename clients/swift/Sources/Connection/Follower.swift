import Foundation

/// Keeps one view current: it connects while anybody listens, and connects again whenever that fails.
actor Follower {
  enum Command: Sendable {
    case subscribe(UUID, AsyncStream<Snapshot>.Continuation)
    case unsubscribe(UUID)
    case pause(Pause)
    case resume(Pause)
    case reconnect
    case loadEarlier(Int)
  }

  enum Pause { case asked, background }

  private let client: FoldgateClient
  private let stallAfter: Duration
  private var route: Route
  private var snapshot = Snapshot()
  private var listeners: [UUID: AsyncStream<Snapshot>.Continuation] = [:]
  private var pauses: Set<Pause> = []
  private var failures = 0
  private var tokenExpired = false
  private var attempt: Task<Void, Never>? { didSet { oldValue?.cancel() } }
  /// The one thing waited for: the next sign of life, or the next attempt.
  private var timer: Task<Void, Never>? { didSet { oldValue?.cancel() } }
  private var stallTimer: Task<Void, Never>? { didSet { oldValue?.cancel() } }

  init(client: FoldgateClient, route: Route, stallAfter: Duration) {
    self.client = client
    self.route = route
    self.stallAfter = stallAfter
  }

  func obey(_ command: Command) {
    switch command {
    case .subscribe(let id, let listener):
      listeners[id] = listener
      if listeners.count == 1 { restart() } else { listener.yield(snapshot) }
    case .unsubscribe(let id):
      listeners[id] = nil
      if listeners.isEmpty { restart() }
    case .pause(let pause):
      if pauses.insert(pause).inserted { restart() }
    case .resume(let pause):
      // An app that was suspended with its connection open comes back to a dead one.
      if pauses.remove(pause) != nil || pause == .background { restart() }
    case .reconnect:
      restart()
    case .loadEarlier(let count):
      guard snapshot.hasEarlier, !snapshot.isLoadingEarlier, count > 0 else { return }
      route.query["window"] = String(snapshot.nodes.filter(\.isInWindow).count + min(count, 1_000_000_000))
      snapshot.isLoadingEarlier = true
      restart()
    }
  }

  /// Doubles from 250 ms to 7.5 s, and jitter adds up to as much again.
  static func backoff(after failures: Int) -> Duration {
    .milliseconds(min(7500, 250 << min(failures, 5))) * Double.random(in: 1..<2)
  }

  /// Drops the connection, and makes a new one if one is wanted.
  private func restart() {
    failures = 0
    if listeners.isEmpty {
      disconnect(.idle)
    } else if !pauses.isEmpty {
      disconnect(.paused)
    } else {
      connect()
    }
  }

  private func disconnect(_ connection: Snapshot.Connection) {
    attempt = nil
    timer = nil
    stallTimer = nil
    snapshot.connection = connection
    publish()
  }

  private func retry(_ failure: Failure, noSoonerThan least: Duration? = nil) {
    snapshot.failure = failure
    disconnect(.retrying)
    timer = after(max(least ?? .zero, Self.backoff(after: failures))) { $0.connect() }
    failures += 1
  }

  private func connect() {
    disconnect(.connecting)
    expectSignOfLife()
    var route = route
    route.query["cursor"] = snapshot.cursor
    route.query["compress"] = client.compresses ? "true" : nil
    let refresh = tokenExpired
    tokenExpired = false
    attempt = Task { await follow(route, refresh: refresh) }
  }

  /// Reads one connection to its end. Whatever it awaits may come back after a newer one has begun.
  private func follow(_ route: Route, refresh: Bool) async {
    var reader = FrameReader()
    do {
      // `pingTimeout` tells when a stream is dead, so URLSession's own 60 s must not.
      let response = try await client.gateway.get(route, type: "text/event-stream", timeout: 86400, refresh: refresh)
      for try await bytes in response.body {
        try Task.checkCancellation()
        expectSignOfLife()
        let frames = reader.read(bytes)
        for frame in frames { try receive(frame) }
        if !frames.isEmpty { publish() }
      }
      throw Failure(reason: .network, detail: "The stream was closed.")
    } catch  where Task.isCancelled {
      return
    } catch let refusal as Refusal {
      snapshot.failure = nil
      snapshot.isLoadingEarlier = false
      disconnect(.refused(refusal))
    } catch let failure as Failure {
      retry(failure, noSoonerThan: reader.retry)
    } catch {
      snapshot.cursor = nil
      retry(Failure(reason: .badFrame, detail: "\(error)"))
    }
  }

  private func receive(_ frame: Frame) throws {
    switch try snapshot.apply(frame) {
    case .view(let advanced):
      snapshot.connection = .live
      snapshot.failure = nil
      snapshot.isLoadingEarlier = false
      // A resume that brings no new events is no sign that the agent is alive.
      if advanced { noteQuiet(for: .zero) }
    case .ping(let quiet):
      failures = 0
      noteQuiet(for: quiet)
    case .end(let failure):
      tokenExpired = failure.reason == .tokenExpired
      throw failure
    case nil:
      break
    }
  }

  private func expectSignOfLife() {
    let timeout = client.pingTimeout
    timer = after(timeout) { $0.retry(Failure(reason: .timeout, detail: "Nothing came for \(timeout).")) }
  }

  /// A heartbeat causes no frame, so silence proves nothing. When a stall is due, reconnecting gets a ping at once.
  private func noteQuiet(for quiet: Duration?) {
    stallTimer = nil
    snapshot.isQuiet = quiet.map { $0 >= stallAfter } ?? false
    guard let quiet, !snapshot.isQuiet else { return }
    stallTimer = after(stallAfter - quiet) {
      if $0.snapshot.log == .ok, $0.snapshot.nodes.run?.state == .running { $0.connect() }
    }
  }

  private func after(_ delay: Duration, _ action: @escaping @Sendable (isolated Follower) -> Void) -> Task<Void, Never>
  {
    Task {
      await client.sleep(delay)
      if !Task.isCancelled { action(self) }
    }
  }

  private func publish() {
    for listener in listeners.values { listener.yield(snapshot) }
  }
}
