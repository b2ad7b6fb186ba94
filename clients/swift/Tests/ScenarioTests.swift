import Foldgate
import Foundation
import Testing

#if canImport(FoundationNetworking)
  import FoundationNetworking
#endif

/// The story in clients/scenario, on a real gateway.
@Suite(.timeLimit(.minutes(5))) struct ScenarioTests {
  let director: String

  init() throws {
    director = try #require(
      ProcessInfo.processInfo.environment["FOLDGATE_SCENARIO"],
      "This test needs a gateway. Run: npx tsx clients/scenario/run.ts clients/swift/test")
  }

  func ask(_ method: String, _ path: String) async throws -> Data {
    var request = URLRequest(
      url: try #require(URL(string: director + path)), cachePolicy: .reloadIgnoringLocalCacheData)
    request.httpMethod = method
    request.timeoutInterval = 120
    let (body, response) = try await URLSession.shared.data(for: request)
    try #require((response as? HTTPURLResponse)?.statusCode == 200, "\(String(decoding: body, as: UTF8.self))")
    return body
  }

  @Test func endsEqualToTheGatewaysView() async throws {
    let start = try JSON(parsing: await ask("POST", "/start"))
    let client = FoldgateClient(gateway: try #require(start["gateway"].string.flatMap(URL.init(string:)))) { refresh in
      String(decoding: try await ask("GET", "/token?refresh=\(refresh)"), as: UTF8.self)
    }
    let session = Watch(
      client.session(try #require(start["session"].string), window: .newest(try #require(start["window"].int))))
    let list = Watch(client.list(prefix: start["prefix"].string))
    let filter = start["filter"]
    let filtered = Watch(
      client.list(
        prefix: start["prefix"].string,
        labels: try #require(filter["label"].array).compactMap(\.string), search: try #require(filter["q"].string),
        stalled: filter["state"][0].string == "stalled"))
    for watch in [session, list, filtered] { try await watch.until { $0.connection == .live } }

    var step = JSON.null
    while step["last"].bool != true {
      step = try JSON(parsing: await ask("POST", "/next"))
      print("Scenario: \(step["name"])")
      session.feed.loadEarlier(try #require(step["loadEarlier"].int))
      for (watch, wanted) in [(session, step["nodes"]), (list, step["list"]), (filtered, step["filtered"])] {
        let snapshot = try await watch.until { $0.connection == .live && $0.nodes.map(\.json) == wanted.array }
        #expect(snapshot.nodes.allSatisfy { $0.content != .unknown })
      }
    }

    let rows = try await session.until { $0.connection == .live }.nodes
    let cut = try #require(rows.first { !$0.truncated.isEmpty })
    guard case .user(let prompt) = cut.content else {
      Issue.record("The node with the picture is no prompt.")
      return
    }
    let picture = try #require(prompt.attachments.first)
    let file = try await session.feed.file(at: try #require(picture.href))
    #expect(file.base64EncodedString() == start["file"].string)
    #expect(picture.size == file.count)
    #expect(cut.at != nil && cut.at == cut.json["at"].int)
  }
}
