// A session's messages, with this tab's requests laid over them until the log shows those too.
import type { ChatStatus } from "ai";
import type { Session, Snapshot } from "../api.js";
import { type Answers, isAnswered, waitingKey, withAnswers } from "./answers.js";
import type { ChatActions, ChatOptions } from "./api.js";
import { post, type RequestOptions } from "./backend.js";
import { Files } from "./files.js";
import { haveSameItems } from "./identity.js";
import { createReader, failureOf } from "./messages.js";
import { isWhole, partsOf, randomId, readFiles } from "./prompt.js";
import { createQueueReader, queueOf } from "./queue.js";
import {
  type ChatRequest,
  hasBegun,
  hasPrompt,
  isLeftBehind,
  isQueued,
  mayBeEarlier,
  type Pending,
  promptRequest,
  regenerateRequest,
  replaces,
  resumeRequest,
  withDelivery,
  withPrompt,
  withRequest,
} from "./requests.js";
import { isAtWork, sideBySide } from "./runs.js";
import { isToolPart, type ToolPart } from "./tool-part.js";
import type { Message, Part } from "./types.js";
import { shownVersions } from "./versions.js";

interface State {
  messages: Message[];
  status: ChatStatus;
  error: Error | undefined;
}

export interface Chat {
  subscribe: (listener: () => void) => () => void;
  getState: () => State;
  /** Gives the options for the requests to come. */
  configure: (options: ChatOptions) => void;
  actions: ChatActions;
}

/** `gateway` and `hasToken` are given here, since the first state may be read before `configure`. */
export function createChat(session: Session, id: string, gateway?: string, hasToken = false): Chat {
  const read = createReader();
  const readQueue = createQueueReader();
  const listeners = new Set<() => void>();
  let options: ChatOptions = { session, id };
  const files = new Files(gateway, hasToken ? (refresh) => options.token?.(refresh) : undefined, changed);
  let pending: Pending[] = [];
  let answers: Answers = new Map();
  /** By id, the messages with `answers` that have yet to be posted. */
  const unsent = new Map<string, { options?: RequestOptions }>();
  /** Why the last stop failed, and which run it was for. */
  let stopFailure: { error: Error; writer?: string } | undefined;
  /** Settles once this tab's switches have shown or failed. A request made before then would be for the old version. */
  let switching: Promise<void> | undefined;
  /** Why the last switch failed, and what it was. */
  let switchFailure: { error: Error; version: string; options?: RequestOptions } | undefined;
  /** The error of the last run that failed, under its footer's key. It has none once it is cleared. */
  let runFailure: { key: string; error?: Error } | undefined;
  let logged: Message[] = [];
  /** The nodes that `state` was made from, unless something here has changed since. */
  let shown: Snapshot["nodes"] | undefined;
  let state: State = { messages: [], status: "ready", error: undefined };

  function getState(): State {
    const { nodes } = session.getSnapshot();
    if (nodes === shown) return state;
    shown = nodes;
    logged = read(nodes.values());
    const taken = pending.filter((request) => isQueued(request, nodes));
    const queued = readQueue(
      queueOf(nodes),
      taken.flatMap(({ prompt }) => prompt ?? []),
    );
    pending = pending.filter(
      (request) => !taken.includes(request) && !hasBegun(request, logged, nodes) && !isLeftBehind(request, nodes),
    );
    if (switchFailure && shownVersions(nodes).get(switchFailure.version) === switchFailure.version)
      switchFailure = undefined;
    const answered = withAnswers(logged, answers);
    if (answered.every((message, index) => message === logged[index])) answers = new Map();
    const messages = pending
      .reduce((all, request) => withRequest(all, request, logged), queued.reduce(withPrompt, answered))
      .map(files.link);
    const next = { messages, ...statusOf(isAtWork(nodes)) };
    if (haveSameItems(messages, state.messages)) next.messages = state.messages;
    if (!haveSameItems(Object.values(next), Object.values(state))) state = next;
    return state;
  }

  function statusOf(isRunning: boolean): Omit<State, "messages"> {
    const isSubmitted = pending.some(({ failure }) => !failure);
    if (!isRunning && !isSubmitted) stopFailure = undefined;
    const error = pending.find(({ failure }) => failure)?.failure ?? (stopFailure ?? switchFailure)?.error;
    if (isSubmitted) return { status: "submitted", error };
    // A run can still be stopped after a request has failed, so the status goes on telling of it.
    if (isRunning) {
      const hasContent = logged.at(-1)?.role === "assistant" || logged.some(({ metadata }) => metadata.foldgate.writer);
      return { status: hasContent ? "streaming" : "submitted", error };
    }
    const failure = error ?? failureOfRun();
    return { status: failure ? "error" : "ready", error: failure };
  }

  function failureOfRun(): Error | undefined {
    const last = logged.at(-1);
    const key = last?.metadata.foldgate.nodes.findLast(({ kind }) => kind === "turn")?.key;
    if (!last || !key) return undefined;
    // The prompt has its answer if one of several runs gave one, whichever ended last.
    const runs = sideBySide(logged, logged.length - 1) ?? [last];
    if (runs.some(({ metadata }) => metadata.foldgate.outcome !== "error")) return undefined;
    if (runFailure?.key !== key) runFailure = { key, error: failureOf(last) };
    return runFailure.error;
  }

  function changed(): void {
    shown = undefined;
    for (const listener of listeners) listener();
  }

  function subscribe(listener: () => void): () => void {
    // A request's watch ends if nobody listens, as while React hides the chat.
    if (listeners.add(listener).size === 1) pending.forEach(watch);
    const unsubscribe = session.subscribe(() => {
      listener();
      files.follow(session.getSnapshot());
      lookForPrompts();
      for (const messageId of [...unsent.keys()]) void sendIfDue(messageId);
    });
    files.follow(session.getSnapshot());
    return () => {
      listeners.delete(listener);
      unsubscribe();
    };
  }

  /** A prompt that is only out of the window would show as failed, and be sent again. */
  function lookForPrompts(): void {
    const { nodes, hasEarlier, connection } = session.getSnapshot();
    if (!pending.length || !hasEarlier || connection !== "live") return;
    getState();
    const isMissing = pending.some((request) => !hasPrompt(request, logged) && mayBeEarlier(request, nodes));
    if (isMissing) session.loadEarlier(nodes.size);
  }

  function isPending(request: Pending): boolean {
    getState();
    return pending.includes(request) && !request.failure;
  }

  async function send(request: ChatRequest, extra = request.options): Promise<void> {
    const { nodes: before, position } = session.getSnapshot();
    const wasLoaded = position !== undefined;
    const sent: Pending = { ...withDelivery(request, "sending"), options: extra, before, wasLoaded };
    pending = [...pending.filter((other) => !other.failure && !replaces(sent, other)), sent];
    stopFailure = switchFailure = undefined;
    if (sent.resumed) unsent.delete(sent.resumed);
    else unsent.clear();
    changed();
    watch(sent);
    try {
      await post("send", { id, ...sent.body }, options, extra);
      sent.isAccepted = true;
      changed();
    } catch (error) {
      fail(sent, error);
    }
  }

  /** Fails a request that nothing has come of. If it shows after all, the failure goes. */
  function watch(request: Pending): void {
    const { timeoutMs = 30_000 } = options;
    setTimeout(() => {
      if (!listeners.size || !isPending(request)) return;
      if (request.isAccepted && isBehind()) watch(request);
      else fail(request, new Error(`The agent did not begin within ${timeoutMs / 1000} s.`));
    }, timeoutMs);
  }

  /** Whether the log may have more than this tab can see for now. */
  function isBehind(): boolean {
    const { connection, log } = session.getSnapshot();
    return (connection !== "live" && connection !== "refused") || log !== "ok";
  }

  function isOnItsWay(request: Pending): boolean {
    return isPending(request) && !hasPrompt(request, logged) && !(request.isAccepted && isBehind());
  }

  function fail(request: Pending, cause: unknown): void {
    if (!isPending(request)) return;
    Object.assign(request, withDelivery(request, "failed"), { failure: asError(cause) });
    // The questions come back, to be answered again.
    answers = new Map();
    changed();
  }

  /** The messages as they will be, less the requests that failed. */
  function withoutFailures(): Message[] {
    getState();
    return pending.filter(({ failure }) => !failure).reduce((all, sent) => withRequest(all, sent, logged), logged);
  }

  async function answer(
    waits: (part: ToolPart) => boolean,
    fields: (part: ToolPart) => object,
    extra?: RequestOptions,
  ): Promise<void> {
    const isMeant = (part: Part): part is ToolPart => isToolPart(part) && !!waitingKey(part) && waits(part);
    const message = getState().messages.findLast(({ parts }) => parts.some(isMeant));
    // Another tab may have answered just now.
    if (!message) return;
    const part = message.parts.findLast(isMeant)!;
    answers = new Map(answers).set(waitingKey(part)!, { ...part, ...fields(part) });
    unsent.set(message.id, { options: extra });
    changed();
    await sendIfDue(message.id);
  }

  async function sendIfDue(messageId: string): Promise<void> {
    const due = unsent.get(messageId);
    const messages = upToAnswers(messageId);
    if (!due || !messages) return;
    const last = messages.at(-1)!;
    // A request begins a new run, which would cut off one that is still at work, unless it goes on beside that.
    if (isAtWork(session.getSnapshot().nodes, sideBySide(logged, messages.length - 1) && last)) return;
    const { sendAutomaticallyWhen } = options;
    const isDue = sendAutomaticallyWhen ? await sendAutomaticallyWhen({ messages }) : isAnswered(last);
    // Another tab's answer may have been logged meanwhile.
    if (isDue && unsent.get(messageId) === due && upToAnswers(messageId))
      await send(resumeRequest(messages), due.options);
  }

  /**
   * The messages up to this one, if it has answers that the log lacks. A backend reads answers from a body's last
   * message, so the later ones are left out.
   */
  function upToAnswers(messageId: string): Message[] | undefined {
    getState();
    const messages = withAnswers(logged, answers);
    const index = messages.findIndex((message, at) => message.id === messageId && message !== logged[at]);
    return index < 0 ? undefined : messages.slice(0, index + 1);
  }

  /** Posts each message that has answers. With none given, it asks the agent to go on from the last. */
  async function sendAnswers(extra?: RequestOptions): Promise<void> {
    getState();
    // An answer that another tab gave first leaves nothing to post.
    const bodies = unsent.size ? [...unsent.keys()].map(upToAnswers) : [withAnswers(logged, answers)];
    unsent.clear();
    await Promise.all(bodies.flatMap((messages) => (messages ? send(resumeRequest(messages), extra) : [])));
  }

  async function stop(run?: { writer?: string }): Promise<void> {
    const writer = run?.writer;
    // A stop that got to the log before the request would end nothing, and the run would then begin.
    if (!writer) await untilLogged();
    const failed = (cause: unknown): typeof stopFailure => ({ error: asError(cause), writer });
    stopFailure = await post("stop", { id, ...(writer && { writer }) }, options).then(() => undefined, failed);
    changed();
  }

  async function switchTo(version: string, extra?: RequestOptions): Promise<void> {
    const shownNow = (): string | undefined => shownVersions(session.getSnapshot().nodes).get(version);
    if (!shownNow()) throw new Error(`The chat has no version ${version}.`);
    const own = (async () => {
      await switching;
      // A request that got to the log after the switch would change the version that was switched to.
      await untilLogged();
      const left = shownNow();
      pending = pending.filter(({ failure }) => !failure);
      switchFailure = undefined;
      changed();
      try {
        if (left !== version) await postSwitch(version, () => shownNow() !== left, extra);
      } catch (cause) {
        switchFailure = { error: asError(cause), version, options: extra };
      }
      changed();
    })();
    await (switching = own);
    if (switching === own) switching = undefined;
  }

  async function postSwitch(version: string, hasShown: () => boolean, extra?: RequestOptions): Promise<void> {
    await post("switch", { id, version }, options, extra);
    const { timeoutMs = 30_000 } = options;
    if (!(await until(hasShown, timeoutMs))) throw new Error(`The version did not show within ${timeoutMs / 1000} s.`);
  }

  function untilLogged(): Promise<unknown> {
    return until(() => !pending.some(isOnItsWay));
  }

  /** Gives whether it came true in time. */
  function until(isTrue: () => boolean, timeoutMs?: number): Promise<boolean> {
    return new Promise((resolve) => {
      const finish = (): void => {
        unsubscribe();
        clearTimeout(timer);
        resolve(isTrue());
      };
      const unsubscribe = subscribe(() => isTrue() && finish());
      const timer = timeoutMs === undefined ? undefined : setTimeout(finish, timeoutMs);
      if (isTrue()) finish();
    });
  }

  const actions: ChatActions = {
    async sendMessage(prompt, extra) {
      if (switching) await switching;
      if (!prompt) return sendAnswers(extra);
      const { files: chosen = [], messageId } = prompt;
      let parts = partsOf(prompt, Array.isArray(chosen) ? chosen : await readFiles(chosen));
      // Without such a file, the prompt shows before this call returns.
      if (parts.some((part) => files.isLink(part))) parts = await Promise.all(parts.map((part) => files.inline(part)));
      if (!parts.every(isWhole)) throw new Error("The prompt has a file that the view doesn't hold.");
      const messages = withoutFailures();
      const isEdited = (other: Message): boolean => other.id === messageId;
      const edited = state.messages.find(isEdited);
      const foldgate = { nodes: [], delivery: "sending" as const };
      const metadata = { ...(prompt.metadata ?? edited?.metadata), foldgate };
      const message: Message = { id: prompt.id ?? randomId(), role: "user", parts, metadata };
      // A prompt that failed or is queued has no row to be replaced, so its edit is a new one.
      const hasNoRow = !!edited && !messages.some(isEdited);
      const request =
        messageId && hasNoRow
          ? promptRequest(messages, { ...message, id: messageId })
          : promptRequest(messages, message, messageId);
      answers = new Map();
      return send(request, extra);
    },

    async regenerate({ messageId, ...extra } = {}) {
      if (switching) await switching;
      const messages = withoutFailures();
      const failed = pending.findLast((sent) => sent.failure && (!messageId || messageId === sent.prompt?.id));
      if (!failed && !messageId && stopFailure) return stop(stopFailure);
      if (!failed && !messageId && switchFailure) return switchTo(switchFailure.version, switchFailure.options);
      if (!failed) return send(regenerateRequest(messages, messageId), extra);
      const { body, prompt, resumed, replaced } = failed;
      return send({ body, prompt, resumed, replaced }, { ...failed.options, ...extra });
    },

    stop,

    switchTo,

    addToolApprovalResponse: ({ id: approvalId, approved, reason, options: extra }) =>
      answer(
        ({ state, approval }) => state === "approval-requested" && approval.id === approvalId,
        ({ approval }) => ({ state: "approval-responded", approval: { ...approval, approved, reason } }),
        extra,
      ),

    addToolOutput: ({ toolCallId, state = "output-available", output, errorText, options: extra }) =>
      answer(
        (part) => part.toolCallId === toolCallId && part.state !== "approval-requested",
        // Without Foldgate's mark, a producer takes the result for the browser's own, and logs it.
        () => ({ state, output, errorText, toolMetadata: undefined }),
        extra,
      ),

    clearError() {
      pending = pending.filter(({ failure }) => !failure);
      stopFailure = switchFailure = undefined;
      runFailure &&= { key: runFailure.key };
      changed();
    },
  };

  return { subscribe, getState, actions, configure: (given) => void (options = given) };
}

function asError(cause: unknown): Error {
  return cause instanceof Error ? cause : new Error(String(cause));
}
