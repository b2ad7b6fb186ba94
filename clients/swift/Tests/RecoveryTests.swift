import Testing

@testable import Foldgate

@Suite(.timeLimit(.minutes(1))) struct RecoveryTests {
  let rig: Rig

  init() throws { rig = try Rig() }

  @Test func resumesFromTheLastWholeFrame() async throws {
    let (watch, first) = try await rig.live()
    first.send(patch(append("a", "!")) + patch(append("a", "lost"), position: 3).dropLast())
    first.hangUp()
    #expect(try await watch.failure()?.reason == .network)
    let second = try await rig.retried()
    #expect(second.parameter("cursor") == "c2")
    #expect(try await watch.until { $0.connection == .connecting }.failure?.reason == .network)
    second.stream(patch(append("a", "?"), position: 3))
    let view = try await watch.until { $0.connection == .live }
    #expect((view.texts, view.failure) == (["Hi!?"], nil))
  }

  @Test func waitsLongerAfterEachFailureUntilAPingComes() async throws {
    let watch = Watch(rig.client.session("s"))
    for least in [250, 500, 1000, 2000, 4000, 7500, 7500] {
      try await rig.server.next().hangUp()
      let delay = try await rig.timers.fire { $0 < .seconds(40) }
      #expect((Duration.milliseconds(least)...Duration.milliseconds(2 * least)).contains(delay))
    }
    try await rig.server.next().stream(snapshot([]) + frame("ping", #"{"log":"ok"}"#)).hangUp()
    #expect(try await rig.timers.fire { $0 < .seconds(40) } <= .milliseconds(500))
    #expect(Set((0..<10).map { _ in Follower.backoff(after: 1000) }).count > 1)
    watch.stop()
  }

  @Test(arguments: ["draining", "newer-reason"]) func anEndSetsTheWaitAndTheCause(reason: String) async throws {
    let (watch, first) = try await rig.live()
    first.send("retry: 9340\n" + frame("end", #"{"reason":"\#(reason)","detail":"Bye."}"#))
    #expect(try await watch.failure() == Failure(reason: .init(rawValue: reason), detail: "Bye."))
    #expect(try await rig.timers.fire { $0 < .seconds(40) } == .milliseconds(9340))
    #expect(try await rig.server.next().parameter("cursor") == "c1")
    watch.stop()
  }

  @Test(arguments: [patch(append("a", "!"), append("missing", "!")), frame("patch", "{")])
  func aBadFrameStartsAfresh(bad: String) async throws {
    let (watch, first) = try await rig.live()
    first.send(bad + patch(append("a", "after"), position: 3))
    let view = try await watch.until { $0.connection == .retrying }
    #expect((view.texts, view.failure?.reason) == (["Hi"], .badFrame))
    #expect(try await rig.retried().stream(snapshot([node("b")])).parameter("cursor") == nil)
    try await watch.until { $0.keys == ["b"] }
    try await eventually { first.isClosedByClient }
  }

  @Test func aSilentConnectionIsDropped() async throws {
    let (watch, first) = try await rig.live()
    try await rig.timers.fire { $0 == .seconds(40) }
    #expect(try await watch.failure()?.reason == .timeout)
    try await eventually { first.isClosedByClient }
    #expect(try await rig.retried().parameter("cursor") == "c1")
    watch.stop()
  }

  @Test func aGatewayThatIsDownIsANetworkFailure() async throws {
    let client = FoldgateClient(gateway: try Server.down())
    let failure = try await Watch(client.session("s")).failure()
    #expect(failure?.reason == .network)
    #expect(failure?.detail?.isEmpty == false)
  }

  @Test func aStallComesBetweenPingsAndEndsWithNewEvents() async throws {
    let (watch, first) = try await rig.live(snapshot([run("running"), node("a")]))
    first.send(frame("ping", #"{"log":"ok","quietMs":53000,"unclaimed":1}"#))
    #expect(try await !watch.until { $0.unclaimed == 1 }.isStalled)
    try await rig.timers.fire { $0 == .seconds(7) }
    let beating = try await rig.server.next().stream(patch(position: 1))
    beating.send(frame("ping", #"{"log":"ok","quietMs":51000,"unclaimed":2}"#))
    #expect(try await !watch.until { $0.unclaimed == 2 }.isStalled)
    try await rig.timers.fire { $0 == .seconds(9) }
    let silent = try await rig.server.next().stream(patch(position: 1))
    silent.send(frame("ping", #"{"log":"ok","quietMs":60000}"#))
    try await watch.until(\.isStalled)

    silent.hangUp()
    #expect(try await watch.failure()?.reason == .network)
    let second = try await rig.retried().stream(patch(position: 1))
    #expect(try await watch.until { $0.connection == .live }.isStalled)
    second.send(patch(append("a", "!")))
    #expect(try await !watch.until { $0.position == 2 }.isStalled)
  }

  @Test(arguments: [
    ("running", #""log":"ok","quietMs":60000"#, true), ("waiting", #""log":"ok","quietMs":60000"#, false),
    ("running", #""log":"unreachable","quietMs":60000"#, false), ("running", #""log":"ok""#, false),
  ])
  func onlyARunningAgentWithAReadableLogStalls(state: String, ping: String, isStalled: Bool) async throws {
    let (watch, _) = try await rig.live(snapshot([run(state)]) + frame("ping", #"{\#(ping),"unclaimed":1}"#))
    #expect(try await watch.until { $0.unclaimed == 1 }.isStalled == isStalled)
  }
}
