// Generated from schema/foldgate.schema.json by `UPDATE_EXPECT=1 clients/swift/test`. Do not edit.
// swift-format-ignore-file

/// One row, card or panel of a view. Nodes sort by `anchorSeq`, then by `key`.
public struct ViewNode: Sendable, Equatable, Readable {
  /// A sort integer below 2^53.
  public let anchorSeq: Int
  /// When a chat node began, in Unix milliseconds.
  public let at: Int?
  /// The content, shaped by `kind`.
  public let data: JSON
  /// The producer's id for the thing, where it has one. It may repeat.
  public let id: String
  /// Opaque, URL-safe, stable and unique in the session.
  public let key: String
  /// Says what `data` holds.
  public let kind: String
  /// One line of plain text to show for a kind that the client does not know.
  public let label: String?
  /// Where in the session the node began.
  public let location: Location
  /// The producer's id for the message that a chat node is part of. `chat/rewind` and
  /// `chat/delete` name messages by it.
  public let messageId: String?
  /// What `message/update` has said of a chat node's message.
  public let meta: JSON?
  /// The projection that the node belongs to.
  public let target: Target
  /// The JSON Pointer of each value that was cut short, with its whole size in bytes.
  public let truncated: [JSON.Name: Int]
  /// Whether to draw the node.
  public let visibility: Visibility
  /// The whole node, with any fields that this version does not know.
  public let json: JSON

  /// Reads a node, as for a preview or a test.
  public init(json: JSON) throws {
    anchorSeq = try json.read("anchorSeq")
    at = try json.read("at")
    data = try json.read("data")
    id = try json.read("id")
    key = try json.read("key")
    kind = try json.read("kind")
    label = try json.read("label")
    location = try json.read("location")
    messageId = try json.read("messageId")
    meta = try json.read("meta")
    target = try json.read("target")
    truncated = try json.read("truncated", or: [:])
    visibility = try json.read("visibility")
    self.json = json
  }

  public static func == (a: ViewNode, b: ViewNode) -> Bool { a.json == b.json }
}

extension ViewNode {
  /// A node's `data`, by its `kind`.
  public enum Content: Sendable, Equatable {
    case approval(ApprovalData)
    case assistant(AssistantData)
    case command(CommandData)
    case compaction(CompactionData)
    case composer(ComposerData)
    case context(ContextData)
    case custom(CustomData)
    case message(MessageData)
    case notice(NoticeData)
    case plan(PlanData)
    case retry(RetryData)
    case run(RunData)
    case session(SessionData)
    case state(StateData)
    case subagent(SubagentData)
    case summary(SummaryData)
    case tool(ToolData)
    case tools(ToolsData)
    case turn(TurnData)
    case usage(UsageData)
    case user(UserData)
    case workflow(WorkflowData)
    /// A plugin's kind, a newer one, or data of another shape. Show `label`, or read `data`.
    case unknown
  }

  /// The typed `data`.
  public var content: Content {
    switch kind {
    case "approval": (try? ApprovalData(json: data)).map(Content.approval) ?? .unknown
    case "assistant": (try? AssistantData(json: data)).map(Content.assistant) ?? .unknown
    case "command": (try? CommandData(json: data)).map(Content.command) ?? .unknown
    case "compaction": (try? CompactionData(json: data)).map(Content.compaction) ?? .unknown
    case "composer": (try? ComposerData(json: data)).map(Content.composer) ?? .unknown
    case "context": (try? ContextData(json: data)).map(Content.context) ?? .unknown
    case "custom": (try? CustomData(json: data)).map(Content.custom) ?? .unknown
    case "message": (try? MessageData(json: data)).map(Content.message) ?? .unknown
    case "notice": (try? NoticeData(json: data)).map(Content.notice) ?? .unknown
    case "plan": (try? PlanData(json: data)).map(Content.plan) ?? .unknown
    case "retry": (try? RetryData(json: data)).map(Content.retry) ?? .unknown
    case "run": (try? RunData(json: data)).map(Content.run) ?? .unknown
    case "session": (try? SessionData(json: data)).map(Content.session) ?? .unknown
    case "state": (try? StateData(json: data)).map(Content.state) ?? .unknown
    case "subagent": (try? SubagentData(json: data)).map(Content.subagent) ?? .unknown
    case "summary": (try? SummaryData(json: data)).map(Content.summary) ?? .unknown
    case "tool": (try? ToolData(json: data)).map(Content.tool) ?? .unknown
    case "tools": (try? ToolsData(json: data)).map(Content.tools) ?? .unknown
    case "turn": (try? TurnData(json: data)).map(Content.turn) ?? .unknown
    case "usage": (try? UsageData(json: data)).map(Content.usage) ?? .unknown
    case "user": (try? UserData(json: data)).map(Content.user) ?? .unknown
    case "workflow": (try? WorkflowData(json: data)).map(Content.workflow) ?? .unknown
    default: .unknown
    }
  }

  /// A request for approval or input. The node's `id` is the one to answer with.
  public struct ApprovalData: Sendable, Equatable, Readable {
    /// The reason that was given with the answer.
    public let answer: String?
    /// Who answered it.
    public let by: String?
    public let callId: String?
    /// The producer's own payload.
    public let details: JSON?
    /// Until when it can be answered, as the producer wrote that.
    public let expiresAt: String?
    /// The answers to choose from, where the producer lists them.
    public let options: [ApprovalOption]
    /// The question.
    public let reason: String?
    /// The JSON Schema of the answer.
    public let responseSchema: JSON?
    public let status: ApprovalStatus
    public let toolName: String?

    init(json: JSON) throws {
      answer = try json.read("answer")
      by = try json.read("by")
      callId = try json.read("callId")
      details = try json.read("details")
      expiresAt = try json.read("expiresAt")
      options = try json.read("options", or: [])
      reason = try json.read("reason")
      responseSchema = try json.read("responseSchema")
      status = try json.read("status")
      toolName = try json.read("toolName")
    }
  }

  /// One of the answers that an approval offers.
  public struct ApprovalOption: Sendable, Equatable, Readable {
    /// The id to answer with.
    public let id: String
    /// What it does: `allow-once`, `allow-always`, `reject-once` or `reject-always`.
    public let kind: String
    /// The answer in words.
    public let name: String

    init(json: JSON) throws {
      id = try json.read("id")
      kind = try json.read("kind")
      name = try json.read("name")
    }
  }

  /// What became of a question to a person.
  public struct ApprovalStatus: Sendable, Hashable, RawRepresentable, Readable {
    public let rawValue: String
    public init(rawValue: String) { self.rawValue = rawValue }

    /// It has no answer yet.
    public static let pending = Self(rawValue: "pending")
    /// The answer was yes.
    public static let approved = Self(rawValue: "approved")
    /// The answer was no.
    public static let denied = Self(rawValue: "denied")
    /// It was withdrawn.
    public static let cancelled = Self(rawValue: "cancelled")
    /// It was answered, and the log does not say how.
    public static let resolved = Self(rawValue: "resolved")
  }

  /// A reply from the model. Its tool calls are nodes of their own.
  public struct AssistantData: Sendable, Equatable, Readable {
    public let blocks: [Block]
    /// Who wrote it, where the producer says.
    public let name: String?
    public let status: AssistantStatus
    public let usage: Usage?

    init(json: JSON) throws {
      blocks = try json.read("blocks")
      name = try json.read("name")
      status = try json.read("status")
      usage = try json.read("usage")
    }
  }

  public struct AssistantStatus: Sendable, Hashable, RawRepresentable, Readable {
    public let rawValue: String
    public init(rawValue: String) { self.rawValue = rawValue }

    public static let streaming = Self(rawValue: "streaming")
    public static let complete = Self(rawValue: "complete")
    public static let interrupted = Self(rawValue: "interrupted")
  }

  /// An image, file or cited source.
  public struct Attachment: Sendable, Equatable, Readable {
    /// For a large inline file, the path at which the gateway serves it.
    public let href: String?
    /// The producer's id for it, where its bytes are stored outside the log.
    public let id: String?
    /// Its MIME type.
    public let mediaType: String?
    /// Its file name or title.
    public let name: String?
    /// The size of that file in bytes.
    public let size: Int?
    /// What it is.
    public let type: AttachmentType
    /// Where it is; a `data:` URL if it is inline. Beside `href`, it may end after its comma.
    public let url: String?

    init(json: JSON) throws {
      href = try json.read("href")
      id = try json.read("id")
      mediaType = try json.read("mediaType")
      name = try json.read("name")
      size = try json.read("size")
      type = try json.read("type")
      url = try json.read("url")
    }
  }

  /// What an [`Attachment`] is.
  public struct AttachmentType: Sendable, Hashable, RawRepresentable, Readable {
    public let rawValue: String
    public init(rawValue: String) { self.rawValue = rawValue }

    /// A picture.
    public static let image = Self(rawValue: "image")
    /// Any other file.
    public static let file = Self(rawValue: "file")
    /// A page or document that the model drew on.
    public static let source = Self(rawValue: "source")
    /// A block whose type, given as the `name`, Foldgate does not know. Its content is left out.
    public static let unknown = Self(rawValue: "unknown")
  }

  public enum Block: Sendable, Equatable, Readable {
    case text(String)
    case reasoning(String)
    case attachment(Attachment)

    init(json: JSON) throws {
      switch json["type"].string {
      case "text": self = .text(try json.read("text"))
      case "reasoning": self = .reasoning(try json.read("text"))
      default: self = .attachment(try Attachment(json: json))
      }
    }
  }

  /// A command that a person ran.
  public struct CommandData: Sendable, Equatable, Readable {
    public let args: String
    /// Empty if the start of the command was lost.
    public let name: String
    public let status: CommandStatus
    /// What it answered.
    public let text: String?

    init(json: JSON) throws {
      args = try json.read("args")
      name = try json.read("name")
      status = try json.read("status")
      text = try json.read("text")
    }
  }

  public struct CommandStatus: Sendable, Hashable, RawRepresentable, Readable {
    public let rawValue: String
    public init(rawValue: String) { self.rawValue = rawValue }

    public static let running = Self(rawValue: "running")
    public static let completed = Self(rawValue: "completed")
    public static let failed = Self(rawValue: "failed")
  }

  /// What the model now sees in place of earlier messages. Their nodes stay.
  public struct CompactionData: Sendable, Equatable, Readable {
    /// Empty where the producer gives none that can be read.
    public let summary: String

    init(json: JSON) throws {
      summary = try json.read("summary")
    }
  }

  /// The state of the prompt box.
  public struct ComposerData: Sendable, Equatable, Readable {
    public let mode: ComposerMode
    /// Prompts that the agent or its backend has accepted, and that are not yet in the chat.
    public let queued: [Queued]

    init(json: JSON) throws {
      mode = try json.read("mode")
      queued = try json.read("queued")
    }
  }

  public struct ComposerMode: Sendable, Hashable, RawRepresentable, Readable {
    public let rawValue: String
    public init(rawValue: String) { self.rawValue = rawValue }

    /// The agent is not running.
    public static let ready = Self(rawValue: "ready")
    /// The agent is running.
    public static let busy = Self(rawValue: "busy")
    /// An approval needs an answer first.
    public static let blocked = Self(rawValue: "blocked")
  }

  /// Injected, system or developer text.
  public struct ContextData: Sendable, Equatable, Readable {
    /// Who wrote it, where the producer says.
    public let name: String?
    /// Who injected it, such as `system`, `plugin` or `agent-instructions`.
    public let source: String
    public let text: String

    init(json: JSON) throws {
      name = try json.read("name")
      source = try json.read("source")
      text = try json.read("text")
    }
  }

  /// A named value whose shape the application chooses.
  public struct CustomData: Sendable, Equatable, Readable {
    public let name: String
    /// How many patches did not apply since the value was last given whole.
    public let rejectedPatches: Int?
    public let value: JSON

    init(json: JSON) throws {
      name = try json.read("name")
      rejectedPatches = try json.read("rejectedPatches")
      value = try json.read("value")
    }
  }

  /// What the agent works towards over many turns.
  public struct Goal: Sendable, Equatable, Readable {
    /// The goal in words.
    public let objective: String
    /// `active`, `paused`, `blocked` or `complete`.
    public let phase: String?

    init(json: JSON) throws {
      objective = try json.read("objective")
      phase = try json.read("phase")
    }
  }

  /// A place in the session. Every field is absent between turns.
  public struct Location: Sendable, Equatable, Readable {
    /// The name of the run or lane that produced the node.
    public let lane: String?
    /// The step within the turn, counting from 1.
    public let step: Int?
    /// The id of the subagent that produced the node.
    public let subagent: String?
    /// The turn, counting from 1.
    public let turn: Int?

    init(json: JSON) throws {
      lane = try json.read("lane")
      step = try json.read("step")
      subagent = try json.read("subagent")
      turn = try json.read("turn")
    }
  }

  /// One message of the model's history.
  public struct MessageData: Sendable, Equatable, Readable {
    /// Native blocks, with nothing that only a provider can read.
    public let content: [JSON]
    public let role: String
    /// The call that a message with the role `tool` answers.
    public let toolCallId: String?

    init(json: JSON) throws {
      content = try json.read("content")
      role = try json.read("role")
      toolCallId = try json.read("toolCallId")
    }
  }

  public struct NoticeCode: Sendable, Hashable, RawRepresentable, Readable {
    public let rawValue: String
    public init(rawValue: String) { self.rawValue = rawValue }

    public static let error = Self(rawValue: "error")
    public static let maxTokens = Self(rawValue: "max-tokens")
    public static let gap = Self(rawValue: "gap")
    public static let historyTrimmed = Self(rawValue: "history-trimmed")
    public static let badEvent = Self(rawValue: "bad-event")
    public static let refusal = Self(rawValue: "refusal")
    public static let advisory = Self(rawValue: "advisory")
    public static let conflict = Self(rawValue: "conflict")
    public static let stray = Self(rawValue: "stray")
    public static let diverged = Self(rawValue: "diverged")
    public static let overlap = Self(rawValue: "overlap")
  }

  /// A failure of the run, or a flaw in the log.
  public struct NoticeData: Sendable, Equatable, Readable {
    public let code: NoticeCode
    /// How many entries in a row a `bad-event` or `conflict` stands for. The text names the first.
    public let count: Int?
    /// The producer's own code for an `error`.
    public let errorCode: String?
    /// The first missing number of a `gap`.
    public let from: Int?
    public let text: String
    /// The last missing number of a `gap`.
    public let to: Int?
    /// The writer whose numbers a `gap`, `conflict` or `stray` is about.
    public let writer: String?

    init(json: JSON) throws {
      code = try json.read("code")
      count = try json.read("count")
      errorCode = try json.read("errorCode")
      from = try json.read("from")
      text = try json.read("text")
      to = try json.read("to")
      writer = try json.read("writer")
    }
  }

  public struct OpenCall: Sendable, Equatable, Readable {
    public let callId: String
    public let name: String
    public let status: ToolStatus

    init(json: JSON) throws {
      callId = try json.read("callId")
      name = try json.read("name")
      status = try json.read("status")
    }
  }

  public struct OpenTurn: Sendable, Equatable, Readable {
    /// The name that its run was claimed with.
    public let name: String?
    /// As in the `location` of its nodes.
    public let turn: Int
    /// The writer that began it. A `run/end` that names this ends that run alone.
    public let writer: String?

    init(json: JSON) throws {
      name = try json.read("name")
      turn = try json.read("turn")
      writer = try json.read("writer")
    }
  }

  /// A request for approval or input. The node's `id` is the one to answer with.
  public struct PendingApproval: Sendable, Equatable, Readable {
    /// The reason that was given with the answer.
    public let answer: String?
    /// Who answered it.
    public let by: String?
    public let callId: String?
    /// The producer's own payload.
    public let details: JSON?
    /// Until when it can be answered, as the producer wrote that.
    public let expiresAt: String?
    /// The id to answer with.
    public let id: String
    /// The answers to choose from, where the producer lists them.
    public let options: [ApprovalOption]
    /// The question.
    public let reason: String?
    /// The JSON Schema of the answer.
    public let responseSchema: JSON?
    public let status: ApprovalStatus
    public let toolName: String?

    init(json: JSON) throws {
      answer = try json.read("answer")
      by = try json.read("by")
      callId = try json.read("callId")
      details = try json.read("details")
      expiresAt = try json.read("expiresAt")
      id = try json.read("id")
      options = try json.read("options", or: [])
      reason = try json.read("reason")
      responseSchema = try json.read("responseSchema")
      status = try json.read("status")
      toolName = try json.read("toolName")
    }
  }

  /// The agent's plan for a turn.
  public struct PlanData: Sendable, Equatable, Readable {
    public let items: [PlanItem]

    init(json: JSON) throws {
      items = try json.read("items")
    }
  }

  /// One line of a plan.
  public struct PlanItem: Sendable, Equatable, Readable {
    /// How far that has come.
    public let status: PlanStatus
    /// What is to be done.
    public let text: String

    init(json: JSON) throws {
      status = try json.read("status")
      text = try json.read("text")
    }
  }

  /// How far a [`PlanItem`] has come.
  public struct PlanStatus: Sendable, Hashable, RawRepresentable, Readable {
    public let rawValue: String
    public init(rawValue: String) { self.rawValue = rawValue }

    /// Not begun.
    public static let pending = Self(rawValue: "pending")
    /// Under way.
    public static let inProgress = Self(rawValue: "in-progress")
    /// Done.
    public static let completed = Self(rawValue: "completed")
  }

  public struct Queued: Sendable, Equatable, Readable {
    /// The id that its `user` node will have.
    public let id: String
    /// Present if it is for the running turn.
    public let steering: Bool
    public let text: String

    init(json: JSON) throws {
      id = try json.read("id")
      steering = try json.read("steering", or: false)
      text = try json.read("text")
    }
  }

  /// The latest attempt to repeat a request.
  public struct RetryData: Sendable, Equatable, Readable {
    /// Counts from 1.
    public let attempt: Int
    /// Why the request before it failed.
    public let message: String
    public let status: RetryStatus

    init(json: JSON) throws {
      attempt = try json.read("attempt")
      message = try json.read("message")
      status = try json.read("status")
    }
  }

  public struct RetryStatus: Sendable, Hashable, RawRepresentable, Readable {
    public let rawValue: String
    public init(rawValue: String) { self.rawValue = rawValue }

    public static let scheduled = Self(rawValue: "scheduled")
    public static let started = Self(rawValue: "started")
    public static let cancelled = Self(rawValue: "cancelled")
  }

  /// The state of the agent.
  public struct RunData: Sendable, Equatable, Readable {
    /// The turn of each run that is under way, oldest first.
    public let openTurns: [OpenTurn]
    /// Every approval that waits for a person, whatever the viewer's window.
    public let pendingApprovals: [PendingApproval]
    public let state: RunState
    /// The step under way in that turn.
    public let step: Int?
    /// The newest turn that is under way.
    public let turn: Int?

    init(json: JSON) throws {
      openTurns = try json.read("openTurns")
      pendingApprovals = try json.read("pendingApprovals")
      state = try json.read("state")
      step = try json.read("step")
      turn = try json.read("turn")
    }
  }

  /// What the agent is doing.
  public struct RunState: Sendable, Hashable, RawRepresentable, Readable {
    public let rawValue: String
    public init(rawValue: String) { self.rawValue = rawValue }

    /// No turn is under way.
    public static let idle = Self(rawValue: "idle")
    /// It is working.
    public static let running = Self(rawValue: "running")
    /// An approval waits for a person.
    public static let waiting = Self(rawValue: "waiting")
    /// Its last turn ended in an error.
    public static let failed = Self(rawValue: "failed")
  }

  /// The session's title, settings and labels.
  public struct SessionData: Sendable, Equatable, Readable {
    public let goal: Goal?
    /// The labels that are set, in the order of their code points.
    public let labels: [String]
    /// The application's own facts about the session.
    public let meta: [JSON.Name: JSON]?
    public let model: String?
    /// Whether the agent only plans.
    public let planMode: Bool?
    public let title: String?

    init(json: JSON) throws {
      goal = try json.read("goal")
      labels = try json.read("labels", or: [])
      meta = try json.read("meta")
      model = try json.read("model")
      planMode = try json.read("planMode")
      title = try json.read("title")
    }
  }

  /// AG-UI's shared state.
  public struct StateData: Sendable, Equatable, Readable {
    /// Present if an event that may have changed the value was lost since it was last given whole.
    public let incomplete: Bool
    /// How many patches did not apply since the value was last given whole.
    public let rejectedPatches: Int?
    public let value: JSON

    init(json: JSON) throws {
      incomplete = try json.read("incomplete", or: false)
      rejectedPatches = try json.read("rejectedPatches")
      value = try json.read("value")
    }
  }

  /// A subagent. Nodes that it produces in this log name it in `location.subagent`.
  public struct SubagentData: Sendable, Equatable, Readable {
    /// The tool call that started it.
    public let callId: String?
    public let error: String?
    /// The producer's own code for that error.
    public let errorCode: String?
    public let name: String
    /// The session that holds its own log.
    public let sessionId: String?
    public let status: WorkStatus

    init(json: JSON) throws {
      callId = try json.read("callId")
      error = try json.read("error")
      errorCode = try json.read("errorCode")
      name = try json.read("name")
      sessionId = try json.read("sessionId")
      status = try json.read("status")
    }
  }

  /// One session in a list. The node's `id` is the session's.
  public struct SummaryData: Sendable, Equatable, Readable {
    /// The labels that are set, in the order of their code points.
    public let labels: [String]
    /// The application's own facts about the session.
    public let meta: [JSON.Name: JSON]?
    /// How many approvals wait for a person.
    public let pendingApprovals: Int
    /// The run has logged nothing for the gateway's `stall-after`.
    public let stalled: Bool
    /// What the agent is doing.
    public let state: RunState
    /// The session's own title, or else the start of its first prompt.
    public let title: String?
    /// When the last prompt or change of state was logged, in Unix milliseconds.
    public let updatedAt: Int

    init(json: JSON) throws {
      labels = try json.read("labels", or: [])
      meta = try json.read("meta")
      pendingApprovals = try json.read("pendingApprovals")
      stalled = try json.read("stalled")
      state = try json.read("state")
      title = try json.read("title")
      updatedAt = try json.read("updatedAt")
    }
  }

  /// One projection of a session.
  public struct Target: Sendable, Hashable, RawRepresentable, Readable {
    public let rawValue: String
    public init(rawValue: String) { self.rawValue = rawValue }

    /// The conversation as a person reads it.
    public static let chat = Self(rawValue: "chat")
    /// The run, the composer and the session's title.
    public static let status = Self(rawValue: "status")
    /// Open tool calls, and counts of the rest.
    public static let tools = Self(rawValue: "tools")
    /// The history as the model sees it.
    public static let model = Self(rawValue: "model")
    /// Counts and token usage.
    public static let analytics = Self(rawValue: "analytics")
    /// The state that an AG-UI agent shares.
    public static let state = Self(rawValue: "state")
    /// A list of sessions. No session has it, so no definition or token can name it.
    public static let summaries = Self(rawValue: "summaries")
  }

  /// A tool call.
  public struct ToolData: Sendable, Equatable, Readable {
    /// The model's raw text. It streams, and may not be valid JSON.
    public let arguments: String
    public let callId: String
    public let error: String?
    /// Empty if the start of the call was lost.
    public let name: String
    public let result: ToolResult?
    public let status: ToolStatus
    public let subCalls: [ToolData]
    /// What the call does, in the agent's words.
    public let title: String?

    init(json: JSON) throws {
      arguments = try json.read("arguments")
      callId = try json.read("callId")
      error = try json.read("error")
      name = try json.read("name")
      result = try json.read("result")
      status = try json.read("status")
      subCalls = try json.read("subCalls")
      title = try json.read("title")
    }
  }

  /// What a tool gave back.
  public struct ToolResult: Sendable, Equatable, Readable {
    public let attachments: [Attachment]
    /// Free JSON from the tool. If it is `truncated`, this is the start of its text.
    public let meta: JSON?
    /// A JSON result is given as compact JSON.
    public let text: String

    init(json: JSON) throws {
      attachments = try json.read("attachments", or: [])
      meta = try json.read("meta")
      text = try json.read("text")
    }
  }

  /// How far a tool call has come.
  public struct ToolStatus: Sendable, Hashable, RawRepresentable, Readable {
    public let rawValue: String
    public init(rawValue: String) { self.rawValue = rawValue }

    /// The model is writing the call.
    public static let preparing = Self(rawValue: "preparing")
    /// It was dispatched.
    public static let running = Self(rawValue: "running")
    /// A person must allow it.
    public static let awaitingApproval = Self(rawValue: "awaiting-approval")
    /// It gave a result.
    public static let completed = Self(rawValue: "completed")
    /// It gave an error.
    public static let failed = Self(rawValue: "failed")
    /// It was refused.
    public static let denied = Self(rawValue: "denied")
    /// It ran, and its step or run ended first.
    public static let interrupted = Self(rawValue: "interrupted")
    /// It was never dispatched.
    public static let abandoned = Self(rawValue: "abandoned")
  }

  /// The calls now open, and counts of those that are over. Nested calls are left out.
  public struct ToolsData: Sendable, Equatable, Readable {
    /// By tool name, then by outcome.
    public let counts: [JSON.Name: [JSON.Name: Int]]
    public let open: [OpenCall]

    init(json: JSON) throws {
      counts = try json.read("counts")
      open = try json.read("open")
    }
  }

  /// How a turn ended, and what it cost.
  public struct TurnData: Sendable, Equatable, Readable {
    /// The AI SDK's message metadata.
    public let metadata: JSON?
    /// The model that wrote it, or the last of several.
    public let model: String?
    public let reason: TurnOutcome
    /// Output tokens over the time spent writing them.
    public let tokensPerSecond: Double?
    /// Milliseconds from the first step's start to its first token.
    public let ttftMs: Int?
    public let usage: Usage?

    init(json: JSON) throws {
      metadata = try json.read("metadata")
      model = try json.read("model")
      reason = try json.read("reason")
      tokensPerSecond = try json.read("tokensPerSecond")
      ttftMs = try json.read("ttftMs")
      usage = try json.read("usage")
    }
  }

  /// Why a turn ended.
  public struct TurnOutcome: Sendable, Hashable, RawRepresentable, Readable {
    public let rawValue: String
    public init(rawValue: String) { self.rawValue = rawValue }

    /// The agent finished.
    public static let completed = Self(rawValue: "completed")
    /// The agent needs an answer, or a policy stopped it.
    public static let blocked = Self(rawValue: "blocked")
    /// The model reached its output limit.
    public static let maxTokens = Self(rawValue: "max-tokens")
    /// Somebody stopped it.
    public static let aborted = Self(rawValue: "aborted")
    /// The agent crashed, or the next turn cut this one off.
    public static let interrupted = Self(rawValue: "interrupted")
    /// It failed.
    public static let error = Self(rawValue: "error")
    /// The session was forked here.
    public static let forked = Self(rawValue: "forked")
    /// The producer gave a reason that Foldgate does not know.
    public static let unknown = Self(rawValue: "unknown")
  }

  /// Tokens by kind.
  public struct Usage: Sendable, Equatable, Readable {
    /// Input read from the provider's cache.
    public let cacheReadTokens: Int
    /// Input written to the provider's cache.
    public let cacheWriteTokens: Int
    /// Input that came from no cache.
    public let inputTokens: Int
    /// Output, reasoning included.
    public let outputTokens: Int
    /// The part of the output that was reasoning.
    public let reasoningTokens: Int

    init(json: JSON) throws {
      cacheReadTokens = try json.read("cacheReadTokens")
      cacheWriteTokens = try json.read("cacheWriteTokens")
      inputTokens = try json.read("inputTokens")
      outputTokens = try json.read("outputTokens")
      reasoningTokens = try json.read("reasoningTokens")
    }
  }

  /// What the session has used so far.
  public struct UsageData: Sendable, Equatable, Readable {
    /// The input of the latest request, cached tokens included.
    public let contextTokens: Int?
    /// The most input that the model takes.
    public let contextWindow: Int?
    public let retries: Int
    public let steps: Int
    public let tokens: Usage
    public let toolCalls: Int
    public let turns: Int

    init(json: JSON) throws {
      contextTokens = try json.read("contextTokens")
      contextWindow = try json.read("contextWindow")
      retries = try json.read("retries")
      steps = try json.read("steps")
      tokens = try json.read("tokens")
      toolCalls = try json.read("toolCalls")
      turns = try json.read("turns")
    }
  }

  /// What a person wrote. The node's `id` is the producer's message id.
  public struct UserData: Sendable, Equatable, Readable {
    public let attachments: [Attachment]
    /// The application's own JSON about it.
    public let metadata: JSON?
    /// Who wrote it, where the producer says.
    public let name: String?
    /// Present if it was sent while the agent was running.
    public let steering: Bool
    public let text: String
    /// Present once it has been edited or answered again.
    public let versions: VersionLists?

    init(json: JSON) throws {
      attachments = try json.read("attachments", or: [])
      metadata = try json.read("metadata")
      name = try json.read("name")
      steering = try json.read("steering", or: false)
      text = try json.read("text")
      versions = try json.read("versions")
    }
  }

  /// Two or more versions, of which `chat/switch` can show any.
  public struct VersionList: Sendable, Equatable, Readable {
    /// Opaque, and oldest first.
    public let ids: [String]
    /// The index of the one that the chat shows.
    public let shown: Int

    init(json: JSON) throws {
      ids = try json.read("ids")
      shown = try json.read("shown")
    }
  }

  /// The other versions of the conversation that begin at a prompt.
  public struct VersionLists: Sendable, Equatable, Readable {
    /// The different things that have followed it.
    public let answer: VersionList?
    /// The edits of the prompt.
    public let prompt: VersionList?

    init(json: JSON) throws {
      answer = try json.read("answer")
      prompt = try json.read("prompt")
    }
  }

  /// Whether a client draws a node.
  public struct Visibility: Sendable, Hashable, RawRepresentable, Readable {
    public let rawValue: String
    public init(rawValue: String) { self.rawValue = rawValue }

    /// Draw it.
    public static let visible = Self(rawValue: "visible")
    /// Hold it, but do not draw it.
    public static let hidden = Self(rawValue: "hidden")
  }

  /// How far a subagent, a workflow or one of its members has come.
  public struct WorkStatus: Sendable, Hashable, RawRepresentable, Readable {
    public let rawValue: String
    public init(rawValue: String) { self.rawValue = rawValue }

    /// It is at work.
    public static let running = Self(rawValue: "running")
    /// It waits for an answer.
    public static let suspended = Self(rawValue: "suspended")
    /// It finished.
    public static let completed = Self(rawValue: "completed")
    /// It failed.
    public static let failed = Self(rawValue: "failed")
    /// Somebody stopped it.
    public static let cancelled = Self(rawValue: "cancelled")
    /// Its step or run ended first.
    public static let interrupted = Self(rawValue: "interrupted")
    /// The turn ended while it worked on in the background, or in a log of its own.
    public static let detached = Self(rawValue: "detached")
  }

  /// A workflow, with its members in the order that they began.
  public struct WorkflowData: Sendable, Equatable, Readable {
    public let members: [WorkflowMember]
    public let name: String
    public let status: WorkStatus

    init(json: JSON) throws {
      members = try json.read("members")
      name = try json.read("name")
      status = try json.read("status")
    }
  }

  /// One agent of a workflow.
  public struct WorkflowMember: Sendable, Equatable, Readable {
    public let label: String
    public let number: Int
    public let phase: String?
    /// The session that holds its log.
    public let sessionId: String?
    public let status: WorkStatus

    init(json: JSON) throws {
      label = try json.read("label")
      number = try json.read("number")
      phase = try json.read("phase")
      sessionId = try json.read("sessionId")
      status = try json.read("status")
    }
  }
}

extension Snapshot {
  /// Whether the gateway can read the log.
  public struct LogHealth: Sendable, Hashable, RawRepresentable, Readable {
    public let rawValue: String
    public init(rawValue: String) { self.rawValue = rawValue }

    /// The view is current.
    public static let ok = Self(rawValue: "ok")
    /// The view may be behind. It catches up by itself.
    public static let unreachable = Self(rawValue: "unreachable")
  }
}

extension Failure {
  /// Why a stream ended.
  public struct Reason: Sendable, Hashable, RawRepresentable, Readable {
    public let rawValue: String
    public init(rawValue: String) { self.rawValue = rawValue }

    /// The replica is shutting down.
    public static let draining = Self(rawValue: "draining")
    /// The replica is full, or cannot read the log just now.
    public static let unavailable = Self(rawValue: "unavailable")
    /// The client needs a new token.
    public static let tokenExpired = Self(rawValue: "token-expired")
    /// The token does not allow this watch.
    public static let forbidden = Self(rawValue: "forbidden")
    /// The watch is not one that can be served, now or later.
    public static let invalid = Self(rawValue: "invalid")
  }
}
