/// The nodes of a view, in the order to show them. Use a node's `key` as its identity, since an `id` may repeat.
public struct Nodes: RandomAccessCollection, Sendable {
  /// Each snapshot shares its unchanged pages with the one before, so a token does not copy the whole chat.
  final class Page: Sendable {
    static let size = 64
    let nodes: [ViewNode]

    init(_ nodes: [ViewNode]) { self.nodes = nodes }
  }

  private(set) var pages: [Page]
  private let indexByKey: [JSON.Name: Int]
  private let rowIndices: [Int]
  private let runIndex: Int?

  public var startIndex: Int { 0 }
  public let endIndex: Int

  public subscript(index: Int) -> ViewNode { pages[index / Page.size].nodes[index % Page.size] }

  /// The node with that key.
  public subscript(key key: String) -> ViewNode? { indexByKey[JSON.Name(key)].map { self[$0] } }

  /// What to draw: the chat's nodes, or a list's summaries, without those that are hidden.
  public var rows: some RandomAccessCollection<ViewNode> & Sendable { Rows(nodes: self) }

  /// What the agent is doing. It needs the `status` target.
  public var run: ViewNode.RunData? {
    if let runIndex, case .run(let run) = self[runIndex].content { run } else { nil }
  }

  private struct Rows: RandomAccessCollection, Sendable {
    let nodes: Nodes
    var startIndex: Int { 0 }
    var endIndex: Int { nodes.rowIndices.count }
    subscript(index: Int) -> ViewNode { nodes[nodes.rowIndices[index]] }
  }

  init(_ unordered: [ViewNode] = []) {
    let nodes = unordered.sorted { ($0.anchorSeq, JSON.Name($0.key)) < ($1.anchorSeq, JSON.Name($1.key)) }
    pages = stride(from: 0, to: nodes.count, by: Page.size).map { Page(Array(nodes[$0...].prefix(Page.size))) }
    indexByKey = Dictionary(nodes.indices.map { (JSON.Name(nodes[$0].key), $0) }) { $1 }
    rowIndices = nodes.indices.filter { nodes[$0].isInWindow && nodes[$0].visibility != .hidden }
    runIndex = nodes.firstIndex { $0.kind == "run" }
    endIndex = nodes.count
  }

  /// Replaces, adds, or for `nil` removes, the node of each key.
  mutating func update(_ changes: [JSON.Name: ViewNode?]) {
    var stayingPut: [(index: Int, node: ViewNode)] = []
    for (key, node) in changes {
      guard let node, let index = indexByKey[key], node.hasSamePlace(as: self[index]) else {
        self = Nodes(filter { changes[JSON.Name($0.key)] == nil } + changes.values.compactMap { $0 })
        return
      }
      stayingPut.append((index, node))
    }
    for (index, node) in stayingPut {
      var page = pages[index / Page.size].nodes
      page[index % Page.size] = node
      pages[index / Page.size] = Page(page)
    }
  }
}

extension ViewNode {
  /// Whether the node counts toward a `window`.
  var isInWindow: Bool { target == .chat || target == .summaries }

  fileprivate func hasSamePlace(as other: ViewNode) -> Bool {
    (anchorSeq, kind, target, visibility) == (other.anchorSeq, other.kind, other.target, other.visibility)
  }
}
