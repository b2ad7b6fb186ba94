// All that the backend does to a conversation. Its log is the only store, so any worker can take any request.
import { aiSdkRequest, createProducer, type Run } from "@foldgate/producer";
import type { UIMessage } from "ai";
import { createClient } from "redis";
import { HEARTBEAT_MS } from "../timing.js";
import { workerToken } from "./access.js";
import { answer } from "./agent.js";
import { settings } from "./settings.js";

const { GATEWAY_URL: gateway, REDIS_URL: url } = settings;
const redis = url ? await createClient({ url }).on("error", console.error).connect() : undefined;
// With Redis, a worker writes there, and asks the gateway only for the history and erasures.
const foldgate = createProducer({ redis, url: gateway, token: workerToken, heartbeatMs: HEARTBEAT_MS });

type Body = Parameters<typeof aiSdkRequest>[0];

/**
 * Logs a prompt, an edit, a regenerate or an approval, and answers it. The run outlives the HTTP request.
 * If two tabs answer one approval, only the first begins its agent, and the other tab sees that run.
 */
export function begin(id: string, body: Body): void {
  async function agent({ signal }: Run): Promise<AsyncIterable<object>> {
    console.log(`Worker ${process.pid} is answering ${id}`);
    // The request is in the log by now, so the history ends with it.
    const { messages } = await foldgate.history<UIMessage>(id, "ai-sdk", { signal });
    return answer(messages, signal);
  }
  foldgate.run(id, agent, { request: aiSdkRequest(body) }).catch(console.error);
}

export function stop(id: string): Promise<void> {
  return foldgate.stop(id);
}

export function switchTo(id: string, version: string): Promise<void> {
  return foldgate.switchTo(id, version);
}

/** A worker that is still answering notices the erasure, and aborts. */
export function erase(id: string): Promise<void> {
  return foldgate.erase(id);
}
