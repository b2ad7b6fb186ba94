// Stands in for Redis's `SET NX` where there is no Redis: the process that started the workers lets one take a name.
import cluster from "node:cluster";
import { randomUUID } from "node:crypto";
import { on } from "node:events";

/** Less than `useChat` waits for a run to begin, so a person can try again if the worker that took the name has died. */
export const HOLD_MS = 20_000;

interface Question {
  ticket: string;
  name: string;
}

export function decideForWorkers(): void {
  const taken = new Set<string>();
  cluster.on("message", (worker, { ticket, name }: Question) => {
    const isFirst = !taken.has(name);
    if (isFirst) setTimeout(() => taken.delete(name), HOLD_MS);
    taken.add(name);
    // The callback keeps a worker that has just died from being an error here.
    worker.send({ ticket, isFirst }, () => {});
  });
}

export async function takeFromPrimary(name: string): Promise<boolean> {
  const [ticket, replies] = [randomUUID(), on(process, "message")];
  process.send?.({ ticket, name } satisfies Question);
  for await (const [reply] of replies as AsyncIterable<[{ ticket: string; isFirst: boolean }]>) {
    if (reply.ticket === ticket) return reply.isFirst;
  }
  return false;
}
