// The AI SDK's messages, as assistant-ui's thread.
import {
  ExportedMessageRepository,
  type MessageStatus,
  type ThreadMessage,
  type ThreadMessageLike,
} from "@assistant-ui/react";
import { failureOf } from "../ai-sdk/messages.js";
import { isToolPart } from "../ai-sdk/tool-part.js";
import type { Message } from "../ai-sdk/types.js";
import { attachmentsOf, contentOf } from "./content.js";

/** The id of the empty answer that shows why a request failed, since only an answer can show an error. */
export const FAILED_REQUEST = "foldgate:failed-request";

/** So that a message which has not changed stays the same object, and is not drawn again. */
const converted = new WeakMap<Message, { isRunning: boolean; message: ThreadMessage }>();

export function threadOf(messages: readonly Message[], isRunning: boolean, error?: string): ExportedMessageRepository {
  const last = messages.at(-1);
  const thread = messages.map((message) => convert(message, isRunning && message === last));
  if (error && error !== (last && failureOf(last)?.message)) {
    const status = { type: "incomplete", reason: "error", error } as const;
    thread.push(complete({ id: FAILED_REQUEST, role: "assistant", content: [], status }));
  }
  return { messages: thread.map((message, index) => ({ message, parentId: thread[index - 1]?.id ?? null })) };
}

function convert(source: Message, isRunning: boolean): ThreadMessage {
  const known = converted.get(source);
  if (known?.isRunning === isRunning) return known.message;
  const { id, role, parts } = source;
  const metadata = { custom: { ...source.metadata } };
  const message = complete(
    role === "user"
      ? {
          id,
          role,
          metadata,
          content: contentOf(parts.filter(({ type }) => type !== "file")),
          attachments: attachmentsOf(parts),
        }
      : { id, role, metadata, content: contentOf(parts), status: isRunning ? { type: "running" } : statusOf(source) },
  );
  converted.set(source, { isRunning, message });
  return message;
}

/** Fills in the fields that assistant-ui has defaults for. */
function complete(message: ThreadMessageLike): ThreadMessage {
  return ExportedMessageRepository.fromArray([message]).messages[0]!.message;
}

function statusOf(message: Message): MessageStatus {
  const states = message.parts.filter(isToolPart).map(({ state }) => state);
  if (states.includes("approval-requested")) return { type: "requires-action", reason: "interrupt" };
  if (states.includes("input-available") || states.includes("approval-responded")) {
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
