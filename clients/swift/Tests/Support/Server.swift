import Foundation
import Testing

/// A socket on a loopback port of its own. It is never shut, since the system would give the port to a test that runs
/// beside this one, and each would get the other's requests.
private struct Port {
  let socket: Int32
  let address: URL
  private var local = sockaddr()

  init() throws {
    #if canImport(Darwin)
      socket = Darwin.socket(AF_INET, SOCK_STREAM, 0)
    #else
      socket = Glibc.socket(AF_INET, Int32(SOCK_STREAM.rawValue), 0)
    #endif
    var any = sockaddr_in()
    any.sin_family = sa_family_t(AF_INET)
    any.sin_addr.s_addr = inet_addr("127.0.0.1")
    local = unsafeBitCast(any, to: sockaddr.self)
    var size = socklen_t(MemoryLayout<sockaddr>.size)
    try #require(bind(socket, &local, size) == 0 && getsockname(socket, &local, &size) == 0)
    let number = unsafeBitCast(local, to: sockaddr_in.self).sin_port.bigEndian
    address = try #require(URL(string: "http://127.0.0.1:\(number)"))
  }

  static func listening() throws -> Port {
    let port = try Port()
    try #require(listen(port.socket, 64) == 0)
    return port
  }

  /// The near end of a connection. macOS ignores, and does not refuse, a call to a port that is only bound.
  static func refusing() throws -> Port {
    let port = try Port()
    var far = try listening().local
    try #require(connect(port.socket, &far, socklen_t(MemoryLayout<sockaddr>.size)) == 0)
    return port
  }
}

/// Stands in for a gateway on a real loopback socket. The test writes each answer by hand.
final class Server: Sendable {
  let address: URL
  private let requests: AsyncStream<Request>

  init() throws {
    signal(SIGPIPE, SIG_IGN)
    let port = try Port.listening()
    let (requests, arrivals) = AsyncStream.makeStream(of: Request.self)
    (self.address, self.requests) = (port.address, requests)
    Thread.detachNewThread {
      while case let socket = accept(port.socket, nil, nil), socket >= 0 || errno == EINTR {
        if socket >= 0, let request = Request(socket: socket) { arrivals.yield(request) }
      }
    }
  }

  /// An address that refuses every connection.
  static func down() throws -> URL { try Port.refusing().address }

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
