import Foundation
import Testing

@testable import Foldgate

struct JSONTests {
  @Test(arguments: [
    "", " ", "{", "[", "[1,]", "[,1]", "[1 2]", #"{"a":1,}"#, #"{"a" 1}"#, "{a:1}", "01", "1.", ".5", "-", "1e", "+1",
    "tru", "nul l", "NaN", "1 1", #""open"#, #""\"#, #""\x""#, #""\u12""#, #""\u+123""#, "\"\n\"",
  ])
  func rejects(text: String) {
    #expect(throws: Malformed.self) { try parse(text) }
  }

  @Test func keepsEveryCharacter() throws {
    let text = "\u{FEFF}a\0\u{2028}😀/\"\\\u{8}\u{C}\n\r\te\u{301}"
    let parsed = try parse("\"\u{FEFF}" + #"a\u0000\u2028\ud83d\uDE00\/\"\\\b\f\n\r\te\u0301""#)
    #expect(parsed.string.map { Array($0.utf8) } == Array(text.utf8))
    #expect(try parse(parsed.description) == parsed)
    #expect(try parse(#""\ud83d!""#).string == "\u{FFFD}!")
  }

  @Test func tellsApartWhatSwiftTakesForTheSame() throws {
    let object = try parse(#" { "\u00e9" : 1 , "e\u0301" : [ true, null ] } "#)
    #expect(object["\u{E9}"].int == 1)
    #expect(object["e\u{301}"] == .array([.bool(true), .null]))
    #expect(JSON.string("\u{E9}") != .string("e\u{301}"))
  }

  @Test func keepsEveryDigit() throws {
    let text = "[9007199254740993,18446744073709551615,-1.5e-7,40.0,1e999]"
    let numbers = try parse(text)
    #expect(numbers.description == text)
    #expect(numbers.array?.map(\.int) == [9_007_199_254_740_993, nil, nil, 40, nil])
    #expect(numbers[2].double == -1.5e-7)
    #expect(try numbers[3] == parse("40"))
    #expect(try numbers[0] != parse("9007199254740992"))
    #expect(numbers[5] == .null)
  }

  /// Apple gives its worker threads 512 KiB, where Linux gives 8 MiB.
  func onASmallStack(_ work: @escaping @Sendable () throws -> Bool) async throws -> Bool {
    try await withCheckedThrowingContinuation { done in
      let thread = Thread { done.resume(with: Result(catching: work)) }
      thread.stackSize = 512 * 1024
      thread.start()
    }
  }

  @Test(arguments: [120, JSON.maxDepth - 10]) func aDeepValueFitsASmallStack(depth: Int) async throws {
    let nest = { @Sendable in String(repeating: #"{"a":"#, count: depth) + $0 + String(repeating: "}", count: depth) }
    let path = "/data" + String(repeating: "/a", count: depth)
    let isRight = try await onASmallStack {
      let view = try Snapshot(snapshot([node("k", data: nest("1"))]) + patch(set("k", path, "2")))
      return try view.nodes[0].data == parse(nest("2")) && view.nodes[0].data.description == nest("2")
    }
    #expect(isRight)
  }

  @Test func nestedCallsFitASmallStack() async throws {
    let call = #"{"callId":"c","name":"n","arguments":"","status":"running","subCalls":["#
    let data = String(repeating: call, count: 49) + String(repeating: "]}", count: 49)
    let isRight = try await onASmallStack {
      guard case .tool(let tool) = try ViewNode(json: parse(node("k", kind: "tool", data: data))).content else {
        return false
      }
      return Array(sequence(first: tool, next: \.subCalls.first)).count == 49
    }
    #expect(isRight)
  }

  @Test func endlessNestingIsAnError() async {
    await #expect(throws: Malformed.self) {
      try await onASmallStack { try parse(String(repeating: #"[{"a":"#, count: 100_000)) == .null }
    }
  }
}
