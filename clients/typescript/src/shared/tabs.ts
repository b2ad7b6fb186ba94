// A request that goes through whichever tab leads. Each request stands for leader while it lasts.
import type { ConnectionOptions } from "../api.js";
import type { Attempt, Outcome } from "../stream.js";
import type { Query } from "../view.js";
import { lead, type Notice, type Signed } from "./leader.js";
import { readMany, type ReadMany } from "./request.js";

/** A leader that has not answered by then is frozen or busy, and is replaced. */
const PATIENCE_MS = 2000;

/** Tabs of another release may speak otherwise, so a change to the messages needs a new number. */
const PROTOCOL = "foldgate:1";

export const readThroughTabs: ReadMany = async (options, queries, attempt) => {
  // There are no locks outside a browser, on a plain `http:` origin, or where the user blocks site data.
  const hasLocks = await globalThis.navigator?.locks?.query().catch(() => undefined);
  if (!hasLocks) return readMany(options, queries, attempt);
  const name = await nameFor(options.gateway ?? "", attempt.bearer ?? "");
  if (attempt.signal.aborted) return;
  const life = childOf(attempt.signal);
  const outcome = await follow(name, options, queries, { ...attempt, signal: life.signal }).finally(() => life.abort());
  return outcome === "full" ? readMany(options, queries, attempt) : outcome;
};

/** Any script of the origin can list the names of locks, so the name has only a hash of the token. */
async function nameFor(gateway: string, bearer: string): Promise<string> {
  const hash = await crypto.subtle.digest("SHA-256", new TextEncoder().encode(`${gateway} ${bearer}`));
  return `${PROTOCOL}:${btoa(String.fromCharCode(...new Uint8Array(hash)))}`;
}

function follow(
  name: string,
  options: ConnectionOptions,
  queries: () => Query[],
  attempt: Attempt,
): Promise<Awaited<Outcome> | "full"> {
  return new Promise((resolve, reject) => {
    const everyone = new BroadcastChannel(name);
    let visit: AbortController | undefined;

    function stand(steal: boolean): void {
      const term = childOf(attempt.signal);
      hold(name, steal, term.signal, () => lead(name, options, attempt.bearer, term.signal)).catch(() => {
        // Another tab has taken the lock, or this request is over.
        term.abort();
        if (!attempt.signal.aborted && !steal) stand(false);
      });
    }

    function hear(answer: Signed): void {
      attempt.onAlive();
      if (answer.type === "over") resolve(answer.refusal);
      else if (answer.type === "failed") reject(new TypeError(answer.message));
      else if (answer.type === "full") resolve("full");
      else if (answer.type === "retired") join();
      else if (answer.type === "retry") attempt.onRetry(answer.delayMs);
      else if (answer.type === "frame") attempt.onFrame(answer.frame, answer.index);
    }

    /** Each visit has a new ticket, so nothing that was on its way for an earlier cursor can arrive. */
    function join(): void {
      visit?.abort();
      const { signal } = (visit = childOf(attempt.signal));
      const ticket = `${PROTOCOL}:${crypto.randomUUID()}`;
      const answers = new BroadcastChannel(ticket);
      const impatience = setTimeout(() => stand(true), PATIENCE_MS);
      let leader: string | undefined;
      answers.onmessage = ({ data }: MessageEvent<Signed>) => {
        clearTimeout(impatience);
        // A leader that wakes after it was replaced answers too, and the frames of two would not add up.
        if ((leader ??= data.leader) !== data.leader) return;
        try {
          hear(data);
        } catch (error) {
          answers.close();
          reject(error instanceof Error ? error : new Error(String(error)));
        }
      };
      signal.addEventListener("abort", () => {
        clearTimeout(impatience);
        answers.close();
      });
      const announce = (): void => everyone.postMessage({ type: "join", ticket, queries: queries() } satisfies Notice);
      hold(ticket, false, signal, announce).catch(() => {});
    }

    everyone.onmessage = ({ data }: MessageEvent<Notice>) => data.type === "leading" && join();
    attempt.signal.addEventListener("abort", () => {
      everyone.close();
      resolve(undefined);
    });
    stand(false);
    join();
  });
}

/** Takes a lock, calls `then`, and keeps the lock until `signal` aborts. It rejects if the lock is stolen. */
async function hold(name: string, steal: boolean, signal: AbortSignal, then: () => void): Promise<void> {
  await navigator.locks.request(name, steal ? { steal } : { signal }, () => {
    if (signal.aborted) return;
    then();
    return new Promise((release) => signal.addEventListener("abort", release));
  });
}

/** A controller that also aborts with `parent`. */
function childOf(parent: AbortSignal): AbortController {
  const child = new AbortController();
  parent.addEventListener("abort", () => child.abort(), { signal: child.signal });
  return child;
}
