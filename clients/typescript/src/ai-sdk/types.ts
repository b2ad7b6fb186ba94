// The AI SDK's message, with what Foldgate adds to it.
import type { UIDataTypes, UIMessage, UITools } from "ai";
import type { Attachment, Node as ViewNode, NodeData, TurnOutcome, VersionList } from "../schema.js";

/** The kinds of node that the SDK has no part for. Each is the data part `data-foldgate-KIND`. */
export const DATA_KINDS = [
  "approval",
  "command",
  "compaction",
  "context",
  "notice",
  "plan",
  "retry",
  "workflow",
] as const;

/** Foldgate's data parts, by name. */
export type ChatData = { [Kind in (typeof DATA_KINDS)[number] as `foldgate-${Kind}`]: NodeData[Kind] } & {
  /** A subagent, with what it produced. It has only `parts` if it began in another message. */
  "foldgate-subagent": Partial<NodeData["subagent"]> & { parts: UIMessage["parts"] };
  /** A file that has no address, or whose link still waits for a token. `key` is its node's. */
  "foldgate-attachment": Attachment & { key: string; truncated: boolean };
  /** A node of any other kind, such as a plugin's. */
  "foldgate-node": ViewNode;
};

/** The parts that one lane gave an answer. With no `name`, they are the run's own. */
export interface Lane {
  name?: string;
  parts: UIMessage["parts"];
}

/** What Foldgate adds to a message's metadata. */
export interface ChatMetadata {
  foldgate: {
    /** The nodes that the message was made from. A prompt that the log doesn't have yet has none. */
    nodes: readonly ViewNode[];
    /** When its first row began, in Unix milliseconds. */
    at?: number;
    /** Who wrote a prompt, if the backend has said. */
    author?: string;
    /** The model that gave an answer, once its turn has ended. */
    model?: string;
    /** What `message/update` events have given it, such as a rating. */
    meta?: Record<string, unknown>;
    /** How an answer ended, once it has. */
    outcome?: TurnOutcome;
    /** The name of the run that gave an answer, if it has one. */
    name?: string;
    /** Present while an answer's run is open. `stop({ writer })` ends that run alone. */
    writer?: string;
    /** Present if an answer has lanes: all of its parts, in the same order, divided by lane. */
    lanes?: Lane[];
    /** Present on a prompt that has been edited, and on the first answer to one that has been answered again. */
    versions?: VersionList;
    /** Present on a prompt that has no row in the chat yet. */
    delivery?: "sending" | "queued" | "failed";
  };
}

/** A `UIMessage` made from a view. The parameters are the app's own, as for `UIMessage`. */
export type ChatMessage<
  Metadata = unknown,
  Data extends UIDataTypes = Record<never, never>,
  Tools extends UITools = UITools,
> = UIMessage<Metadata & ChatMetadata, Data & ChatData, Tools>;

/** A part of any message. */
export type Part = UIMessage["parts"][number];

/** A message with parts of any type, as this package handles them. */
export type Message = UIMessage<ChatMetadata> & { metadata: ChatMetadata };
