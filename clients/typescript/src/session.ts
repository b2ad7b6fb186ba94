import { createParser } from "eventsource-parser";
import type { Frame, Session, SessionOptions, Snapshot } from "./api.js";
import { afterPing, afterView, type ViewFrame } from "./frames.js";
import type { End, Ping } from "./schema.js";

/** Doubles from 250 ms to 7.5 s, and jitter adds up to as much again. */
const backoffMs = (failures: number): number => Math.min(7500, 250 * 2 ** failures) * (1 + Math.random());

/** Node has no animation frames, so there a frame is 16 ms. */
const nextFrame = (run: () => void): unknown => globalThis.requestAnimationFrame?.(run) ?? setTimeout(run, 16);

/** Makes a live view of a session. It connects with its first subscriber and disconnects with its last. */
export function createSession(options: SessionOptions): Session {
  const listeners = new Set<() => void>();
  let snapshot: Snapshot = { nodes: new Map(), hasEarlier: false, connection: "idle", log: "ok", stalled: false };
  let notifying = false;
  let chatWindow = options.window;
  let cursor: string | undefined;
  let failures = 0;
  let serverDelayMs = 0;
  let refreshToken = false;
  let attempt: AbortController | undefined;
  /** The one thing waited for: the next ping, or the next attempt. */
  let timer: ReturnType<typeof setTimeout> | undefined;

  function update(changes: Partial<Snapshot>): void {
    if (Object.entries(changes).every(([name, value]) => snapshot[name as keyof Snapshot] === value)) return;
    snapshot = { ...snapshot, ...changes };
    if (notifying) return;
    notifying = true;
    nextFrame(() => {
      notifying = false;
      for (const listener of listeners) listener();
    });
  }

  function disconnect(connection: Snapshot["connection"], refusal?: Snapshot["refusal"]): void {
    attempt?.abort();
    clearTimeout(timer);
    update({ connection, refusal });
  }

  function retry(): void {
    disconnect("retrying");
    timer = setTimeout(connect, Math.max(serverDelayMs, backoffMs(failures++)));
  }

  function expectPing(): void {
    clearTimeout(timer);
    timer = setTimeout(retry, options.pingTimeoutMs ?? 40_000);
  }

  function receive({ event, id, data }: Frame): void {
    if (event === "snapshot" || event === "patch") {
      // If the frame doesn't apply, the next connection goes without a cursor.
      cursor = undefined;
      update(afterView(snapshot, JSON.parse(data) as ViewFrame));
      cursor = id;
    } else if (event === "ping") {
      failures = 0;
      refreshToken = false;
      update(afterPing(snapshot, JSON.parse(data) as Ping, options.stallAfterMs ?? 60_000));
    } else if (event === "end") {
      refreshToken = (JSON.parse(data) as End).reason === "token-expired";
    }
  }

  /** Reads one connection to its end. Whatever it awaits may come back after a newer one has begun. */
  async function read(signal: AbortSignal): Promise<void> {
    const { targets, cadence, hide } = options;
    const query = Object.entries({ targets, window: chatWindow, cadence, hide, cursor }).filter(([, value]) =>
      String(value ?? ""),
    );
    const bearer = await options.token?.(refreshToken);
    const url = `${options.gateway ?? ""}/v1/sessions/${encodeURIComponent(options.id)}/stream?${new URLSearchParams(query as string[][])}`;
    const response = await (options.fetch ?? fetch)(url, {
      headers: bearer ? { authorization: `Bearer ${bearer}` } : {},
      signal,
    });
    const { status } = response;
    if (status !== 200) {
      const { detail } = (await response.json().catch(() => ({}))) as { detail?: string };
      if (signal.aborted || status >= 500 || status === 429) return;
      if (status === 401 && options.token && !refreshToken) refreshToken = true;
      else disconnect("refused", { status, detail });
      return;
    }
    const parser = createParser({
      onRetry: (delayMs) => (serverDelayMs = delayMs),
      onEvent(frame) {
        if (signal.aborted) return;
        receive(frame);
        options.onFrame?.(frame);
      },
    });
    const reader = response.body!.pipeThrough(new TextDecoderStream()).getReader();
    for (let chunk; !(chunk = await reader.read()).done && !signal.aborted;) {
      expectPing();
      parser.feed(chunk.value);
    }
  }

  function connect(): void {
    disconnect("connecting");
    expectPing();
    const { signal } = (attempt = new AbortController());
    const ended = (): void => {
      if (!signal.aborted) retry();
    };
    serverDelayMs = 0;
    read(signal).then(ended, ended);
  }

  /** A connection may have died unnoticed while the page slept, and resuming is cheap. */
  function wake(): void {
    if (!globalThis.document?.hidden) connect();
  }

  function watchPage(method: "addEventListener" | "removeEventListener"): void {
    globalThis[method]?.("online", wake);
    globalThis[method]?.("visibilitychange", wake);
  }

  return {
    getSnapshot: () => snapshot,
    subscribe(listener) {
      if (listeners.add(listener).size === 1) {
        watchPage("addEventListener");
        connect();
      }
      return () => {
        listeners.delete(listener);
        if (listeners.size) return;
        watchPage("removeEventListener");
        disconnect("idle");
      };
    },
    loadEarlier(count = 50) {
      if (!snapshot.hasEarlier) return;
      chatWindow = count + [...snapshot.nodes.values()].filter(({ target }) => target === "chat").length;
      if (listeners.size) connect();
    },
  };
}
