// What is done with a whole session, in order with this producer's own writes to it.
import { setTimeout as sleep } from "node:timers/promises";
import pTimeout from "p-timeout";
import { type Gateway, type GatewayRequest, Unavailable } from "./gateway.js";
import { type History, type HistoryFormat, readHistory } from "./history.js";
import { CALL_TIMEOUT_MS, type Log, Refusal, WriteError } from "./log.js";
import { call, reasonOf, retry } from "./retry.js";

/** A long log takes a while to copy, purge or erase, and a second try would only get in the way of the first. */
const CHANGE_TIMEOUT_MS = 60_000;
/** An erasure by prefix answers 503 until all are gone, so it is repeated for this many times `retryMs`. */
const PREFIX_PATIENCE = 20;
const PREFIX_PAUSE_MS = 250;
/** Each try also scans all of Redis. */
const PREFIX_TIMEOUT_MS = 240_000;
const MAY_BE_OWN = "; an earlier try of this call may have made it";

/** Sends what a run or an `append` has been given so far, and waits until the log has it. */
type Flush = () => Promise<void>;

export class Sessions {
  private readonly writing = new Map<string, Set<Flush>>();
  /** For each session with updates on their way, the end of the last one. It never rejects. */
  private readonly updating = new Map<string, Promise<void>>();

  constructor(
    private readonly gateway: Gateway | undefined,
    private readonly retryMs: number,
  ) {}

  /** Until the work is done, each call for the session begins with `flush`. */
  async whileWriting<T>(session: string, flush: Flush, work: () => Promise<T>): Promise<T> {
    const flushes = this.writing.get(session) ?? new Set();
    this.writing.set(session, flushes.add(flush));
    try {
      return await work();
    } finally {
      flushes.delete(flush);
      if (!flushes.size) this.writing.delete(session);
    }
  }

  /** Nothing in the log puts unnumbered entries in order, so each waits for the one before. */
  async update(session: string, log: Log, event: string): Promise<void> {
    const earlier = this.updating.get(session);
    const deadline = performance.now() + this.retryMs;
    const write = async (): Promise<void> => {
      await earlier;
      const retryMs = Math.max(0, deadline - performance.now());
      await this.persist(`update ${session}`, () => call(log.appendUnnumbered(event)), undefined, retryMs);
    };
    const written = write();
    const ended = written.catch(() => {});
    this.updating.set(session, ended);
    await written.finally(() => this.updating.get(session) === ended && this.updating.delete(session));
  }

  async history<Message>(session: string, format: HistoryFormat, signal?: AbortSignal): Promise<History<Message>> {
    const gateway = this.gatewayFor("history");
    signal?.throwIfAborted();
    await pTimeout(this.flush(session), { milliseconds: Infinity, signal });
    const ask = async (): Promise<History<Message>> => {
      const [text] = await call(gateway.request(session, "history", { format }, { signal }));
      return readHistory(text, format);
    };
    return this.persist("read the history", ask, signal);
  }

  async copy(session: string, to: string, through?: string): Promise<void> {
    const gateway = this.gatewayFor("copy");
    await this.flush(session);
    const request = { method: "POST", body: JSON.stringify({ to, through }), type: "application/json", to } as const;
    await this.persist(`copy ${session} to ${to}`, (attempt) =>
      change(gateway, session, "copy", request).catch((error: unknown) => {
        // Nothing says whose copy it is, and another's must not be passed off as this one.
        if (attempt > 1 && error instanceof Refusal && error.status === 409) error.message += MAY_BE_OWN;
        throw error;
      }),
    );
  }

  async purge(session: string): Promise<void> {
    const gateway = this.gatewayFor("purge");
    await Promise.all([this.flush(session), this.updating.get(session)]);
    await this.persist(`purge ${session}`, () => change(gateway, session, "purge", { method: "POST" }));
  }

  async erase(session: string): Promise<void> {
    const gateway = this.gatewayFor("erase");
    await this.flushToErase([session]);
    await this.persist(`erase ${session}`, () => change(gateway, session, "", { method: "DELETE" }));
  }

  async eraseAll(prefix: string): Promise<void> {
    const gateway = this.gatewayFor("erase");
    await this.flushToErase([...this.writing.keys(), ...this.updating.keys()].filter((id) => id.startsWith(prefix)));
    const deadline = performance.now() + PREFIX_PATIENCE * this.retryMs;
    async function isErased(): Promise<boolean> {
      try {
        await change(gateway, "", "", { method: "DELETE", timeoutMs: PREFIX_TIMEOUT_MS }, { prefix });
        return true;
      } catch (error) {
        if (error instanceof Unavailable && performance.now() < deadline) return false;
        throw error;
      }
    }
    while (!(await this.persist(`erase ${prefix}*`, isErased))) await sleep(PREFIX_PAUSE_MS);
  }

  private gatewayFor(name: string): Gateway {
    if (this.gateway) return this.gateway;
    throw new TypeError(`\`${name}\` needs a gateway: give the producer \`url\` as well as \`redis\``);
  }

  private flush(session: string): Promise<unknown> {
    return Promise.all([...(this.writing.get(session) ?? [])].map((flush) => flush()));
  }

  /**
   * A claim or a prompt that landed after an erasure would begin the session again. But a full Redis takes no write,
   * and must still be erased from.
   */
  private async flushToErase(sessions: string[]): Promise<void> {
    const writes = sessions.flatMap((session) => [
      this.flush(session),
      this.updating.get(session) ?? Promise.resolve(),
    ]);
    await pTimeout(Promise.allSettled(writes), { milliseconds: CALL_TIMEOUT_MS, message: false });
  }

  private async persist<T>(
    aim: string,
    attempt: (number: number) => Promise<T>,
    signal?: AbortSignal,
    retryMs = this.retryMs,
  ): Promise<T> {
    try {
      return await retry(attempt, retryMs, signal);
    } catch (cause) {
      signal?.throwIfAborted();
      throw new WriteError(`Cannot ${aim}: ${reasonOf(cause)}`, { cause });
    }
  }
}

function change(
  gateway: Gateway,
  session: string,
  route: string,
  request: GatewayRequest,
  query: Record<string, string> = {},
): Promise<unknown> {
  const { timeoutMs = CHANGE_TIMEOUT_MS } = request;
  return call(gateway.request(session, route, query, { ...request, timeoutMs }), timeoutMs);
}
