import Foundation

#if canImport(FoundationNetworking)
  import FoundationNetworking
#endif

/// An HTTP response whose body is still arriving. Dropping it closes its connection.
struct Response: Sendable {
  let head: HTTPURLResponse
  /// It throws a `Failure` if the connection breaks.
  let body: AsyncThrowingStream<[UInt8], any Error>

  /// Each request has a `URLSession` to itself. A shared one would hold only a few connections to a host, and would
  /// send a new attempt down the HTTP/2 connection that has just been given up for dead.
  init(to request: URLRequest, configuration: URLSessionConfiguration) async throws {
    let (heads, head) = AsyncThrowingStream.makeStream(of: HTTPURLResponse.self)
    let (pieces, piece) = AsyncThrowingStream.makeStream(of: [UInt8].self)
    let session = URLSession(configuration: configuration, delegate: Relay(head: head, body: piece), delegateQueue: nil)
    let task = session.dataTask(with: request)
    piece.onTermination = { if case .cancelled = $0 { task.cancel() } }
    task.resume()
    session.finishTasksAndInvalidate()
    guard let first = try await heads.first(where: { @Sendable _ in true }) else {
      task.cancel()
      throw CancellationError()
    }
    self.head = first
    body = pieces
  }

  /// The body, or as much of it as passes `limit`.
  func bytes(limit: Int = .max) async throws -> [UInt8] {
    var bytes: [UInt8] = []
    for try await piece in body {
      bytes += piece
      if bytes.count > limit { break }
    }
    try Task.checkCancellation()
    return bytes
  }
}

/// A delegate is the one way to stream a body that Linux has too.
private final class Relay: NSObject, URLSessionDataDelegate, Sendable {
  let head: AsyncThrowingStream<HTTPURLResponse, any Error>.Continuation
  let body: AsyncThrowingStream<[UInt8], any Error>.Continuation

  init(
    head: AsyncThrowingStream<HTTPURLResponse, any Error>.Continuation,
    body: AsyncThrowingStream<[UInt8], any Error>.Continuation
  ) {
    self.head = head
    self.body = body
  }

  func urlSession(_ session: URLSession, dataTask: URLSessionDataTask, didReceive data: Data) {
    sendHead(of: dataTask)
    body.yield(Array(data))
  }

  func urlSession(_ session: URLSession, task: URLSessionTask, didCompleteWithError error: (any Error)?) {
    let failure = error.map {
      Failure(reason: ($0 as? URLError)?.code == .timedOut ? .timeout : .network, detail: $0.localizedDescription)
    }
    sendHead(of: task)
    head.finish(throwing: failure ?? Failure(reason: .http, detail: "The answer is not HTTP."))
    body.finish(throwing: failure)
  }

  /// A redirect is not followed, so that the token goes nowhere but to the gateway.
  func urlSession(
    _ session: URLSession, task: URLSessionTask, willPerformHTTPRedirection response: HTTPURLResponse,
    newRequest request: URLRequest, completionHandler: @escaping @Sendable (URLRequest?) -> Void
  ) {
    completionHandler(nil)
  }

  private func sendHead(of task: URLSessionTask) {
    guard let response = task.response as? HTTPURLResponse else { return }
    head.yield(response)
    head.finish()
  }
}
