import Foundation

/// Why a connection or a request came to nothing. Trying again may mend it.
public struct Failure: LocalizedError, Equatable {
  public let reason: Reason
  /// The cause, in words.
  public let detail: String?

  public var errorDescription: String? { reason.rawValue + (detail.map { ": \($0)" } ?? "") }
}

/// The client's own reasons. The others are the gateway's, from its `end` frame.
extension Failure.Reason {
  /// The gateway could not be reached, or the connection broke.
  public static let network = Self(rawValue: "network")
  /// The answer was a passing error such as 503, a redirect, or not a stream.
  public static let http = Self(rawValue: "http")
  /// Nothing came for `pingTimeout`.
  public static let timeout = Self(rawValue: "timeout")
  /// A frame could not be read or applied. The next connection starts from a snapshot.
  public static let badFrame = Self(rawValue: "bad-frame")
  /// The `token` closure threw.
  public static let token = Self(rawValue: "token")
}

/// The gateway's answer to a request that it will not serve, such as 403 for somebody else's session.
public struct Refusal: LocalizedError, Equatable {
  /// The HTTP status.
  public let status: Int
  /// The gateway's explanation.
  public let detail: String?

  public var errorDescription: String? { "HTTP \(status)" + (detail.map { ": \($0)" } ?? "") }
}
