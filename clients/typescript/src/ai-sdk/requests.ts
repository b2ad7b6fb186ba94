// A request that the log has yet to show: what it posts, how it looks meanwhile, and when it is over.
import type { UIMessage } from "ai";
import type { Snapshot } from "../api.js";
import { withAnswersInLastStep } from "./answers.js";
import type { RequestOptions } from "./backend.js";
import { producersId } from "./groups.js";
import { isWhole } from "./prompt.js";
import { queueOf } from "./queue.js";
import { isAtWork, lastTurn, runOf, sideBySide } from "./runs.js";
import { isToolPart } from "./tool-part.js";
import type { Message } from "./types.js";
import { hasSwitched } from "./versions.js";

type Nodes = Snapshot["nodes"];

export interface ChatRequest {
  /** The fields that the SDK's transport would post, and the name of a run that is to go on. */
  body: {
    messages: UIMessage[];
    trigger: "submit-message" | "regenerate-message";
    messageId?: string;
    runName?: string;
  };
  options?: RequestOptions;
  /** A new or edited prompt, or the one that is to be answered again. */
  prompt?: Message;
  /** The id of the answer that is to go on. */
  resumed?: string;
  /** The messages that it does away with. */
  replaced: readonly Message[];
}

/** A request that has been posted. */
export interface Pending extends ChatRequest {
  /** The view at that moment. */
  before: Nodes;
  /** Whether that view had had its first frame. */
  wasLoaded: boolean;
  isAccepted?: boolean;
  failure?: Error;
}

export function promptRequest(messages: Message[], prompt: Message, editedId?: string): ChatRequest {
  const trigger = "submit-message";
  if (editedId === undefined)
    return { body: { messages: posted([...messages, prompt]), trigger }, prompt, replaced: [] };
  const index = indexOf(messages, editedId);
  if (messages[index]?.role !== "user") throw new Error(`The message ${editedId} is not a prompt.`);
  const messageId = rewindId(messages, index);
  if (!messageId) throw new Error("The prompt can't be edited, because it has no id of its own in the log.");
  const edited = { ...prompt, id: editedId };
  const body = {
    messages: posted([...messages.slice(0, index), { ...edited, id: messageId }]),
    trigger,
    messageId,
  } as const;
  return { body, prompt: edited, replaced: messages.slice(index + 1) };
}

export function regenerateRequest(messages: Message[], id?: string): ChatRequest {
  const named = id === undefined ? messages.length - 1 : indexOf(messages, id);
  if (named < 0) throw new Error("There is no message to answer again.");
  // A rewind from one of several mixed answers would take the ends of the others with it.
  const index = messages.indexOf(sideBySide(messages, named)?.[0] ?? messages[named]!);
  const kept = messages.slice(0, messages[index]?.role === "user" ? index + 1 : index);
  const replaced = messages.slice(kept.length);
  const [prompt, trigger] = [kept.at(-1), "regenerate-message" as const];
  const isLogged = prompt?.role === "user" && !prompt.metadata.foldgate.delivery;
  const removal = isLogged ? removalOf(replaced) : undefined;
  const messageId = removal ? removal.from : rewindId(messages, kept.length);
  if (prompt?.role === "user" && prompt.parts.every(isWhole) && rewindId(messages, kept.length - 1)) {
    // The view's prompt has its texts joined and no data parts. So it is marked as logged, unless only a rewind from
    // it can remove the answer.
    const sent = posted(kept);
    if (removal) sent.push(markedAsLogged(sent.pop()!));
    return { body: { messages: sent, trigger, messageId }, prompt, replaced: removal?.gone ?? replaced };
  }
  // A backend logs a body's last prompt again, which would damage one that the view doesn't hold whole.
  // A body that ends with an empty answer leaves the prompt alone.
  const answers = prompt?.role === "assistant" ? [] : [{ id: messageId ?? "", role: "assistant" as const, parts: [] }];
  const body = { messages: [...posted(kept), ...answers], trigger, messageId };
  return { body, replaced: removal?.gone ?? (messageId ? replaced : []) };
}

/**
 * The rewind that removes these last messages and leaves the prompt before them, if there is one. A run that failed
 * before it had an id stays, since a model reads nothing of it.
 */
function removalOf(messages: Message[]): { from?: string; gone: Message[] } | undefined {
  const isMute = ({ parts }: Message): boolean => parts.every(({ type }) => type === "data-foldgate-notice");
  const start = messages.findIndex((message) => idInLog(message) || !isMute(message));
  if (start < 0) return { gone: [] };
  const gone = messages.slice(start);
  const from = idInLog(gone[0]!);
  // An id that comes again with a later prompt names that later message.
  const next = gone.findIndex(({ role }, at) => at > 0 && role === "user");
  const isTaken = next > 0 && gone.slice(next).some((message) => idInLog(message) === from);
  return from && !isTaken ? { from, gone } : undefined;
}

function markedAsLogged(prompt: UIMessage): UIMessage {
  return { ...prompt, metadata: { ...(prompt.metadata as object | undefined), foldgate: { logged: true } } };
}

/** It asks the agent to go on from the last message, which has the answers that it waited for. */
export function resumeRequest(messages: Message[]): ChatRequest {
  const last = messages.at(-1);
  const sent = posted(messages.map((message) => (message === last ? withAnswersInLastStep(message) : message)));
  const runName = last?.metadata.foldgate.name;
  const body = {
    messages: sent,
    trigger: "submit-message",
    messageId: sent.at(-1)?.id,
    ...(runName && { runName }),
  } as const;
  return { body, resumed: last?.id, replaced: [] };
}

/** Whether an earlier request will never show, now that this one is sent. An edit of a prompt on its way is one case. */
export function replaces({ prompt, resumed, replaced }: ChatRequest, earlier: ChatRequest): boolean {
  if (resumed && earlier.resumed) return resumed === earlier.resumed;
  return !earlier.prompt || [prompt, ...replaced].some((message) => message?.id === earlier.prompt?.id);
}

function indexOf(messages: Message[], id: string): number {
  const index = messages.findIndex((message) => message.id === id);
  if (index < 0) throw new Error(`The chat has no message ${id}.`);
  return index;
}

function idInLog({ id, metadata }: Message): string | undefined {
  return metadata.foldgate.delivery ? id : producersId(metadata.foldgate.nodes);
}

/** The id by which a rewind can name a message. One that a later prompt has too would name that. */
function rewindId(messages: Message[], index: number): string | undefined {
  const [id, ...later] = messages
    .filter(({ role }, at) => at === index || (at > index && role === "user"))
    .map(idInLog);
  return later.includes(id) ? undefined : id;
}

/** The messages under the log's ids, and without their nodes, which would double the body. */
function posted(messages: Message[]): UIMessage[] {
  return messages.map((message) => {
    const own = Object.entries(message.metadata).filter(([name]) => name !== "foldgate");
    const metadata = own.length ? Object.fromEntries(own) : undefined;
    return { ...message, id: idInLog(message) ?? message.id, metadata };
  });
}

/** Whether the backend has queued the prompt. The queue may have had it before, if the request is an edit. */
export function isQueued({ prompt, before, isAccepted }: Pending, nodes: Nodes): boolean {
  const isIn = (view: Nodes): boolean => queueOf(view).some(({ id }) => id === prompt?.id);
  return isIn(nodes) && (!!isAccepted || !isIn(before));
}

/** Whether the log has the prompt as this request gave it, and not just the one that it replaces. */
export function hasPrompt({ prompt, before }: Pending, logged: readonly Message[]): boolean {
  const node = logged.find(({ id }) => id === prompt?.id)?.metadata.foldgate.nodes[0];
  return !!node && node !== before.get(node.key);
}

/** Whether the window has moved past all that the tab held at the request, so that its prompt may lie between. */
export function mayBeEarlier({ prompt, before, wasLoaded }: Pending, nodes: Nodes): boolean {
  return !!prompt && wasLoaded && ![...nodes.values()].some(({ key, target }) => target === "chat" && before.has(key));
}

/** Whether the agent has begun on the request, so that the log now tells the whole story. */
export function hasBegun(request: Pending, logged: readonly Message[], nodes: Nodes): boolean {
  const { prompt, before, body } = request;
  if (prompt && body.trigger === "submit-message") {
    const isInTurn = isAtWork(nodes) || runOf(nodes)?.turn != null;
    return hasPrompt(request, logged) && (isInTurn || logged.at(-1)?.id !== prompt.id);
  }
  if (lastTurn(nodes, body.runName) > lastTurn(before)) return true;
  // An agent that asks in the middle of a turn goes on in that turn.
  const waited = runOf(before);
  if (body.trigger !== "submit-message" || waited?.turn == null) return false;
  const calls = body.messages.at(-1)?.parts.filter(isToolPart) ?? [];
  const waitsIn = (view: Nodes, id: string): boolean => !!runOf(view)?.pendingApprovals.some((one) => one.id === id);
  return calls.some(({ approval }) => approval && waitsIn(before, approval.id) && !waitsIn(nodes, approval.id));
}

/**
 * Whether the chat has gone to another version since the request, which then has no place in it. A new prompt that
 * failed stays, since it can follow any version, and so does a request that may yet fail.
 */
export function isLeftBehind({ before, body, prompt, isAccepted, failure }: Pending, nodes: Nodes): boolean {
  const isNewPrompt = !!prompt && body.trigger === "submit-message" && !body.messageId;
  return (failure ? !isNewPrompt : !!isAccepted) && hasSwitched(before, nodes);
}

/** The messages as they will be. A request that has failed hides nothing, but still shows what the person wrote. */
export function withRequest(messages: Message[], request: Pending, logged: readonly Message[]): Message[] {
  const { prompt, replaced, failure } = request;
  const keyOf = ({ id, metadata }: Message): string => metadata.foldgate.nodes[0]?.key ?? id;
  const gone = new Set(failure ? [] : replaced.map(keyOf));
  const kept = messages.filter((message) => !gone.has(keyOf(message)));
  return !prompt || hasPrompt(request, logged) ? kept : withPrompt(kept, prompt);
}

/** The messages with a prompt at their end, or in the place of the one that it edits. */
export function withPrompt(messages: Message[], prompt: Message): Message[] {
  const index = messages.findIndex(({ id }) => id === prompt.id);
  return index < 0 ? [...messages, prompt] : messages.map((message, at) => (at === index ? prompt : message));
}

/** The request, with a prompt that is not from the log marked as on its way or as lost. */
export function withDelivery<R extends ChatRequest>(request: R, delivery: "sending" | "failed"): R {
  const { prompt } = request;
  if (!prompt?.metadata.foldgate.delivery) return request;
  return { ...request, prompt: { ...prompt, metadata: { ...prompt.metadata, foldgate: { nodes: [], delivery } } } };
}
