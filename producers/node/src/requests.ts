// What a chat library's request says of the person's side: a prompt, an edit, a regenerate, an answer.
import { AGAIN_FIELD } from "./events.js";
import { type Fields, isRecord } from "./plain.js";
import { type Subject, withKey } from "./request-key.js";

/** Who sent a request, as the backend knows it. A body could say anything. */
export interface Sender {
  /** The `name` of its prompt. */
  name?: string;
  /** The `by` of its answers to approvals. */
  by?: string;
}

export interface RequestOptions extends Sender {
  /** An edit or a regenerate keeps no version of what it replaces. */
  discard?: boolean;
}

/** The events for the body that the AI SDK's `useChat` posts. */
export function aiSdkRequest(
  body: { messages: readonly object[]; trigger?: string; messageId?: string },
  options: RequestOptions = {},
): object[] {
  const { name, by, discard } = checked(options);
  const messages = messagesOf(body);
  const last = messages.at(-1);
  if (!last) throw new TypeError("The request has no messages.");
  const parts = records(last.parts);
  const regenerates = body.trigger === "regenerate-message";
  if (last.role === "user") {
    // A prompt that the client read from a view is in the log already, and its copy lacks data parts and large files.
    if (regenerates && isFromLog(last))
      return rewind(body.messageId, discard).map((it) => ({ ...it, [AGAIN_FIELD]: true }));
    // The prompt before this one may have several answers, side by side.
    const earlier = messages.slice(0, -1);
    const answers = earlier.slice(earlier.findLastIndex(({ role }) => role === "user") + 1);
    const cancelled = answers.flatMap((answer) => passedOver(answer, by));
    return [...rewind(last.id, discard), ...cancelled, prompt(last, parts.filter(isContent), name)];
  }
  if (regenerates) return rewind(body.messageId, discard);
  // Earlier steps were complete before the model was last asked.
  const step = parts.slice(parts.findLastIndex(({ type }) => type === "step-start") + 1);
  const history = idsIn(messages, last, (message) => records(message.parts).flatMap((part) => part.toolCallId ?? []));
  const events = step.flatMap((part) => answersIn(part, by));
  return withKey(events, [["message", last.id], ...step.flatMap(subjectOf)], history);
}

function isFromLog({ metadata }: Fields): boolean {
  return isRecord(metadata) && isRecord(metadata.foldgate) && metadata.foldgate.logged === true;
}

/** Foldgate's own data parts only describe a view. */
function isContent({ type }: Fields): boolean {
  return typeof type === "string" && /^(text$|file$|data-(?!foldgate-))/.test(type);
}

/** A result counts even if it is not logged again, since tabs differ in which of them they read from the log. */
function subjectOf({ state, approval, toolCallId }: Fields): Subject[] {
  if (state === "approval-responded" && isRecord(approval)) return [["approval", approval.id, toolCallId]];
  return state === "output-available" || state === "output-error" ? [["result", toolCallId]] : [];
}

/**
 * A person who writes a prompt in place of an answer has moved on, so those questions no longer wait. That
 * includes one whose answer the client held back for the others. An answer that the log has still stands.
 */
function passedOver(message: Fields, by?: string): object[] {
  return records(message.parts).flatMap(({ state, approval }) =>
    (state === "approval-requested" || state === "approval-responded") && isRecord(approval)
      ? [decided(approval.id, "cancelled", by)]
      : [],
  );
}

function answersIn(part: Fields, by?: string): object[] {
  const approval = isRecord(part.approval) ? part.approval : undefined;
  const answer = approval ? [decided(approval.id, approval.approved ? "approved" : "denied", by, approval.reason)] : [];
  if (part.state === "approval-responded") return answer;
  const result = resultIn(part);
  if (!result) return [];
  // A client may approve a call and run it, all before it posts.
  return approval?.approved === true ? [...answer, result] : [result];
}

function resultIn(part: Fields): object | undefined {
  const { state, toolCallId, output, errorText, preliminary, toolMetadata } = part;
  // A result that the client read from a view is in the log already, and its copy may be cut short.
  if (part.providerExecuted || (isRecord(toolMetadata) && toolMetadata.foldgate)) return undefined;
  // The SDK's own client posts the server's results too, which must come back to the log no poorer.
  const call = { toolCallId, ...given({ providerMetadata: part.resultProviderMetadata }) };
  if (state === "output-error") return { type: "tool-output-error", ...call, errorText };
  if (state !== "output-available") return undefined;
  return { type: "tool-output-available", ...call, output, ...given({ preliminary }) };
}

/** The events for an AG-UI `RunAgentInput`. The sender's `name` replaces one that the prompt has itself. */
export function agUiRequest(
  input: { messages: readonly object[]; tools?: unknown; resume?: unknown; forwardedProps?: unknown },
  options: RequestOptions = {},
): object[] {
  const { name, by, discard } = checked(options);
  const messages = messagesOf(input);
  const answers = records(input.resume).map(({ interruptId, status, payload }) => {
    const { approved, reason } = isRecord(payload) ? payload : ({} as Fields);
    const outcome = typeof approved === "boolean" ? (approved ? "approved" : "denied") : "resolved";
    return decided(interruptId, status === "cancelled" ? status : outcome, by, reason);
  });
  const command = isRecord(input.forwardedProps) && input.forwardedProps.command;
  const resumes = answers.length > 0 || (isRecord(command) && command.resume != null);
  const last = messages.at(-1);
  const hasPrompt = last?.role === "user";
  const results = clientResults(hasPrompt ? messages.slice(0, -1) : messages, input.tools);
  // A request that answers an interrupt may end with the old prompt, and doesn't ask for it again.
  const events = hasPrompt
    ? [
        ...answers,
        ...(resumes ? [] : rewind(last.id, discard)),
        ...results,
        prompt(last, last.content, name ?? last.name),
      ]
    : [...answers, ...results];
  // The same messages come again when a prompt is edited, or when `command.resume` answers the next interrupt.
  if (!answers.length && (hasPrompt || resumes)) return events;
  return withAgUiKey(events, messages, records(input.resume));
}

function withAgUiKey(events: object[], messages: Fields[], answers: Fields[]): object[] {
  // Each tab makes up its own ids for results, so the message that counts is the one before them.
  const message = messages.findLast(({ role }) => role === "user" || role === "assistant") ?? messages.at(-1) ?? {};
  const callsOf = ({ toolCalls }: Fields): unknown[] => records(toolCalls).map(({ id }) => id);
  const subjects: Subject[] = [
    ["message", message.id, ...callsOf(message)],
    ...answers.map(({ interruptId }): Subject => ["approval", interruptId]),
    ...trailingResults(messages).map(({ toolCallId }): Subject => ["result", toolCallId]),
  ];
  return withKey(events, subjects, idsIn(messages, message, callsOf));
}

/**
 * The request of a run that goes beside others. A rewind from its own prompt, or from the answer to that, would end
 * them, and remove their answers. The prompt alone does nothing if it shows already, and is an edit if it has changed.
 */
export function withoutOwnRewind(request: object[]): object[] {
  const field = (event: unknown, type: string, name: string): unknown =>
    isRecord(event) && event.type === type && isRecord(event.data) ? event.data[name] : undefined;
  const prompts = request.flatMap((event) => field(event, "user/message", "id") ?? []);
  const isOwn = (event: unknown): boolean =>
    (isRecord(event) && AGAIN_FIELD in event) || prompts.some((id) => id === field(event, "chat/rewind", "from"));
  return request.filter((event) => !isOwn(event));
}

/** The results that end the list, less those of the server's tools, which the log has in more detail. */
function clientResults(messages: Fields[], tools: unknown): object[] {
  const names = records(tools).map(({ name }) => name);
  const calls = messages.flatMap(({ toolCalls }) => records(toolCalls));
  const servers = calls.filter((call) => !isRecord(call.function) || !names.includes(call.function.name));
  return trailingResults(messages)
    .filter(({ toolCallId }) => !servers.some(({ id }) => id === toolCallId))
    .map(({ id, toolCallId, content, error }) => ({
      type: "tool/result",
      data: { id, callId: toolCallId, content, ...(error ? { isError: true, error } : {}) },
    }));
}

function trailingResults(messages: Fields[]): Fields[] {
  return messages.slice(messages.findLastIndex(({ role }) => role !== "tool") + 1);
}

/** The ids of the messages that share this one's, and those of their calls. */
function idsIn(messages: Fields[], { id }: Fields, callsOf: (message: Fields) => unknown[]): unknown[] {
  return messages.filter((message) => (message.id || "") === (id || "")).flatMap((each) => [id, ...callsOf(each)]);
}

function messagesOf(request: unknown): Fields[] {
  if (isRecord(request) && Array.isArray(request.messages)) return records(request.messages);
  throw new TypeError("The request has no list of `messages`. Pass its whole body.");
}

function records(list: unknown): Fields[] {
  return Array.isArray(list) ? list.filter(isRecord) : [];
}

/** It sets the old answer aside on an edit or a regenerate, and does nothing for a new prompt. */
function rewind(from: unknown, discard?: boolean): object[] {
  return typeof from === "string" ? [{ type: "chat/rewind", data: { from, ...(discard && { discard }) } }] : [];
}

function prompt({ id, metadata }: Fields, content: unknown, name: unknown): object {
  return { type: "user/message", data: { id, content, ...given({ name: textOf(name), metadata: ownOf(metadata) }) } };
}

/** A message's metadata, without what Foldgate's client keeps there for itself. */
function ownOf(metadata: unknown): unknown {
  if (!isRecord(metadata) || !("foldgate" in metadata)) return metadata;
  const own = Object.entries(metadata).filter(([name]) => name !== "foldgate");
  return own.length ? Object.fromEntries(own) : undefined;
}

function decided(id: unknown, outcome: string, by?: string, reason?: unknown): object {
  return { type: "approval/decided", data: { id, outcome, ...given({ by, answer: textOf(reason) }) } };
}

/** Anything but text in such a field would make the whole event a bad one. */
function textOf(value: unknown): string | undefined {
  return typeof value === "string" && value ? value : undefined;
}

function given(fields: Fields): Fields {
  return Object.fromEntries(Object.entries(fields).filter(([, value]) => value != null));
}

function checked(options: RequestOptions): RequestOptions {
  if (!isRecord(options)) throw new TypeError("The sender goes in an object: `{ name, by }`");
  for (const field of ["name", "by"]) {
    const value = options[field];
    if (value !== undefined && !textOf(value)) throw new TypeError(`\`${field}\` must be a text that is not empty`);
  }
  if (typeof (options.discard ?? false) !== "boolean") throw new TypeError("`discard` must be true or false");
  return options;
}
