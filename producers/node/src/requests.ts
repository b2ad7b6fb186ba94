// What a chat library's request says of the person's side: a prompt, an edit, a regenerate, an answer.
import { type Fields, isRecord } from "./events.js";

/** The events for the body that the AI SDK's `useChat` posts. */
export function aiSdkRequest(body: { messages: readonly object[]; trigger?: string; messageId?: string }): object[] {
  const messages = messagesOf(body);
  const last = messages.at(-1);
  if (!last) throw new TypeError("The request has no messages.");
  const parts = records(last.parts);
  if (last.role === "user") {
    const content = parts.filter(({ type }) => type === "text" || type === "file");
    return [...rewind(last.id), ...passedOver(messages.at(-2)), prompt(last.id, content)];
  }
  if (body.trigger === "regenerate-message") return rewind(body.messageId);
  // Earlier steps were complete before the model was last asked.
  return parts.slice(parts.findLastIndex(({ type }) => type === "step-start") + 1).flatMap(answerIn);
}

/**
 * A person who writes a prompt in place of an answer has moved on, so those questions no longer wait. That
 * includes one whose answer the client held back for the others. An answer that the log has still stands.
 */
function passedOver(message?: Fields): object[] {
  return records(message?.parts).flatMap(({ state, approval }) =>
    (state === "approval-requested" || state === "approval-responded") && isRecord(approval)
      ? [decided(approval.id, "cancelled")]
      : [],
  );
}

function answerIn({
  state,
  approval,
  toolCallId,
  output,
  errorText,
  providerExecuted,
  toolMetadata,
}: Fields): object[] {
  if (state === "approval-responded" && isRecord(approval)) {
    return [decided(approval.id, approval.approved ? "approved" : "denied")];
  }
  // A result that the client read from a view is in the log already, and its copy may be cut short.
  if (providerExecuted || (isRecord(toolMetadata) && toolMetadata.foldgate)) return [];
  if (state === "output-available") return [{ type: "tool-output-available", toolCallId, output }];
  return state === "output-error" ? [{ type: "tool-output-error", toolCallId, errorText }] : [];
}

/** The events for an AG-UI `RunAgentInput`. */
export function agUiRequest(input: {
  messages: readonly object[];
  tools?: unknown;
  resume?: unknown;
  forwardedProps?: unknown;
}): object[] {
  const messages = messagesOf(input);
  const answers = records(input.resume).map(({ interruptId, status, payload }) => {
    const approved = isRecord(payload) ? payload.approved : undefined;
    const outcome = typeof approved === "boolean" ? (approved ? "approved" : "denied") : "resolved";
    return decided(interruptId, status === "cancelled" ? status : outcome);
  });
  const last = messages.at(-1);
  if (last?.role !== "user") return [...answers, ...clientResults(messages, input.tools)];
  // A request that answers an interrupt may end with the old prompt, and doesn't ask for it again.
  const command = isRecord(input.forwardedProps) && input.forwardedProps.command;
  const resumes = answers.length > 0 || (isRecord(command) && command.resume != null);
  const results = clientResults(messages.slice(0, -1), input.tools);
  return [...answers, ...(resumes ? [] : rewind(last.id)), ...results, prompt(last.id, last.content)];
}

/** The results that end the list, less those of the server's tools, which the log has in more detail. */
function clientResults(messages: Fields[], tools: unknown): object[] {
  const names = records(tools).map(({ name }) => name);
  const calls = messages.flatMap(({ toolCalls }) => records(toolCalls));
  const servers = calls.filter((call) => !isRecord(call.function) || !names.includes(call.function.name));
  return messages
    .slice(messages.findLastIndex(({ role }) => role !== "tool") + 1)
    .filter(({ toolCallId }) => !servers.some(({ id }) => id === toolCallId))
    .map(({ id, toolCallId, content, error }) => ({
      type: "tool/result",
      data: { id, callId: toolCallId, content, ...(error ? { isError: true, error } : {}) },
    }));
}

function messagesOf(request: unknown): Fields[] {
  if (isRecord(request) && Array.isArray(request.messages)) return records(request.messages);
  throw new TypeError("The request has no list of `messages`. Pass its whole body.");
}

function records(list: unknown): Fields[] {
  return Array.isArray(list) ? list.filter(isRecord) : [];
}

/** It removes the old answer on an edit or a regenerate, and nothing for a new prompt. */
function rewind(from: unknown): object[] {
  return typeof from === "string" ? [{ type: "chat/rewind", data: { from } }] : [];
}

function prompt(id: unknown, content: unknown): object {
  return { type: "user/message", data: { id, content } };
}

function decided(id: unknown, outcome: string): object {
  return { type: "approval/decided", data: { id, outcome } };
}
