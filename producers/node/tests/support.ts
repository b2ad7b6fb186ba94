// A Redis, a gateway on it, and the ways that a producer can reach them.
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Redis as IoRedis } from "ioredis";
import { createClient } from "redis";
import { expect, onTestFinished } from "vitest";
import {
  type Gateway,
  type Redis,
  startGateway,
  startRedis,
} from "../../../clients/typescript/tests/support/servers.js";
import { createProducer, type Producer, type ProducerOptions, type Run, type RunOptions } from "../src/index.js";

export const WAYS = ["node-redis", "ioredis", "gateway"] as const;
type Way = (typeof WAYS)[number];

export interface World {
  redis: Redis;
  gateway: Gateway;
  producer: (way?: Way, options?: Partial<ProducerOptions>) => Producer;
  /** The run's state, and the chat in brief. A row of a lane or of a named run begins with that name. */
  story: (session?: string) => Promise<string>;
  /** The events in the log. */
  logged: (session?: string) => Promise<Record<string, unknown>[]>;
}

/** `env` has more of the gateway's settings. */
export async function startWorld(redisArgs: string[] = [], env: Record<string, string> = {}): Promise<World> {
  const redis = await startRedis(redisArgs);
  const gateway = await startGateway({
    args: ["serve", "--redis-url", redis.url],
    env: { FOLDGATE_GAP_WAIT: "50ms", ...env },
  });
  const ignore = (): void => {};
  const nodeRedis = await createClient({ url: redis.url }).on("error", ignore).connect();
  const ioRedis = new IoRedis(redis.url, { lazyConnect: true }).on("error", ignore);
  onTestFinished(() => {
    nodeRedis.destroy();
    ioRedis.disconnect();
  });
  const destinations = {
    "node-redis": { redis: nodeRedis },
    ioredis: { redis: ioRedis },
    gateway: { url: gateway.url },
  };
  return {
    redis,
    gateway,
    producer: (way = "node-redis", options = {}) => createProducer({ ...destinations[way], ...options }),
    async story(session = "s") {
      const nodes = await gateway.view(session);
      const data = (node?: { data: unknown }) =>
        (node?.data ?? {}) as Record<string, string> & { blocks: { text: string }[] };
      const rows = nodes
        .filter(({ target }) => target === "chat")
        .map((node) => {
          const { text, blocks, status, name, reason, code } = data(node);
          const briefs: Record<string, () => string> = {
            user: () => `> ${text}`,
            assistant: () => blocks.map((block) => block.text).join("") + (status === "complete" ? "" : ` (${status})`),
            tool: () => `${name} ${status}`,
            approval: () => `? ${status}`,
            turn: () => `[${reason}]`,
            notice: () => `! ${code === "error" ? text : code}`,
          };
          const { lane } = node.location as { lane?: string };
          return (lane ? `${lane}: ` : "") + (briefs[node.kind]?.() ?? node.kind);
        });
      return `${data(nodes.find(({ kind }) => kind === "run")).state}: ${rows.join(" | ")}`;
    },
    async logged(session = "s") {
      const entries = await nodeRedis.xRange(`agent:${session}:events`, "-", "+");
      return (entries ?? []).map(({ message }) => JSON.parse(message.event!) as Record<string, unknown>);
    },
  };
}

export function temporaryDirectory(): string {
  const directory = mkdtempSync(join(tmpdir(), "foldgate-"));
  onTestFinished(() => rmSync(directory, { recursive: true }));
  return directory;
}

/** How often Redis has run the command. */
export function callsOf(redis: Redis, command: string): number {
  return Number(new RegExp(`cmdstat_${command}:calls=(\\d+)`).exec(redis.cli("INFO", "commandstats"))?.[1] ?? 0);
}

/** Waits until a run on Redis has checked its log often enough to go by its length. */
export async function untilChecked(redis: Redis): Promise<void> {
  const before = callsOf(redis, "xlen");
  await expect.poll(() => callsOf(redis, "xlen")).toBeGreaterThan(before + 2);
}

export const delta = (text: string): object => ({ type: "text-delta", id: "0", delta: text });
export const START = { type: "start" };

/** A stream that stays open until the test closes or fails it. */
export function openStream(...events: object[]): {
  stream: ReadableStream<object>;
  source: ReadableStreamDefaultController<object>;
  isCancelled: boolean;
} {
  let source!: ReadableStreamDefaultController<object>;
  const stream = new ReadableStream<object>({
    start: (controller) => void (source = controller),
    cancel: () => void (opened.isCancelled = true),
  });
  for (const event of events) source.enqueue(event);
  const opened = { stream, source, isCancelled: false };
  return opened;
}

/** Starts a run whose events the test writes, and which goes on until `finish`. */
export async function openRun(
  producer: Producer,
  session = "s",
  options: RunOptions = {},
): Promise<Run & { finish: () => void; outcome: Promise<unknown> }> {
  let outcome!: Promise<unknown>;
  const opened = await new Promise<Run & { finish: () => void }>((begin) => {
    const run = producer.run(session, (run) => new Promise<void>((finish) => begin({ ...run, finish })), options);
    outcome = run.catch((error: unknown) => error);
  });
  return { ...opened, outcome };
}
