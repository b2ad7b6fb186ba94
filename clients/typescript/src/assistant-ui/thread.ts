// The AI SDK's messages, as assistant-ui's thread.
import {
  ExportedMessageRepository,
  type MessageStatus,
  type ThreadMessage,
  type ThreadMessageLike,
} from "@assistant-ui/react";
import { failureOf } from "../ai-sdk/messages.js";
import { isToolPart, type ToolPart } from "../ai-sdk/tool-part.js";
import type { Message } from "../ai-sdk/types.js";
import { withSiblings } from "./branches.js";
import { attachmentsOf, contentOf } from "./content.js";

/** The id of the empty answer that shows why a request failed, since only an answer can show an error. */
export const FAILED_REQUEST = "foldgate:failed-request";

/** So that a message which has not changed stays the same object, and is not drawn again. */
const converted = new WeakMap<Message, { isRunning: boolean; message: ThreadMessage }>();

export function threadOf(messages: readonly Message[], isRunning: boolean, error?: string): ExportedMessageRepository {
  const unqueued = messages.filter(({ metadata }) => metadata.foldgate.delivery !== "queued");
  const last = unqueued.at(-1);
  const running = isRunning ? beingWritten(unqueued) : [];
  const thread = messages.map((message) => convert(message, running.includes(message)));
  if (error && error !== (last && failureOf(last)?.message)) {
    const status = { type: "incomplete", reason: "error", error } as const;
    thread.push(complete({ id: FAILED_REQUEST, role: "assistant", content: [], status }));
  }
  const items = thread.flatMap((message, index) =>
    withSiblings({ message, parentId: thread[index - 1]?.id ?? null }, messages[index]?.metadata.foldgate.versions),
  );
  return { messages: items, headId: thread.at(-1)?.id };
}

/** The answers that a run is at work on. Beside them, another may have ended, or wait for a person. */
function beingWritten(messages: readonly Message[]): Message[] {
  const lastPrompt = messages.findLastIndex(({ role }) => role === "user");
  const open = messages.filter((message, index) => {
    const { writer, outcome } = message.metadata.foldgate;
    return writer || (index > lastPrompt && (!outcome || hasCall(message, "approval-responded")));
  });
  // A run that has no row yet goes on with the last answer, unless that is one of several with names.
  const written = open.length ? open : messages.slice(-1).filter(({ metadata }) => !metadata.foldgate.name);
  return written.filter((answer) => !hasCall(answer, "approval-requested"));
}

function hasCall({ parts }: Message, ...states: ToolPart["state"][]): boolean {
  return parts.some((part) => isToolPart(part) && states.includes(part.state));
}

function convert(source: Message, isRunning: boolean): ThreadMessage {
  const known = converted.get(source);
  if (known?.isRunning === isRunning) return known.message;
  const { id, role, parts } = source;
  const { at, lanes } = source.metadata.foldgate;
  const common = {
    id,
    createdAt: at === undefined ? undefined : new Date(at),
    metadata: { custom: { ...source.metadata } },
  };
  const message = complete(
    role === "user"
      ? {
          ...common,
          role,
          content: contentOf(parts.filter(({ type }) => type !== "file")),
          attachments: attachmentsOf(parts),
        }
      : {
          ...common,
          role,
          content: contentOf(parts, lanes),
          status: isRunning ? { type: "running" } : statusOf(source),
        },
  );
  converted.set(source, { isRunning, message });
  return message;
}

/** Fills in the fields that assistant-ui has defaults for. */
function complete(message: ThreadMessageLike): ThreadMessage {
  return ExportedMessageRepository.fromArray([message]).messages[0]!.message;
}

function statusOf(message: Message): MessageStatus {
  if (hasCall(message, "approval-requested")) return { type: "requires-action", reason: "interrupt" };
  if (hasCall(message, "input-available", "approval-responded")) {
    return { type: "requires-action", reason: "tool-calls" };
  }
  switch (message.metadata.foldgate.outcome) {
    case "completed":
      return { type: "complete", reason: "stop" };
    case "error":
      return { type: "incomplete", reason: "error", error: failureOf(message)?.message };
    case "max-tokens":
      return { type: "incomplete", reason: "length" };
    case "aborted":
    case "interrupted":
      return { type: "incomplete", reason: "cancelled" };
    default:
      return { type: "complete", reason: "unknown" };
  }
}
