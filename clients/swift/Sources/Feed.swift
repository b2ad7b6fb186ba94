import Foundation

/// A live view of one session, or of a list of sessions.
///
///     for await snapshot in client.session("alice:42") { draw(snapshot.nodes.rows) }
///
/// It is connected while any loop runs over it, and the loops share that connection. Each gets the current snapshot
/// first; a slow one skips to the newest. A feed keeps its nodes between loops, and resumes from them.
public final class Feed: AsyncSequence, Sendable {
  /// A queue, because tasks may run in any order, and a `pause` must not overtake the `resume` before it.
  private let commands: AsyncStream<Follower.Command>.Continuation
  private let gateway: Gateway
  private let route: Route

  init(client: FoldgateClient, route: Route, stallAfter: Duration = .seconds(60)) {
    let (queue, commands) = AsyncStream.makeStream(of: Follower.Command.self)
    self.commands = commands
    self.route = route
    gateway = client.gateway
    let stream = Route(path: route.path + ["stream"], query: route.query, fault: route.fault)
    let follower = Follower(client: client, route: stream, stallAfter: stallAfter)
    Task {
      let observers = client.observeApp { commands.yield($0) }
      for await command in queue { await follower.obey(command) }
      observers.forEach(client.notifications.removeObserver)
    }
  }

  deinit { commands.finish() }

  public func makeAsyncIterator() -> AsyncStream<Snapshot>.Iterator {
    let id = UUID()
    let (snapshots, listener) = AsyncStream.makeStream(of: Snapshot.self, bufferingPolicy: .bufferingNewest(1))
    // Holding `self` here keeps the feed alive for as long as the loop.
    listener.onTermination = { _ in self.commands.yield(.unsubscribe(id)) }
    commands.yield(.subscribe(id, listener))
    return snapshots.makeAsyncIterator()
  }

  /// Extends the view by `count` earlier chat nodes or sessions. It does nothing while `isLoadingEarlier`.
  public func loadEarlier(_ count: Int = 50) { commands.yield(.loadEarlier(count)) }

  /// Connects again at once, and asks for the token again. Call it after a refusal, or when the network changes.
  public func reconnect() { commands.yield(.reconnect) }

  /// Lets go of the connection until `resume`. Loops go on waiting.
  public func pause() { commands.yield(.pause(.asked)) }

  /// Undoes `pause`, and connects at once.
  public func resume() { commands.yield(.resume(.asked)) }

  /// Gives the node with none of its values cut. It asks the gateway only if `truncated` names some.
  ///
  /// - Throws: A `Refusal`, such as 404 for a node that has gone, or a `Failure`.
  public func whole(_ node: ViewNode) async throws -> ViewNode {
    guard !node.truncated.isEmpty else { return node }
    let bytes = try await fetch(["nodes", node.key], type: "application/json")
    do {
      return try ViewNode(json: JSON(parsing: bytes))
    } catch {
      throw Foldgate.Failure(reason: .badFrame, detail: "\(error)")
    }
  }

  /// Gives the bytes of the file with this `href`, which an attachment has if the log holds it and it is large.
  ///
  /// - Throws: A `Refusal`, such as 404 once the file's message has been deleted, or a `Failure`.
  public func file(at href: String) async throws -> Data {
    let hash = String(href.split(separator: "/").last ?? "")
    return Data(try await fetch(["files", hash], type: "image/*, audio/*, video/*, application/octet-stream"))
  }

  private func fetch(_ path: [String], type: String) async throws -> [UInt8] {
    let route = Route(path: route.path + path, query: route.query.filter { $0.key == "hide" })
    return try await gateway.get(route, type: type, timeout: 60).bytes()
  }
}

extension FoldgateClient {
  /// UIKit posts these in SwiftUI apps too. They are named by their text so that this needs no UIKit.
  fileprivate func observeApp(_ send: @escaping @Sendable (Follower.Command) -> Void) -> [any NSObjectProtocol] {
    let commands: [String: Follower.Command?] = [
      "UIApplicationDidEnterBackgroundNotification": pausesInBackground ? .pause(.background) : nil,
      "UIApplicationWillEnterForegroundNotification": .resume(.background),
    ]
    return commands.compactMapValues { $0 }.map { name, command in
      notifications.addObserver(forName: Notification.Name(name), object: nil, queue: nil) { _ in send(command) }
    }
  }
}
