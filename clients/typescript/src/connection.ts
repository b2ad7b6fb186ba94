// Staying connected: tokens, retries, dead connections, and the life of the page.
import type { Connection, ConnectionOptions, Failure, Snapshot } from "./api.js";
import type { Attempt, Outcome } from "./stream.js";

export const PING_TIMEOUT_MS = 40_000;

/** Doubles from 250 ms to 7.5 s, and jitter adds up to as much again. */
export const backoffMs = (failures: number): number => Math.min(7500, 250 * 2 ** failures) * (1 + Math.random());

/** A switch for a connection. Opening one that is open makes it ask again, for what is wanted by then. */
export interface Link {
  open: () => void;
  close: () => void;
}

/**
 * Calls `read` again whenever its stream is lost, and tells `report` how things stand. `read` hears
 * each frame first, and passes on to the attempt those that concern the connection.
 */
export function keepConnected(
  options: ConnectionOptions,
  read: (attempt: Attempt) => Outcome,
  report: (changes: Partial<Snapshot>) => void,
): Link {
  let failures = 0;
  let refreshToken = false;
  let isPutAway = false;
  let current: AbortController | undefined;
  /** The one thing waited for: the next ping, or the next attempt. */
  let timer: ReturnType<typeof setTimeout> | undefined;

  function stop(connection?: Connection, cause?: Partial<Snapshot>): void {
    current?.abort();
    clearTimeout(timer);
    if (connection) report({ connection, refusal: undefined, ...cause });
  }

  function reconnect(): void {
    stop("connecting");
    connect();
  }

  function connect(): void {
    if (isPutAway || (options.pauseWhenHidden && globalThis.document?.hidden)) return stop("idle");
    stop();
    const { signal } = (current = new AbortController());
    let serverDelayMs = 0;
    let ending: Failure | undefined;

    // Whatever is awaited below may come back after a newer attempt has begun.
    function retry(reason: string, detail?: string): void {
      if (signal.aborted) return;
      stop("retrying", { failure: ending ?? { reason, detail } });
      timer = setTimeout(reconnect, Math.max(serverDelayMs, backoffMs(failures++)));
    }

    function onAlive(): void {
      clearTimeout(timer);
      timer = setTimeout(() => retry("timeout"), options.pingTimeoutMs ?? PING_TIMEOUT_MS);
    }

    async function attempt(): Promise<void> {
      const refusal = await read({
        signal,
        bearer: await options.token?.(refreshToken),
        onAlive,
        onRetry: (delayMs) => (serverDelayMs = delayMs),
        onFrame({ event, data }) {
          if (event === "ping") {
            failures = 0;
            refreshToken = false;
          } else if (event === "end") {
            ending = JSON.parse(data) as Failure;
            refreshToken = ending.reason === "token-expired";
          }
        },
      });
      if (!refusal || signal.aborted) return retry("network");
      const { status, detail = `HTTP ${status}` } = refusal;
      if (status === 401 && options.token && !refreshToken) refreshToken = true;
      else if (status < 500 && status !== 408 && status !== 429)
        return stop("refused", { refusal, failure: undefined });
      retry("http", detail);
    }

    onAlive();
    attempt().catch((error: unknown) => retry(error instanceof TypeError ? "network" : "error", String(error)));
  }

  function onPage({ type, persisted }: Event & { persisted?: boolean }): void {
    // A page in the back/forward cache would keep its stream, and a browser has only six for each host.
    isPutAway = persisted === undefined ? isPutAway : type === "pagehide";
    if (isPutAway) stop("idle");
    // A connection may have died unnoticed while the page slept, and resuming is cheap.
    else if (persisted ?? (options.pauseWhenHidden || !globalThis.document?.hidden)) reconnect();
  }

  function watchPage(method: "addEventListener" | "removeEventListener"): void {
    for (const type of ["online", "visibilitychange", "pagehide", "pageshow"]) globalThis[method]?.(type, onPage);
  }

  return {
    open() {
      watchPage("addEventListener");
      connect();
    },
    close() {
      watchPage("removeEventListener");
      // Nothing would hear of the page's return now.
      isPutAway = false;
      stop();
    },
  };
}
