import Foundation

/// Stands in for a gateway on a real loopback socket. The test writes each answer by hand.
final class Server: Sendable {
  let address: URL
  private let listener: Int32
  private let requests: AsyncStream<Request>

  init() throws {
    #if canImport(Darwin)
      let listener = socket(AF_INET, SOCK_STREAM, 0)
    #else
      let listener = socket(AF_INET, Int32(SOCK_STREAM.rawValue), 0)
    #endif
    signal(SIGPIPE, SIG_IGN)
    var local = sockaddr_in()
    local.sin_family = sa_family_t(AF_INET)
    local.sin_addr.s_addr = inet_addr("127.0.0.1")
    var size = socklen_t(MemoryLayout<sockaddr_in>.size)
    let isListening = withUnsafeMutablePointer(to: &local) {
      $0.withMemoryRebound(to: sockaddr.self, capacity: 1) {
        bind(listener, $0, size) == 0 && listen(listener, 64) == 0 && getsockname(listener, $0, &size) == 0
      }
    }
    guard isListening, let address = URL(string: "http://127.0.0.1:\(local.sin_port.bigEndian)") else {
      throw POSIXError(.EADDRNOTAVAIL)
    }
    let (requests, arrivals) = AsyncStream.makeStream(of: Request.self)
    (self.address, self.listener, self.requests) = (address, listener, requests)
    Thread.detachNewThread {
      while case let socket = accept(listener, nil, nil), socket >= 0 || errno == EINTR {
        if socket >= 0, let request = Request(socket: socket) { arrivals.yield(request) }
      }
    }
  }

  deinit { stop() }

  /// Refuses connections from now on. The socket is left open, so that no other test is given its number.
  func stop() { shutdown(listener, Int32(SHUT_RDWR)) }

  func next() async throws -> Request {
    for await request in requests { return request }
    throw CancellationError()
  }
}

final class Request: Sendable {
  /// The path and query, as they were sent.
  let target: String
  /// By lower-case name.
  let headers: [String: String]
  private let socket: Int32

  fileprivate init?(socket: Int32) {
    var head: [UInt8] = []
    var byte: UInt8 = 0
    while !head.suffix(4).elementsEqual("\r\n\r\n".utf8) {
      guard read(socket, &byte, 1) == 1 else { return nil }
      head.append(byte)
    }
    let lines = String(decoding: head, as: UTF8.self).split(separator: "\r\n")
    let fields = lines.dropFirst().map { $0.split(separator: ": ", maxSplits: 1, omittingEmptySubsequences: false) }
    target = String(lines[0].split(separator: " ")[1])
    headers = Dictionary(fields.map { ($0[0].lowercased(), $0.dropFirst().joined()) }) { $1 }
    self.socket = socket
  }

  func parameter(_ name: String) -> String? {
    URLComponents(string: target)?.queryItems?.first { $0.name == name }?.value
  }

  @discardableResult func stream(_ frames: String) -> Self {
    send("HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\n\r\n" + frames)
    return self
  }

  func answer(_ status: Int, type: String = "application/problem+json", header: String = "", _ body: String = "") {
    send("HTTP/1.1 \(status) X\r\nContent-Type: \(type)\r\n\(header)Content-Length: \(body.utf8.count)\r\n\r\n\(body)")
    hangUp()
  }

  func send(_ text: String) { try? FileHandle(fileDescriptor: socket).write(contentsOf: Data(text.utf8)) }

  func hangUp() { shutdown(socket, Int32(SHUT_WR)) }

  var isClosedByClient: Bool {
    var byte: UInt8 = 0
    let count = recv(socket, &byte, 1, Int32(MSG_DONTWAIT))
    return count == 0 || (count < 0 && errno == ECONNRESET)
  }
}
