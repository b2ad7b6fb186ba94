// What is held of one session or list, whatever connection its frames come by.
import type { Frame, LiveSession, SessionOptions, Snapshot } from "./api.js";
import type { Link } from "./connection.js";
import { afterPing, afterView, isRunning, type ViewFrame } from "./frames.js";
import type { Ping } from "./schema.js";

/** A stream's parameters. */
export type Query = Record<string, string | number | readonly string[] | undefined>;

/** A view, as its connection sees it. */
export interface Watch {
  /** What to ask for now, without the parameters that are left to the gateway's defaults. */
  parameters: () => [string, Query[string]][];
  /** Throws if the frame doesn't fit. */
  receive: (frame: Frame) => void;
  update: (changes: Partial<Snapshot>) => void;
}

/** `query` has the parameters that never change. `linkTo` gives the view its connection. */
export function createView(
  { initial, window, stallAfterMs = 60_000, onFrame }: Omit<SessionOptions, "id">,
  query: Query,
  linkTo: (watch: Watch) => Link,
): LiveSession {
  const listeners = new Set<() => void>();
  let snapshot: Snapshot = { nodes: new Map(), hasEarlier: false, connection: "idle", log: "ok", stalled: false };
  if (initial) {
    const { unclaimed, incomplete } = initial;
    snapshot = { ...snapshot, ...afterView(snapshot, initial), unclaimed, incomplete };
  }
  const first = snapshot;
  let cursor = initial?.cursor;
  let notifyOnce: (() => void) | undefined;
  let stallTimer: ReturnType<typeof setTimeout> | undefined;
  const link = linkTo({
    parameters: () => Object.entries({ ...query, window, cursor }).filter(([, value]) => String(value ?? "")),
    receive,
    update,
  });

  function update(changes: Partial<Snapshot>): void {
    if (Object.entries(changes).every(([name, value]) => snapshot[name as keyof Snapshot] === value)) return;
    snapshot = { ...snapshot, ...changes };
    if (notifyOnce) return;
    const notify = (notifyOnce = () => {
      if (notifyOnce !== notify) return;
      notifyOnce = undefined;
      for (const listener of listeners) listener();
    });
    // A hidden tab gets no animation frames and Node has none, so a timer stands in.
    setTimeout(notify, globalThis.requestAnimationFrame?.(notify) ? 100 : 16);
  }

  /** A heartbeat causes no frame, so silence proves nothing. When a stall is due, reconnecting gets a ping at once. */
  function expectStall(quietMs: number): void {
    clearTimeout(stallTimer);
    if (quietMs >= stallAfterMs) return;
    stallTimer = setTimeout(
      () => snapshot.connection === "live" && isRunning(snapshot) && link.open(),
      // A timer that is any longer fires at once.
      Math.min(stallAfterMs - quietMs, 2e9),
    );
  }

  function receive(frame: Frame): void {
    const { event, data } = frame;
    if (event === "snapshot" || event === "patch") {
      // If the frame doesn't apply, the next connection goes without a cursor.
      cursor = undefined;
      const changes = afterView(snapshot, JSON.parse(data) as ViewFrame);
      update({ ...changes, connection: "live", refusal: undefined, failure: undefined });
      cursor = frame.id;
      expectStall(0);
    } else if (event === "ping") {
      const ping = JSON.parse(data) as Ping;
      update(afterPing(snapshot, ping, stallAfterMs));
      expectStall(ping.quietMs ?? Infinity);
    }
    onFrame?.(frame);
  }

  function reconnect(): void {
    if (!listeners.size) return;
    update({ connection: "connecting", refusal: undefined });
    link.open();
  }

  return {
    getSnapshot: () => snapshot,
    getServerSnapshot: () => first,
    reconnect,
    subscribe(listener) {
      if (listeners.add(listener).size === 1) reconnect();
      return () => {
        listeners.delete(listener);
        if (listeners.size) return;
        link.close();
        clearTimeout(stallTimer);
        update({ connection: "idle", refusal: undefined });
      };
    },
    loadEarlier(count = 50) {
      if (!snapshot.hasEarlier) return;
      window =
        count + [...snapshot.nodes.values()].filter(({ target }) => target === "chat" || target === "summaries").length;
      reconnect();
    },
  };
}
