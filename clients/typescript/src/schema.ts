// Generated from schema/foldgate.schema.json by `npm run build`. Do not edit.

/**
 * Why a snapshot was sent.
 */
export type Reason = "open" | "stale-cursor" | "gap-repaired" | "log-changed" | "projection-changed" | "erased";
/**
 * One projection of a session.
 */
export type Target = "chat" | "status" | "tools" | "model" | "analytics" | "state" | "summaries";
/**
 * Whether a client draws a node.
 */
export type Visibility = "visible" | "hidden";
/**
 * One change to the nodes that a client holds.
 */
export type Op =
  | {
      op: "put";
      node: Node;
    }
  | {
      op: "remove";
      key: string;
    }
  | {
      op: "set";
      key: string;
      path: string;
      value: unknown;
    }
  | {
      op: "append";
      key: string;
      path: string;
      text: string;
    };
/**
 * Whether the gateway can read the log.
 */
export type LogHealth = "ok" | "unreachable";
/**
 * Why a stream ended.
 */
export type EndReason = "draining" | "unavailable" | "token-expired" | "forbidden" | "invalid";
/**
 * What an [`Attachment`] is.
 */
export type AttachmentType = "image" | "file" | "source" | "unknown";
export type AssistantStatus = "streaming" | "complete" | "interrupted";
export type Block =
  | {
      type: "text";
      text: string;
    }
  | {
      type: "reasoning";
      text: string;
    }
  | Attachment;
/**
 * How far a tool call has come.
 */
export type ToolStatus =
  "preparing" | "running" | "awaiting-approval" | "completed" | "failed" | "denied" | "interrupted" | "abandoned";
/**
 * What became of a question to a person.
 */
export type ApprovalStatus = "pending" | "approved" | "denied" | "cancelled" | "resolved";
/**
 * How far a [`PlanItem`] has come.
 */
export type PlanStatus = "pending" | "in-progress" | "completed";
/**
 * How far a subagent, a workflow or one of its members has come.
 */
export type WorkStatus = "running" | "suspended" | "completed" | "failed" | "cancelled" | "interrupted" | "detached";
export type CommandStatus = "running" | "completed" | "failed";
export type RetryStatus = "scheduled" | "started" | "cancelled";
export type NoticeCode =
  | "error"
  | "max-tokens"
  | "gap"
  | "history-trimmed"
  | "bad-event"
  | "refusal"
  | "advisory"
  | "conflict"
  | "stray"
  | "diverged"
  | "overlap";
/**
 * Why a turn ended.
 */
export type TurnOutcome =
  "completed" | "blocked" | "max-tokens" | "aborted" | "interrupted" | "error" | "forked" | "unknown";
/**
 * What the agent is doing.
 */
export type RunState = "idle" | "running" | "waiting" | "failed";
export type ComposerMode = "ready" | "busy" | "blocked";

/**
 * Frames by SSE event name, and node data by kind. Every list of names may grow.
 */
export interface Foldgate {
  frames?: Frames;
  nodes?: NodeData;
}
export interface Frames {
  snapshot: Snapshot;
  patch: Patch;
  ping: Ping;
  end: End;
}
/**
 * Replaces all that the client holds.
 */
export interface Snapshot {
  /**
   * The count of events folded.
   */
  position: number;
  reason: Reason;
  /**
   * Whether there are chat nodes before these.
   */
  hasEarlier: boolean;
  nodes: Node[];
  /**
   * The watch that the frame is for, on a connection that has several.
   */
  tag?: string;
}
/**
 * One row, card or panel of a view. Nodes sort by `anchorSeq`, then by `key`.
 */
export interface Node {
  /**
   * Opaque, URL-safe, stable and unique in the session.
   */
  key: string;
  /**
   * Says what `data` holds.
   */
  kind: string;
  /**
   * The producer's id for the thing, where it has one. It may repeat.
   */
  id: string;
  /**
   * The producer's id for the message that a chat node is part of. `chat/rewind` and
   * `chat/delete` name messages by it.
   */
  messageId?: string | null;
  /**
   * The projection that the node belongs to.
   */
  target: Target;
  /**
   * A sort integer below 2^53.
   */
  anchorSeq: number;
  /**
   * Where in the session the node began.
   */
  location: Location;
  /**
   * When a chat node began, in Unix milliseconds.
   */
  at?: number | null;
  /**
   * What `message/update` has said of a chat node's message.
   */
  meta?: unknown;
  /**
   * Whether to draw the node.
   */
  visibility: Visibility;
  /**
   * One line of plain text to show for a kind that the client does not know.
   */
  label?: string | null;
  /**
   * The JSON Pointer of each value that was cut short, with its whole size in bytes.
   */
  truncated?: {
    [k: string]: number;
  };
  /**
   * The content, shaped by `kind`.
   */
  data: unknown;
}
/**
 * A place in the session. Every field is absent between turns.
 */
export interface Location {
  /**
   * The turn, counting from 1.
   */
  turn?: number | null;
  /**
   * The step within the turn, counting from 1.
   */
  step?: number | null;
  /**
   * The id of the subagent that produced the node.
   */
  subagent?: string | null;
  /**
   * The name of the run or lane that produced the node.
   */
  lane?: string | null;
}
/**
 * Operations to apply in order, all or none.
 */
export interface Patch {
  /**
   * The count of events folded.
   */
  position: number;
  /**
   * Given on resuming, and whenever it changes.
   */
  hasEarlier?: boolean | null;
  ops: Op[];
  /**
   * The watch that the frame is for, on a connection that has several.
   */
  tag?: string;
}
/**
 * Says that the stream is alive.
 */
export interface Ping {
  /**
   * The age of the log's last entry, where that is known.
   */
  quietMs?: number | null;
  /**
   * Whether the gateway can read the log.
   */
  log: LogHealth;
  /**
   * How many of the log's events are of a type that nothing knows, if any are.
   */
  unclaimed?: number;
  /**
   * Present while a list of sessions may lack some, or be behind: the index is being built,
   * no replica is keeping it, or the list's filter has reached its limit.
   */
  incomplete?: boolean;
  /**
   * The watch that the frame is for, on a connection that has several.
   */
  tag?: string;
}
/**
 * The last frame of a stream. The client reconnects with its cursor.
 */
export interface End {
  /**
   * Why the stream ended.
   */
  reason: EndReason;
  /**
   * The cause in words.
   */
  detail?: string | null;
  /**
   * The watch that the frame is for, on a connection that has several.
   */
  tag?: string;
}
export interface NodeData {
  user: UserData;
  context: ContextData;
  assistant: AssistantData;
  tool: ToolData;
  approval: ApprovalData;
  plan: PlanData;
  subagent: SubagentData;
  workflow: WorkflowData;
  command: CommandData;
  compaction: CompactionData;
  retry: RetryData;
  custom: CustomData;
  notice: NoticeData;
  turn: TurnData;
  run: RunData;
  composer: ComposerData;
  session: SessionData;
  tools: ToolsData;
  usage: UsageData;
  state: StateData;
  message: MessageData;
  summary: SummaryData;
}
/**
 * What a person wrote. The node's `id` is the producer's message id.
 */
export interface UserData {
  text: string;
  attachments?: Attachment[];
  /**
   * Present if it was sent while the agent was running.
   */
  steering?: boolean;
  /**
   * Who wrote it, where the producer says.
   */
  name?: string | null;
  /**
   * The application's own JSON about it.
   */
  metadata?: unknown;
  /**
   * Present once it has been edited or answered again.
   */
  versions?: VersionLists | null;
}
/**
 * An image, file or cited source.
 */
export interface Attachment {
  /**
   * What it is.
   */
  type: AttachmentType;
  /**
   * Its MIME type.
   */
  mediaType?: string | null;
  /**
   * Its file name or title.
   */
  name?: string | null;
  /**
   * Where it is; a `data:` URL if it is inline. Beside `href`, it may end after its comma.
   */
  url?: string | null;
  /**
   * The producer's id for it, where its bytes are stored outside the log.
   */
  id?: string | null;
  /**
   * For a large inline file, the path at which the gateway serves it.
   */
  href?: string | null;
  /**
   * The size of that file in bytes.
   */
  size?: number | null;
}
/**
 * The other versions of the conversation that begin at a prompt.
 */
export interface VersionLists {
  /**
   * The edits of the prompt.
   */
  prompt?: VersionList | null;
  /**
   * The different things that have followed it.
   */
  answer?: VersionList | null;
}
/**
 * Two or more versions, of which `chat/switch` can show any.
 */
export interface VersionList {
  /**
   * Opaque, and oldest first.
   */
  ids: string[];
  /**
   * The index of the one that the chat shows.
   */
  shown: number;
}
/**
 * Injected, system or developer text.
 */
export interface ContextData {
  text: string;
  /**
   * Who injected it, such as `system`, `plugin` or `agent-instructions`.
   */
  source: string;
  /**
   * Who wrote it, where the producer says.
   */
  name?: string | null;
}
/**
 * A reply from the model. Its tool calls are nodes of their own.
 */
export interface AssistantData {
  status: AssistantStatus;
  blocks: Block[];
  usage?: Usage | null;
  /**
   * Who wrote it, where the producer says.
   */
  name?: string | null;
}
/**
 * Tokens by kind.
 */
export interface Usage {
  /**
   * Input that came from no cache.
   */
  inputTokens: number;
  /**
   * Output, reasoning included.
   */
  outputTokens: number;
  /**
   * Input read from the provider's cache.
   */
  cacheReadTokens: number;
  /**
   * Input written to the provider's cache.
   */
  cacheWriteTokens: number;
  /**
   * The part of the output that was reasoning.
   */
  reasoningTokens: number;
}
/**
 * A tool call.
 */
export interface ToolData {
  callId: string;
  /**
   * Empty if the start of the call was lost.
   */
  name: string;
  /**
   * What the call does, in the agent's words.
   */
  title?: string | null;
  /**
   * The model's raw text. It streams, and may not be valid JSON.
   */
  arguments: string;
  status: ToolStatus;
  result?: ToolResult | null;
  error?: string | null;
  subCalls: ToolData[];
}
/**
 * What a tool gave back.
 */
export interface ToolResult {
  /**
   * A JSON result is given as compact JSON.
   */
  text: string;
  attachments?: Attachment[];
  /**
   * Free JSON from the tool. If it is `truncated`, this is the start of its text.
   */
  meta?: unknown;
}
/**
 * A request for approval or input. The node's `id` is the one to answer with.
 */
export interface ApprovalData {
  status: ApprovalStatus;
  callId?: string | null;
  toolName?: string | null;
  /**
   * The question.
   */
  reason?: string | null;
  /**
   * The JSON Schema of the answer.
   */
  responseSchema?: unknown;
  /**
   * The producer's own payload.
   */
  details?: unknown;
  /**
   * Until when it can be answered, as the producer wrote that.
   */
  expiresAt?: string | null;
  /**
   * The answers to choose from, where the producer lists them.
   */
  options?: ApprovalOption[];
  /**
   * Who answered it.
   */
  by?: string | null;
  /**
   * The reason that was given with the answer.
   */
  answer?: string | null;
}
/**
 * One of the answers that an approval offers.
 */
export interface ApprovalOption {
  /**
   * The id to answer with.
   */
  id: string;
  /**
   * The answer in words.
   */
  name: string;
  /**
   * What it does: `allow-once`, `allow-always`, `reject-once` or `reject-always`.
   */
  kind: string;
}
/**
 * The agent's plan for a turn.
 */
export interface PlanData {
  items: PlanItem[];
}
/**
 * One line of a plan.
 */
export interface PlanItem {
  /**
   * What is to be done.
   */
  text: string;
  /**
   * How far that has come.
   */
  status: PlanStatus;
}
/**
 * A subagent. Nodes that it produces in this log name it in `location.subagent`.
 */
export interface SubagentData {
  name: string;
  status: WorkStatus;
  /**
   * The session that holds its own log.
   */
  sessionId?: string | null;
  /**
   * The tool call that started it.
   */
  callId?: string | null;
  error?: string | null;
  /**
   * The producer's own code for that error.
   */
  errorCode?: string | null;
}
/**
 * A workflow, with its members in the order that they began.
 */
export interface WorkflowData {
  name: string;
  status: WorkStatus;
  members: WorkflowMember[];
}
/**
 * One agent of a workflow.
 */
export interface WorkflowMember {
  number: number;
  label: string;
  status: WorkStatus;
  phase?: string | null;
  /**
   * The session that holds its log.
   */
  sessionId?: string | null;
}
/**
 * A command that a person ran.
 */
export interface CommandData {
  /**
   * Empty if the start of the command was lost.
   */
  name: string;
  args: string;
  status: CommandStatus;
  /**
   * What it answered.
   */
  text?: string | null;
}
/**
 * What the model now sees in place of earlier messages. Their nodes stay.
 */
export interface CompactionData {
  /**
   * Empty where the producer gives none that can be read.
   */
  summary: string;
}
/**
 * The latest attempt to repeat a request.
 */
export interface RetryData {
  /**
   * Counts from 1.
   */
  attempt: number;
  status: RetryStatus;
  /**
   * Why the request before it failed.
   */
  message: string;
}
/**
 * A named value whose shape the application chooses.
 */
export interface CustomData {
  name: string;
  value: unknown;
  /**
   * How many patches did not apply since the value was last given whole.
   */
  rejectedPatches?: number | null;
}
/**
 * A failure of the run, or a flaw in the log.
 */
export interface NoticeData {
  code: NoticeCode;
  text: string;
  /**
   * The producer's own code for an `error`.
   */
  errorCode?: string | null;
  /**
   * The first missing number of a `gap`.
   */
  from?: number | null;
  /**
   * The last missing number of a `gap`.
   */
  to?: number | null;
  /**
   * The writer whose numbers a `gap`, `conflict` or `stray` is about.
   */
  writer?: string | null;
  /**
   * How many entries in a row a `bad-event` or `conflict` stands for. The text names the first.
   */
  count?: number | null;
}
/**
 * How a turn ended, and what it cost.
 */
export interface TurnData {
  reason: TurnOutcome;
  usage?: Usage | null;
  /**
   * Milliseconds from the first step's start to its first token.
   */
  ttftMs?: number | null;
  /**
   * Output tokens over the time spent writing them.
   */
  tokensPerSecond?: number | null;
  /**
   * The AI SDK's message metadata.
   */
  metadata?: unknown;
  /**
   * The model that wrote it, or the last of several.
   */
  model?: string | null;
}
/**
 * The state of the agent.
 */
export interface RunData {
  state: RunState;
  /**
   * The newest turn that is under way.
   */
  turn?: number | null;
  /**
   * The step under way in that turn.
   */
  step?: number | null;
  /**
   * Every approval that waits for a person, whatever the viewer's window.
   */
  pendingApprovals: PendingApproval[];
  /**
   * The turn of each run that is under way, oldest first.
   */
  openTurns: OpenTurn[];
}
/**
 * A request for approval or input. The node's `id` is the one to answer with.
 */
export interface PendingApproval {
  /**
   * The id to answer with.
   */
  id: string;
  status: ApprovalStatus;
  callId?: string | null;
  toolName?: string | null;
  /**
   * The question.
   */
  reason?: string | null;
  /**
   * The JSON Schema of the answer.
   */
  responseSchema?: unknown;
  /**
   * The producer's own payload.
   */
  details?: unknown;
  /**
   * Until when it can be answered, as the producer wrote that.
   */
  expiresAt?: string | null;
  /**
   * The answers to choose from, where the producer lists them.
   */
  options?: ApprovalOption[];
  /**
   * Who answered it.
   */
  by?: string | null;
  /**
   * The reason that was given with the answer.
   */
  answer?: string | null;
}
export interface OpenTurn {
  /**
   * As in the `location` of its nodes.
   */
  turn: number;
  /**
   * The writer that began it. A `run/end` that names this ends that run alone.
   */
  writer?: string | null;
  /**
   * The name that its run was claimed with.
   */
  name?: string | null;
}
/**
 * The state of the prompt box.
 */
export interface ComposerData {
  mode: ComposerMode;
  /**
   * Prompts that the agent or its backend has accepted, and that are not yet in the chat.
   */
  queued: Queued[];
}
export interface Queued {
  /**
   * The id that its `user` node will have.
   */
  id: string;
  text: string;
  /**
   * Present if it is for the running turn.
   */
  steering?: boolean;
}
/**
 * The session's title, settings and labels.
 */
export interface SessionData {
  title?: string | null;
  goal?: Goal | null;
  /**
   * Whether the agent only plans.
   */
  planMode?: boolean | null;
  model?: string | null;
  /**
   * The labels that are set, in the order of their code points.
   */
  labels?: string[];
  /**
   * The application's own facts about the session.
   */
  meta?: {
    [k: string]: unknown;
  } | null;
}
/**
 * What the agent works towards over many turns.
 */
export interface Goal {
  /**
   * The goal in words.
   */
  objective: string;
  /**
   * `active`, `paused`, `blocked` or `complete`.
   */
  phase?: string | null;
}
/**
 * The calls now open, and counts of those that are over. Nested calls are left out.
 */
export interface ToolsData {
  open: OpenCall[];
  /**
   * By tool name, then by outcome.
   */
  counts: {
    [k: string]: {
      [k: string]: number;
    };
  };
}
export interface OpenCall {
  callId: string;
  name: string;
  status: ToolStatus;
}
/**
 * What the session has used so far.
 */
export interface UsageData {
  turns: number;
  steps: number;
  toolCalls: number;
  retries: number;
  tokens: Usage;
  /**
   * The input of the latest request, cached tokens included.
   */
  contextTokens?: number | null;
  /**
   * The most input that the model takes.
   */
  contextWindow?: number | null;
}
/**
 * AG-UI's shared state.
 */
export interface StateData {
  value: unknown;
  /**
   * How many patches did not apply since the value was last given whole.
   */
  rejectedPatches?: number | null;
  /**
   * Present if an event that may have changed the value was lost since it was last given whole.
   */
  incomplete?: boolean;
}
/**
 * One message of the model's history.
 */
export interface MessageData {
  role: string;
  /**
   * Native blocks, with nothing that only a provider can read.
   */
  content: unknown[];
  /**
   * The call that a message with the role `tool` answers.
   */
  toolCallId?: string | null;
}
/**
 * One session in a list. The node's `id` is the session's.
 */
export interface SummaryData {
  /**
   * The session's own title, or else the start of its first prompt.
   */
  title?: string | null;
  /**
   * What the agent is doing.
   */
  state: RunState;
  /**
   * How many approvals wait for a person.
   */
  pendingApprovals: number;
  /**
   * The run has logged nothing for the gateway's `stall-after`.
   */
  stalled: boolean;
  /**
   * When the last prompt or change of state was logged, in Unix milliseconds.
   */
  updatedAt: number;
  /**
   * The labels that are set, in the order of their code points.
   */
  labels?: string[];
  /**
   * The application's own facts about the session.
   */
  meta?: {
    [k: string]: unknown;
  } | null;
}
