import Testing

@testable import Foldgate

@Suite(.timeLimit(.minutes(1))) struct FeedTests {
  let rig: Rig

  init() throws { rig = try Rig() }

  @Test func loopsShareAConnectionThatEndsWithTheLast() async throws {
    let (one, first) = try await rig.live()
    let two = Watch(one.feed)
    #expect(try await two.until { _ in true }.keys == ["a"])
    one.stop()
    first.send(patch(append("a", "!")))
    try await two.until { $0.texts == ["Hi!"] }
    two.stop()
    try await eventually { first.isClosedByClient }

    let three = Watch(one.feed)
    #expect(try await rig.server.next().parameter("cursor") == "c2")
    #expect(try await three.until { _ in true }.texts == ["Hi!"])
  }

  @Test func leavingALoopFreesItsFeed() async throws {
    weak var freed: Feed?
    let request: Request
    do {
      let feed = rig.client.session("s")
      freed = feed
      async let answered = rig.server.next().stream(snapshot([]))
      for await snapshot in feed where snapshot.connection == .live { break }
      request = try await answered
    }
    try await eventually { freed == nil && request.isClosedByClient }
  }

  @Test func manyFeedsAreLiveAtOnce() async throws {
    var watches: [Watch] = []
    for _ in 0..<12 { watches.append(try await rig.live().0) }
    for watch in watches { #expect(try await watch.until { _ in true }.connection == .live) }
  }

  @Test func pausesInTheBackgroundAndResumesAtOnce() async throws {
    let (watch, first) = try await rig.live()
    rig.post("DidEnterBackground")
    #expect(try await watch.until { $0.connection == .paused }.keys == ["a"])
    try await eventually { first.isClosedByClient }
    rig.post("WillEnterForeground")
    #expect(try await rig.server.next().stream(patch(append("a", "!"))).parameter("cursor") == "c1")
    try await watch.until { $0.connection == .live && $0.texts == ["Hi!"] }
  }

  @Test func aFeedThatStaysInTheBackgroundStillReconnectsOnReturn() async throws {
    let rig = try Rig(pausesInBackground: false)
    let (watch, first) = try await rig.live()
    rig.post("DidEnterBackground")
    first.send(patch(append("a", "!")))
    #expect(try await watch.until { $0.position == 2 }.connection == .live)
    rig.post("WillEnterForeground")
    #expect(try await rig.server.next().parameter("cursor") == "c2")
    watch.stop()
  }

  @Test func aPauseOutlastsTheBackground() async throws {
    let (watch, _) = try await rig.live(snapshot([node("a")], hasEarlier: true))
    watch.feed.pause()
    rig.post("DidEnterBackground")
    rig.post("WillEnterForeground")
    watch.feed.loadEarlier(1)
    #expect(try await watch.until(\.isLoadingEarlier).connection == .paused)
    watch.feed.resume()
    #expect(try await rig.server.next().parameter("window") == "2")
    watch.stop()
  }

  @Test(arguments: ["chat", "summaries"]) func pagesBackFromWhatItHolds(target: String) async throws {
    let held = [run("idle"), node("b", at: 2, target: target), node("c", at: 3, target: target)]
    let (watch, first) = try await rig.live(snapshot(held, hasEarlier: true))
    watch.feed.loadEarlier(10)
    watch.feed.loadEarlier(20)
    let second = try await rig.server.next()
    #expect((second.parameter("window"), second.parameter("cursor")) == ("12", "c1"))
    try await watch.until(\.isLoadingEarlier)
    first.send(patch(append("c", "stale")))
    let earlier = put(node("a", target: target))
    second.stream("event: patch\nid: c1\ndata: {\"position\":1,\"hasEarlier\":false,\"ops\":[\(earlier)]}\n\n")
    let view = try await watch.until { !$0.isLoadingEarlier }
    #expect((view.texts, view.hasEarlier) == (["Hi", "Hi", "Hi"], false))

    watch.feed.loadEarlier()
    watch.feed.reconnect()
    #expect(try await rig.server.next().parameter("window") == "12")
    watch.stop()
  }
}
