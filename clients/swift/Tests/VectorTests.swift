import Foundation
import Testing

@testable import Foldgate

struct VectorTests {
  static let folder = repository.appendingPathComponent("clients/vectors")
  static let files = ((try? FileManager.default.contentsOfDirectory(atPath: folder.path)) ?? []).filter {
    $0.hasSuffix(".jsonl")
  }

  @Test func areFound() { #expect(Self.files.contains("unicode.jsonl")) }

  @Test(arguments: files, [Int.max, 1]) func giveTheServersView(file: String, bytesAtATime: Int) throws {
    var reader = FrameReader()
    var snapshot = Snapshot()
    for line in try Data(contentsOf: Self.folder.appendingPathComponent(file)).split(separator: UInt8(ascii: "\n")) {
      let step = try JSON(parsing: line)
      var rest = Array(try #require(step["sse"].string).utf8)[...]
      while !rest.isEmpty {
        for frame in reader.read(Array(rest.prefix(bytesAtATime))) { _ = try snapshot.apply(frame) }
        rest = rest.dropFirst(bytesAtATime)
      }
      #expect(snapshot.nodes.map(\.json) == step["view"]["nodes"].array)
      #expect(snapshot.position == step["view"]["position"].int)
      #expect(snapshot.hasEarlier == step["view"]["hasEarlier"].bool)
      #expect(snapshot.cursor == step["cursor"].string)
      #expect(snapshot.nodes.allSatisfy { $0.content != .unknown })
    }
  }
}
