import Foundation
import Testing

@testable import Foldgate

@Suite(.timeLimit(.minutes(1))) struct RequestTests {
  @Test func optionsBecomeParameters() async throws {
    let rig = try Rig(path: "/edge/") { _ in "t" }
    let session = Watch(
      rig.client.session(
        "auth0|a@b:1/?#é", targets: [.chat, .state], window: .all, cadence: .milliseconds(100), hide: [.toolResults]))
    let request = try await rig.server.next()
    #expect(
      request.target == "/edge/v1/sessions/auth0%7Ca%40b%3A1%2F%3F%23%C3%A9/stream"
        + "?cadence=100&compress=true&hide=toolResults&targets=chat%2Cstate&window=all")
    #expect((request.headers["authorization"], request.headers["accept"]) == ("Bearer t", "text/event-stream"))
    let list = Watch(rig.client.list(prefix: "a+&|:", states: [.waiting, .failed], window: 5))
    #expect(
      try await rig.server.next().target
        == "/edge/v1/summaries/stream?compress=true&prefix=a%2B%26%7C%3A&state=waiting%2Cfailed&window=5")
    session.stop()
    list.stop()
  }

  @Test func anExpiredTokenIsRefreshedOnce() async throws {
    let rig = try Rig { $0 ? "fresh" : "held" }
    let (watch, first) = try await rig.live()
    first.send(frame("end", #"{"reason":"token-expired"}"#))
    #expect(try await watch.failure()?.reason == .tokenExpired)
    let second = try await rig.retried()
    second.hangUp()
    let third = try await rig.retried()
    #expect(
      [first, second, third].map { $0.headers["authorization"] } == ["Bearer held", "Bearer fresh", "Bearer held"])
    watch.stop()
  }

  @Test func a401IsFinalOnlyForAFreshToken() async throws {
    let rig = try Rig { $0 ? "fresh" : "held" }
    let watch = Watch(rig.client.session("s"))
    for token in ["held", "fresh"] {
      let request = try await rig.server.next()
      #expect(request.headers["authorization"] == "Bearer \(token)")
      request.answer(401, header: "WWW-Authenticate: Bearer realm=\"foldgate\"\r\n", #"{"detail":"It has expired."}"#)
    }
    try await watch.until { $0.connection == .refused(Refusal(status: 401, detail: "It has expired.")) }
    watch.feed.reconnect()
    try await rig.server.next().stream(snapshot([]))
    try await watch.until { $0.connection == .live }
  }

  @Test(arguments: ["", ".", ".."]) func anIdThatWouldNameAnotherRouteIsRefused(id: String) async throws {
    let rig = try Rig()
    let ended = try await Watch(rig.client.session(id)).until { $0.connection != .connecting }
    guard case .refused(let refusal) = ended.connection else { throw CancellationError() }
    #expect(refusal.detail?.contains("another route") == true)
  }

  @Test(arguments: ["", "a,b", "a,\u{301}b"]) func aLabelThatWouldBeAnotherFilterIsRefused(label: String) async throws {
    let rig = try Rig()
    let ended = try await Watch(rig.client.list(labels: [label])).until { $0.connection != .connecting }
    guard case .refused(let refusal) = ended.connection else { throw CancellationError() }
    #expect(refusal.detail?.contains("no comma") == true)
  }

  @Test(arguments: [400, 401, 403, 404]) func aRefusalGivesItsCause(status: Int) async throws {
    let rig = try Rig()
    let watch = Watch(rig.client.list())
    try await rig.server.next().answer(status, #"{"detail":"No."}"#)
    let refused = try await watch.until { $0.connection != .connecting }
    #expect(refused.connection == .refused(Refusal(status: status, detail: "No.")))
  }

  @Test(arguments: [
    (503, "application/problem+json", #"{"detail":"Full."}"#, "HTTP 503: Full."), (502, "text/html", "<p>", "HTTP 502"),
    (429, "text/plain", "", "HTTP 429"), (302, "text/html", "Moved", "HTTP 302"),
    (200, "text/html", "<p>Sign in", "The answer is text/html, and not text/event-stream."),
  ])
  func aPassingErrorIsRetried(status: Int, type: String, body: String, detail: String) async throws {
    let rig = try Rig()
    let watch = Watch(rig.client.session("s"))
    try await rig.server.next().answer(status, type: type, header: "Location: /elsewhere\r\n", body)
    #expect(try await watch.failure() == Failure(reason: .http, detail: detail))
    #expect(try await rig.retried().target == "/v1/sessions/s/stream?compress=true&window=50")
    watch.stop()
  }

  @Test func aTokenThatCannotBeHadIsTheCause() async throws {
    let rig = try Rig { _ in throw Malformed("signed out") }
    #expect(try await Watch(rig.client.session("s")).failure() == Failure(reason: .token, detail: "signed out"))
  }

  @Test func aTokenThatNeverComesIsATimeout() async throws {
    let rig = try Rig { _ in
      try await eventually { false }
      return nil
    }
    let watch = Watch(rig.client.session("s"))
    try await rig.timers.fire { $0 == .seconds(40) }
    #expect(try await watch.failure()?.reason == .timeout)
  }

  @Test func anAddressWithNoSchemeIsNamed() async throws {
    let client = FoldgateClient(gateway: try #require(URL(string: "localhost:8080")))
    #expect(try await Watch(client.session("s")).failure()?.detail == "localhost:8080 is not an http or https address.")
  }

  @Test func aCutValueIsFetchedWholeAndNeverFromACache() async throws {
    let rig = try Rig { $0 ? "fresh" : "held" }
    let feed = rig.client.session("s", hide: [.reasoning])
    let cut = try Snapshot(snapshot([node("tool:1")]) + patch(set("tool:1", "/truncated", #"{"/data/text":9}"#))).nodes[
      0]
    for text in [String(repeating: "é", count: 500_000), "changed"] {
      async let whole = feed.whole(cut)
      try await rig.server.next().answer(401)
      let request = try await rig.server.next()
      #expect(request.target == "/v1/sessions/s/nodes/tool%3A1?hide=reasoning")
      let body = node("tool:1", data: #"{"text":"\#(text)"}"#)
      request.answer(200, type: "application/json", header: "Cache-Control: max-age=600\r\n", body)
      let node = try await whole
      #expect(node.data["text"].string == text)
      #expect(try await feed.whole(node) == node)
    }
    let gone = Task { try await feed.whole(cut) }
    try await rig.server.next().answer(404, #"{"detail":"Gone."}"#)
    await #expect(throws: Refusal(status: 404, detail: "Gone.")) { try await gone.value }

    let abandoned = Task { try await feed.whole(cut) }
    let request = try await rig.server.next()
    abandoned.cancel()
    await #expect(throws: CancellationError.self) { try await abandoned.value }
    try await eventually { request.isClosedByClient }
  }

  @Test func aFileIsFetchedWithHiddenPartsAndAPortalsPageIsNotTakenForIt() async throws {
    let rig = try Rig { $0 ? "fresh" : "held" }
    let feed = rig.client.session("s", hide: [.reasoning])
    let file = Task { try await feed.file(at: "/v1/sessions/s/files/0f") }
    try await rig.server.next().answer(401)
    let request = try await rig.server.next()
    #expect(request.target == "/v1/sessions/s/files/0f?hide=reasoning")
    #expect(request.headers["authorization"] == "Bearer fresh")
    request.answer(200, type: "application/octet-stream", "bytes")
    #expect(try await file.value == Data("bytes".utf8))

    let portal = Task { try await feed.file(at: "/v1/sessions/s/files/0f") }
    try await rig.server.next().answer(200, type: "text/html", "<h1>Sign in</h1>")
    await #expect(throws: Failure.self) { try await portal.value }
  }
}
