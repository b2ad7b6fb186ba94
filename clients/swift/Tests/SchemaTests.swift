import Foundation
import Testing

@testable import Foldgate

struct SchemaTests {
  let schema: JSON

  init() throws {
    schema = try JSON(parsing: Data(contentsOf: repository.appendingPathComponent("schema/foldgate.schema.json")))
  }

  /// Without comments, so that rewording the schema does not call for a Swift toolchain.
  func code(_ source: String) -> [Substring] { source.split(separator: "\n").filter { !$0.contains("///") } }

  @Test func typesAreInStepWithTheSchema() throws {
    let file = repository.appendingPathComponent("clients/swift/Sources/View/Schema.swift")
    let wanted = try SchemaWriter(schema: schema).source()
    if ProcessInfo.processInfo.environment["UPDATE_EXPECT"] == "1" { try Data(wanted.utf8).write(to: file) }
    let changes = code(wanted).difference(from: code(try String(contentsOf: file, encoding: .utf8)))
    #expect(Array(changes) == [], "Run UPDATE_EXPECT=1 clients/swift/test --filter Schema")
  }

  @Test(arguments: [
    ("/properties/nodes/properties/poll", ##"{"$ref":"#/$defs/PlanData"}"##, "case poll(PlanData)"),
    ("/$defs/UserData/properties/mood", #"{"type":["string","null"]}"#, "public let mood: String?"),
    ("/$defs/AssistantStatus/enum/3", #""on-hold""#, #"public static let onHold = Self(rawValue: "on-hold")"#),
  ])
  func anAdditionToTheSchemaChangesThem(path: String, value: String, line: String) throws {
    var grown = schema
    try grown.edit(at: path) { $0 = try parse(value) }
    #expect(try SchemaWriter(schema: grown).source().contains(line))
  }

  func content(_ kind: String, _ data: String) throws -> ViewNode.Content {
    try ViewNode(json: parse(node("k", kind: kind, data: data))).content
  }

  @Test func aReplyKeepsUnknownStatusesAndBlocks() throws {
    let blocks = #"[{"type":"reasoning","text":"Hm"},{"type":"text","text":"Hi"},{"type":"video","name":"v"}]"#
    guard case .assistant(let reply) = try content("assistant", #"{"status":"paused","new":1,"blocks":\#(blocks)}"#),
      case .attachment(let video) = reply.blocks.last
    else { throw Malformed("not a reply that ends in an attachment") }
    #expect(reply.status.rawValue == "paused")
    #expect(reply.blocks.prefix(2) == [.reasoning("Hm"), .text("Hi")])
    #expect((video.type.rawValue, video.name, video.url) == ("video", "v", nil))
  }

  @Test func aSummaryIsTyped() throws {
    let data = #"{"state":"waiting","pendingApprovals":1,"stalled":false,"updatedAt":1790000000000}"#
    guard case .summary(let summary) = try content("summary", data) else { throw Malformed("not a summary") }
    #expect((summary.title, summary.state, summary.updatedAt) == (nil, .waiting, 1_790_000_000_000))
    #expect(summary.labels.isEmpty && summary.meta == nil)
  }

  @Test func aSessionHasItsLabelsAndMeta() throws {
    let data = #"{"labels":["pinned"],"meta":{"readAt":7}}"#
    guard case .session(let session) = try content("session", data) else { throw Malformed("not a session") }
    #expect((session.labels, session.meta?["readAt"]?.int) == (["pinned"], 7))
  }

  @Test func whatIsLeftOutReadsAsFalseOrEmpty() throws {
    guard case .user(let user) = try content("user", #"{"text":"Hi"}"#) else { throw Malformed("not a prompt") }
    #expect((user.steering, user.attachments) == (false, []))
  }

  @Test func aPromptHasItsVersions() throws {
    let data = #"{"text":"Hi","versions":{"answer":{"ids":["a","b"],"shown":1}}}"#
    guard case .user(let user) = try content("user", data) else { throw Malformed("not a prompt") }
    #expect(user.versions?.prompt == nil)
    #expect((user.versions?.answer?.ids, user.versions?.answer?.shown) == (["a", "b"], 1))
  }

  @Test func aCountPastIntIsCapped() throws {
    let data = #"{"attempt":18446744073709551615,"status":"started","message":""}"#
    guard case .retry(let retry) = try content("retry", data) else { throw Malformed("not a retry") }
    #expect(retry.attempt == .max)
  }

  @Test func anUnknownKindKeepsItsData() throws {
    struct Poll: Decodable { let votes: [Int] }
    let poll = try ViewNode(json: parse(node("k", kind: "poll", target: "votes", data: #"{"votes":[1,2]}"#)))
    #expect(poll.content == .unknown)
    #expect(try poll.data.decode(Poll.self).votes == [1, 2])
    #expect(try content("user", #"{"text":7}"#) == .unknown)
  }
}
