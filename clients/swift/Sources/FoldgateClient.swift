import Foundation

#if canImport(FoundationNetworking)
  import FoundationNetworking
#endif

/// A gateway and the way in to it. It holds no connection itself: each `Feed` has its own.
public struct FoldgateClient: Sendable {
  /// Gives the bearer token before each request. `refresh` is true when the last one expired or was refused.
  public typealias TokenProvider = @Sendable (_ refresh: Bool) async throws -> String?

  /// How many of the newest chat nodes or sessions to start with: a number, or `.all`.
  public struct Window: Sendable, ExpressibleByIntegerLiteral {
    let parameter: String

    public static let all = Window(parameter: "all")
    public static func newest(_ count: Int) -> Window { Window(parameter: String(count)) }
  }

  /// A part of a session that the gateway can leave out.
  public enum Part: String, Sendable {
    case reasoning, context, toolArguments, toolResults
  }

  let gateway: Gateway
  let pingTimeout: Duration
  let pausesInBackground: Bool
  let compresses: Bool
  var notifications = NotificationCenter.default
  /// It ends early if its task is cancelled. `Task.sleep` traps on a time that is too far off, hence the year.
  var sleep: @Sendable (Duration) async -> Void = { try? await Task.sleep(for: min($0, .seconds(365 * 86400))) }

  /// - Parameters:
  ///   - gateway: The gateway's address, which may have a path.
  ///   - pingTimeout: How long a silent connection is trusted. Keep it over twice the gateway's `ping-interval`.
  ///   - pausesInBackground: Whether feeds let go of their connections while a UIKit or SwiftUI app is in the
  ///     background. Either way, they connect at once when it comes back. A Mac app is not paused.
  ///   - compress: Whether to ask for streams in gzip. By default it does so only on Linux, where that is tested.
  ///   - configuration: For further headers, cookies or a proxy. Its cache and timeouts are not used.
  ///   - token: Gives the bearer token, if the gateway needs one.
  public init(
    gateway: URL, pingTimeout: Duration = .seconds(40), pausesInBackground: Bool = true, compress: Bool? = nil,
    configuration: URLSessionConfiguration = .ephemeral, token: TokenProvider? = nil
  ) {
    self.gateway = Gateway(address: gateway, configuration: configuration, token: token)
    self.pingTimeout = pingTimeout
    self.pausesInBackground = pausesInBackground
    #if os(Linux)
      compresses = compress ?? true
    #else
      compresses = compress ?? false
    #endif
  }

  /// A live view of one session.
  ///
  /// - Parameters:
  ///   - id: The session's id.
  ///   - targets: The projections to hold. With none, it holds as much of `chat` and `status` as the token allows.
  ///   - window: How many of the newest chat nodes to start with.
  ///   - cadence: The least time between frames of streamed text, up to a second. The gateway's default is 33 ms.
  ///   - hide: Parts for the gateway to leave out.
  ///   - stallAfter: How long a running agent may write nothing before it counts as stalled.
  public func session(
    _ id: String, targets: [ViewNode.Target] = [], window: Window = 50, cadence: Duration? = nil, hide: [Part] = [],
    stallAfter: Duration = .seconds(60)
  ) -> Feed {
    let query = [
      "targets": joined(targets), "window": window.parameter, "hide": joined(hide),
      "cadence": cadence.map { String(format: "%.0f", $0 / .milliseconds(1)) },
    ]
    return Feed(client: self, route: Route(path: ["v1", "sessions", id], query: query), stallAfter: stallAfter)
  }

  /// A live list of sessions, as nodes of the kind `summary` with the newest last. A gateway with no index refuses it
  /// with 404.
  ///
  /// - Parameters:
  ///   - prefix: Only ids that start with it. It ends in `:`. With none, all that the token may read.
  ///   - states: Only sessions in one of these, if there are any. `[.waiting, .failed]` is what needs a person.
  ///   - window: How many of the newest sessions to start with.
  ///   - labels: Only sessions that have all of these, and none of those that begin with `-`. A label that is empty or
  ///     has a comma is refused with 400.
  ///   - search: Only sessions whose titles have each of its words, whatever the case or accents.
  ///   - stalled: Adds the state `stalled` to `states`, so that with no others, only stalled sessions show.
  public func list(
    prefix: String? = nil, states: [ViewNode.RunState] = [], window: Window = 50, labels: [String] = [],
    search: String = "", stalled: Bool = false
  ) -> Feed {
    let states = states + (stalled ? [ViewNode.RunState(rawValue: "stalled")] : [])
    let query = [
      "prefix": prefix, "state": joined(states), "label": labels.isEmpty ? nil : labels.joined(separator: ","),
      "q": search.isEmpty ? nil : search, "window": window.parameter,
    ]
    // A comma would make two labels of one. With an accent after it, it is a comma only as a scalar.
    let fault = labels.first { $0.isEmpty || $0.unicodeScalars.contains(",") }.map {
      "A label is a text that is not empty and has no comma, unlike \"\($0)\"."
    }
    return Feed(client: self, route: Route(path: ["v1", "summaries"], query: query, fault: fault))
  }

  private func joined(_ values: [some RawRepresentable<String>]) -> String? {
    values.isEmpty ? nil : values.map(\.rawValue).joined(separator: ",")
  }
}

extension FoldgateClient.Window {
  public init(integerLiteral count: Int) { self = .newest(count) }
}
