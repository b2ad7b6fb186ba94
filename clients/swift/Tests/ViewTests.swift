import Testing

@testable import Foldgate

struct ViewTests {
  @Test(arguments: [
    append("missing", "x"), append("b", "x", path: "/data/list"), append("b", "x", path: "/data/missing"),
    set("b", "/data/list/2", "1"), set("b", "/data/list/-1", "1"), set("b", "/data/list/00", "1"),
    set("b", "/data/list/-", "1"), set("b", "/data/no/such", "1"), set("b", "data", "1"), set("b", "", "null"),
    set("b", "/anchorSeq", #""soon""#), set("b", "/key", #""a""#), put(#"{"key":"c"}"#),
    #"{"op":"set","key":"b","path":"/data"}"#, #"{"op":"move","key":"b"}"#, "7",
    #"{"op":"remove","key":"b"},"# + set("b", "", node("b")),
  ])
  func aPatchThatDoesNotFitChangesNothing(operation: String) throws {
    let before = try Snapshot(snapshot([node("a"), node("b", data: #"{"list":[0]}"#)]))
    var view = before
    #expect(throws: Malformed.self) { try view.feed(patch(append("a", "!"), put(node("new")), operation)) }
    #expect(Array(view.nodes) == Array(before.nodes))
    #expect((view.position, view.cursor) == (1, "c1"))
  }

  @Test func aPatchNeedsASnapshotBeforeIt() {
    #expect(throws: Malformed.self) { try Snapshot(patch(put(node("a")))) }
  }

  @Test func operationsSeeThoseBeforeThem() throws {
    let remove = { #"{"op":"remove","key":"\#($0 as String)"}"# }
    let operations = patch(
      remove("a"), remove("b"), remove("never"), put(node("b")), append("b", "!"), append("b", "?"))
    let view = try Snapshot(snapshot([node("a"), node("b", data: "{}")]) + operations)
    #expect(view.keys == ["b"])
    #expect(view.nodes[key: "b"]?.data["text"].string == "Hi!?")
    #expect(view.nodes[key: "a"] == nil)
  }

  @Test func nodesSortByAnchorAndThenByBytes() throws {
    let top = 1 << 53
    let keys = ["B", "a", "e\u{301}", "z", "\u{E9}", "\u{FF5E}", "😀"]
    var view = try Snapshot(
      snapshot([node("0", at: top - 1), node("1", at: top - 2)] + keys.reversed().map { node($0) }))
    #expect(view.keys.map { JSON.Name($0) } == (keys + ["1", "0"]).map { JSON.Name($0) })
    try view.feed(patch(set("0", "/anchorSeq", "0")))
    #expect(view.keys.first == "0")
  }

  @Test func pointersAreReadAsBytes() throws {
    let sets = patch(set("a", #"/data/e\u0301"#, "2"), set("a", #"/data/\u0301~1\u0301~0\u0301"#, "3"))
    let view = try Snapshot(snapshot([node("a", data: #"{"\u00e9":1}"#)]) + sets)
    #expect(try view.nodes[0].data == parse(#"{"\u00e9":1,"e\u0301":2,"\u0301/\u0301~\u0301":3}"#))
  }

  @Test func rowsLeaveOutStatusAndHiddenNodes() throws {
    var view = try Snapshot(snapshot([run("idle"), node("a"), node("b")]))
    #expect(view.nodes.rows.map(\.key) == ["a", "b"])
    try view.feed(patch(set("a", "/visibility", #""hidden""#), set("b", "/visibility", #""dim""#), put(run("waiting"))))
    #expect(view.nodes.rows.map(\.key) == ["b"])
    #expect(view.nodes.run?.state == .waiting)
  }

  @Test func aTokenCopiesOnePageOfALongChat() throws {
    let before = try Snapshot(snapshot((0..<1000).map { node("n\($0)", at: $0) }))
    var view = before
    try view.feed(patch(append("n999", "!"), set("n999", "/truncated", #"{"/data/text":20000}"#)))
    #expect(zip(view.nodes.pages, before.nodes.pages).filter { $0 !== $1 }.count == 1)
    #expect((before.texts.last, view.texts.last) == ("Hi", "Hi!"))
  }

  @Test func unknownFramesAndFieldsAreIgnored() throws {
    let noise = ": comment\n\nevent: poll\nid: other\ndata: not JSON\n\ndata: 1\n\nretry: soon\nnew: field\n\n"
    let ping = "event:ping\r\ndata:{\"log\":\"slow\",\"new\":1,\r\ndata: \"unclaimed\":3,\"incomplete\":true}\r\n\r\n"
    let view = try Snapshot(snapshot([node("a")]) + noise + ping + patch(set("a", "/new", "true"), position: 1) + noise)
    #expect((view.log.rawValue, view.unclaimed, view.isIncomplete, view.cursor) == ("slow", 3, true, "c1"))
    #expect(view.nodes[0].json["new"].bool == true)
  }
}
