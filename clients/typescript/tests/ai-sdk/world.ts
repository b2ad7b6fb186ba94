// A gateway, a backend with no message store, and chats that talk to both.
import { createServer, type IncomingHttpHeaders } from "node:http";
import { json } from "node:stream/consumers";
import { convertToModelMessages, generateId, stepCountIs, streamText, type UIMessage } from "ai";
import type { MockLanguageModelV3 } from "ai/test";
import { expect, onTestFinished } from "vitest";
import { aiSdkRequest, createProducer, type Producer } from "../../../../producers/node/src/index.js";
import type { ChatActions } from "../../src/ai-sdk/api.js";
import { createChat, type Chat } from "../../src/ai-sdk/chat.js";
import type { ChatOptions } from "../../src/ai-sdk/index.js";
import { loadMessages } from "../../src/ai-sdk/server.js";
import { isToolPart } from "../../src/ai-sdk/tool-part.js";
import type { Message } from "../../src/ai-sdk/types.js";
import { createSession, type SessionOptions } from "../../src/index.js";
import { listen } from "../support/ports.js";
import { type Gateway, startGateway } from "../support/servers.js";
import { modelOf, type Step, tools } from "./model.js";

export interface Body {
  id: string;
  messages: UIMessage[];
  trigger: string;
  messageId?: string;
  runName?: string;
  writer?: string;
  version?: string;
}

export interface Tab extends ChatActions {
  state: Chat["getState"];
  /** The status and the messages, in brief. */
  story: () => string;
  /** Every story that a subscriber has seen, in order. */
  stories: string[];
  until: (story: string) => Promise<void>;
  /** The ids of the approvals that wait. */
  approvals: () => string[];
  reconnect: () => void;
}

export interface World {
  gateway: Gateway;
  api: string;
  model: MockLanguageModelV3;
  producer: Producer;
  /** Aborts when the test ends. */
  signal: AbortSignal;
  /** The backend's own runs, each of which gives how it ended. */
  runs: Promise<unknown>[];
  requests: { url?: string; headers: IncomingHttpHeaders; body: Body }[];
  /** Replaces the backend's own handling of a prompt or an answer, which is `run`. It gives the HTTP status. */
  intercept?: (run: () => void, body: Body) => number | Promise<number>;
  /** Comes before the backend's switch. If it gives an HTTP status, there is none. */
  interceptSwitch?: () => number | undefined | Promise<number | undefined>;
  open: (options?: Partial<ChatOptions>, view?: Partial<SessionOptions>) => Promise<Tab>;
}

function brief({ role, parts, metadata }: Message): string {
  const shown = parts.flatMap((part) => {
    if (part.type === "step-start") return [];
    return part.type === "text" ? part.text : isToolPart(part) ? part.state : part.type;
  });
  const { delivery, name } = metadata.foldgate;
  return (role === "user" ? "> " : name ? `${name}: ` : "") + shown.join(", ") + (delivery ? ` (${delivery})` : "");
}

export async function startWorld(...steps: Step[]): Promise<World> {
  const gateway = await startGateway({ env: { FOLDGATE_NO_AUTH_ALL_ROUTES: "true" } });
  const producer = createProducer({ url: gateway.url, retryMs: 0 });
  const model = modelOf(steps);
  const ending = new AbortController();
  const runs: Promise<unknown>[] = [];

  function run(body: Body): void {
    const { id } = body;
    const agent = async ({ signal }: { signal: AbortSignal }) => {
      const originalMessages = await loadMessages({ id, gateway: gateway.url });
      const messages = await convertToModelMessages(originalMessages);
      const result = streamText({
        model,
        tools,
        messages,
        abortSignal: signal,
        stopWhen: stepCountIs(9),
        onError() {},
      });
      return result.toUIMessageStream({ originalMessages, generateMessageId: generateId });
    };
    runs.push(producer.run(id, agent, { request: aiSdkRequest(body), signal: ending.signal }));
  }

  async function switchTo({ id, version }: Body): Promise<number> {
    const status = await world.interceptSwitch?.();
    if (!status) await producer.switchTo(id, version!);
    return status ?? 200;
  }

  const server = createServer((request, response) => {
    void json(request).then(async (parsed) => {
      const [body, { url, headers }] = [parsed as Body, request];
      world.requests.push({ url, headers, body });
      if (url?.endsWith("/stop")) await producer.stop(body.id, { writer: body.writer });
      else if (url?.endsWith("/switch")) response.statusCode = await switchTo(body);
      else if (world.intercept) response.statusCode = await world.intercept(() => run(body), body);
      else run(body);
      response.end(response.statusCode === 200 ? "" : "Too busy");
    });
  });
  const address = await listen(server);
  onTestFinished(async () => {
    server.close().closeAllConnections();
    ending.abort();
    await Promise.all(runs);
  });
  const api = `${address}/chat`;

  async function open(options?: Partial<ChatOptions>, view?: Partial<SessionOptions>): Promise<Tab> {
    const id = view?.id ?? "s";
    const session = createSession({ id, gateway: gateway.url, ...view });
    const chat = createChat(session, id, gateway.url);
    chat.configure({ session, id, api, ...options });
    const story = (): string => `${chat.getState().status}: ${chat.getState().messages.map(brief).join(" | ")}`;
    const stories: string[] = [];
    onTestFinished(chat.subscribe(() => stories.at(-1) === story() || stories.push(story())));
    await expect.poll(() => session.getSnapshot().connection).toBe("live");
    const until = (expected: string): Promise<void> => expect.poll(story).toBe(expected);
    const approvals = (): string[] =>
      chat
        .getState()
        .messages.flatMap(({ parts }) => parts.filter(isToolPart))
        .flatMap((part) => (part.state === "approval-requested" ? part.approval.id : []));
    return { ...chat.actions, state: chat.getState, story, stories, until, approvals, reconnect: session.reconnect };
  }

  const world: World = { gateway, api, model, producer, signal: ending.signal, runs, requests: [], open };
  return world;
}
