#if canImport(Darwin) || FOLDGATE_OBSERVATION
  import Observation
  import Testing

  @testable import Foldgate

  @available(iOS 17, macOS 14, tvOS 17, *)
  @MainActor @Test(.timeLimit(.minutes(1))) func anObservedFeedTellsOfChangesUntilItsTaskEnds() async throws {
    let rig = try Rig()
    let observed = ObservedFeed(rig.client.session("s"))
    let task = Task { await observed.follow() }
    let request = try await rig.server.next().stream(snapshot([node("a")]))
    try await eventually { observed.snapshot.connection == .live }

    try await confirmation { changed in
      withObservationTracking {
        _ = observed.snapshot
      } onChange: {
        changed()
      }
      request.send(patch(append("a", "!")))
      try await eventually { observed.snapshot.texts == ["Hi!"] }
    }
    task.cancel()
    await task.value
    #expect(observed.snapshot.connection == .idle)
    try await eventually { request.isClosedByClient }
  }
#endif
