/** One row, card or piece of state in a session's view. */
export interface ViewNode<Data = unknown> {
  key: string;
  kind: string;
  id: string;
  target: string;
  anchorSeq: number;
  location?: { turn?: number; step?: number; subagent?: string };
  visibility: string;
  label?: string;
  truncated?: Record<string, number>;
  data: Data;
}

export interface Attachment {
  type: string;
  url?: string;
  mediaType?: string;
  name?: string;
  title?: string;
}
export interface Usage {
  inputTokens?: number;
  outputTokens?: number;
}
export interface ToolData {
  callId: string;
  name: string;
  arguments: string;
  status: string;
  result?: { text: string; attachments?: Attachment[]; meta?: unknown };
  error?: string;
  subCalls: ToolData[];
}

/** The `data` of each built-in kind. */
export interface NodeData {
  user: { text: string; attachments?: Attachment[]; steering?: boolean };
  context: { text: string; source: string };
  assistant: { status: string; blocks: ({ type: "text" | "reasoning"; text: string } | Attachment)[]; usage?: Usage };
  tool: ToolData;
  approval: { status: string; callId?: string; toolName?: string; reason?: string; responseSchema?: unknown };
  plan: { items: { text: string; status: string }[] };
  subagent: { name: string; status: string; sessionId?: string };
  workflow: { name: string; status: string; members: { label: string; status: string; sessionId?: string }[] };
  command: { name: string; args: string; status: string; text?: string };
  compaction: { summary: string };
  retry: { attempt: number; status: string; message: string };
  turn: { reason: string; usage?: Usage; ttftMs?: number; tokensPerSecond?: number };
  notice: { code: string; text: string };
  custom: { name: string; value: unknown };
  run: { state: string; turn?: number; step?: number; pendingApprovals: unknown[] };
  composer: { mode: string; queued: { text: string }[] };
  session: { title?: string; goal?: string; planMode?: boolean; model?: string };
  usage: { turns: number; toolCalls: number; tokens: Usage };
}
