import Foundation

#if canImport(FoundationNetworking)
  import FoundationNetworking
#endif

/// A path under the gateway's address, and its parameters.
struct Route: Sendable {
  var path: [String]
  var query: [String: String?] = [:]
  /// Why it can't be asked for, if it can't.
  var fault: String?
}

/// Makes requests with the token, and turns a bad answer into a `Failure` or a `Refusal`.
struct Gateway: Sendable {
  let address: URL
  let configuration: URLSessionConfiguration
  let token: FoldgateClient.TokenProvider?

  init(address: URL, configuration: URLSessionConfiguration, token: FoldgateClient.TokenProvider?) {
    self.address = address
    self.token = token
    self.configuration = configuration.copy() as? URLSessionConfiguration ?? .ephemeral
    self.configuration.urlCache = nil
    // An app's limit for its ordinary requests would cut a healthy stream short.
    self.configuration.timeoutIntervalForResource = 7 * 24 * 3600
  }

  /// Gives a response of status 200 and of a type that `type` allows, as an `Accept` header.
  /// `refresh` says that the last token is known to be bad.
  func get(_ route: Route, type: String, timeout: TimeInterval, refresh: Bool = false) async throws -> Response {
    var request = URLRequest(url: try url(of: route), cachePolicy: .reloadIgnoringLocalCacheData)
    request.timeoutInterval = timeout
    request.setValue(type, forHTTPHeaderField: "Accept")
    if let bearer = try await bearer(refresh: refresh) {
      request.setValue("Bearer \(bearer)", forHTTPHeaderField: "Authorization")
    }
    try Task.checkCancellation()
    let response = try await Response(to: request, configuration: configuration)
    let status = response.head.statusCode
    if status == 200 {
      let given = response.head.value(forHTTPHeaderField: "Content-Type") ?? "of no type"
      let starts = type.components(separatedBy: ", ").map { String($0.prefix { $0 != "*" }) }
      guard starts.contains(where: given.lowercased().hasPrefix) else {
        throw Failure(reason: .http, detail: "The answer is \(given), and not \(type).")
      }
      return response
    }
    if status == 401, token != nil, !refresh {
      return try await get(route, type: type, timeout: timeout, refresh: true)
    }
    let problem = try? await JSON(parsing: response.bytes(limit: 65536))
    let refusal = Refusal(status: status, detail: problem?["detail"].string)
    if (400..<500).contains(status), status != 408, status != 429 { throw refusal }
    throw Failure(reason: .http, detail: refusal.errorDescription)
  }

  private func bearer(refresh: Bool) async throws -> String? {
    do {
      return try await token?(refresh)
    } catch {
      try Task.checkCancellation()
      throw Failure(reason: .token, detail: (error as? any LocalizedError)?.errorDescription ?? "\(error)")
    }
  }

  private func url(of route: Route) throws -> URL {
    if let fault = route.fault { throw Refusal(status: 400, detail: fault) }
    if let name = route.path.first(where: ["", ".", ".."].contains) {
      throw Refusal(status: 400, detail: "\"\(name)\" can't be part of an address, where it would name another route.")
    }
    let query = route.query.compactMap { name, value in value.map { "\(name)=\(escape($0))" } }.sorted()
    var parts = URLComponents(url: address, resolvingAgainstBaseURL: true) ?? URLComponents()
    let base = parts.percentEncodedPath.split(separator: "/").map(String.init)
    parts.percentEncodedPath = "/" + (base + route.path.map(escape)).joined(separator: "/")
    parts.percentEncodedQuery = query.isEmpty ? nil : query.joined(separator: "&")
    guard let url = parts.url, ["http", "https"].contains(parts.scheme?.lowercased()) else {
      throw Failure(reason: .network, detail: "\(address) is not an http or https address.")
    }
    return url
  }
}

/// Foundation's own sets let through characters that mean something in a URL, such as `/`, `&` and `+`.
private let unreserved = CharacterSet(
  charactersIn: "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-._~")

private func escape(_ text: String) -> String {
  text.addingPercentEncoding(withAllowedCharacters: unreserved) ?? ""
}
