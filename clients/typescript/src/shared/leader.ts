// The tab that holds the connection for all. It only relays: each tab retries and refreshes its token for itself.
import type { ConnectionOptions, Frame, Refusal } from "../api.js";
import type { Query } from "../view.js";
import { MOST_WATCHES, readMany } from "./request.js";

/** What all the tabs hear. A ticket names a channel for the answers, and a lock that is held while they are wanted. */
export type Notice = { type: "leading" } | { type: "join"; ticket: string; queries: Query[] };

/** What a leader tells one ticket. */
export type Answer =
  | { type: "alive" }
  | { type: "retry"; delayMs: number }
  | { type: "frame"; frame: Frame; index?: number }
  | { type: "over"; refusal?: Refusal }
  | { type: "failed"; message: string }
  | { type: "full" }
  | { type: "retired" };

export type Signed = Answer & { leader: string };

interface Guest {
  channel: BroadcastChannel;
  /** By their index in the guest's own request, and with their latest cursors. A watch that has ended is gone. */
  queries: Map<number, Query>;
}

const ALIVE_EVERY_MS = 100;
const RETURN_WITHIN_MS = 100;

/** Serves the tabs on the channel `name` until `signal` aborts. */
export function lead(name: string, options: ConnectionOptions, bearer: string | undefined, signal: AbortSignal): void {
  const leader = crypto.randomUUID();
  const everyone = new BroadcastChannel(name);
  const guests = new Set<Guest>();
  let request: AbortController | undefined;
  let askTimer: ReturnType<typeof setTimeout> | undefined;

  const tell = (guest: Guest, answer: Answer): unknown =>
    guests.has(guest) && guest.channel.postMessage({ ...answer, leader });
  const tellAll = (answer: Answer): void => guests.forEach((guest) => tell(guest, answer));

  function drop(guest: Guest): boolean {
    guest.channel.close();
    return guests.delete(guest);
  }

  function ask(): void {
    request?.abort();
    clearTimeout(askTimer);
    const watches = [...guests].flatMap((guest) =>
      [...guest.queries].map(([index, query]) => ({ guest, index, query })),
    );
    if (!watches.length) return;
    const { signal } = (request = new AbortController());
    let aliveAt = 0;

    function onAlive(): void {
      if (performance.now() - aliveAt < ALIVE_EVERY_MS) return;
      aliveAt = performance.now();
      tellAll({ type: "alive" });
    }

    function onFrame(frame: Frame, tag?: number): void {
      if (tag === undefined) return tellAll({ type: "frame", frame });
      const { guest, index, query } = watches[tag]!;
      if (frame.event === "snapshot" || frame.event === "patch") query.cursor = frame.id;
      if (frame.event === "end") guest.queries.delete(index);
      tell(guest, { type: "frame", frame, index });
    }

    function finish(answer: Answer): void {
      if (signal.aborted) return;
      request?.abort();
      tellAll(answer);
      guests.forEach(drop);
    }

    const onRetry = (delayMs: number): void => tellAll({ type: "retry", delayMs });
    readMany(options, () => watches.map(({ query }) => query), { signal, bearer, onAlive, onRetry, onFrame }).then(
      (refusal) => finish({ type: "over", refusal }),
      (error: unknown) => finish({ type: "failed", message: error instanceof Error ? error.message : String(error) }),
    );
  }

  /** A tab that leaves has often just changed what it watches, and its return then makes the one new request. */
  function askSoon(): void {
    clearTimeout(askTimer);
    askTimer = setTimeout(ask, RETURN_WITHIN_MS);
  }

  function admit(ticket: string, queries: Query[]): void {
    const guest = { channel: new BroadcastChannel(ticket), queries: new Map(queries.entries()) };
    guests.add(guest);
    if ([...guests].reduce((sum, { queries }) => sum + queries.size, 0) > MOST_WATCHES) {
      tell(guest, { type: "full" });
      return void drop(guest);
    }
    tell(guest, { type: "alive" });
    // The lock comes free when the guest leaves, even if its tab has crashed.
    navigator.locks.request(ticket, { signal }, () => drop(guest) && askSoon()).catch(() => {});
    ask();
  }

  everyone.onmessage = ({ data }: MessageEvent<Notice>) => data.type === "join" && admit(data.ticket, data.queries);
  everyone.postMessage({ type: "leading" } satisfies Notice);
  signal.addEventListener("abort", () => {
    everyone.close();
    request?.abort();
    tellAll({ type: "retired" });
    guests.forEach(drop);
  });
}
