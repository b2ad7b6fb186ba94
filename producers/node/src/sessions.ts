// What a gateway does with a whole session, once this producer's own events have reached the log.
import pTimeout from "p-timeout";
import type { Gateway, GatewayRequest } from "./gateway.js";
import { type History, type HistoryFormat, readHistory } from "./history.js";
import { CALL_TIMEOUT_MS, Refusal, WriteError } from "./log.js";
import { call, reasonOf, retry } from "./retry.js";

/** A long log takes a while to copy, purge or erase, and a second try would only get in the way of the first. */
const CHANGE_TIMEOUT_MS = 60_000;
const MAY_BE_OWN = "; an earlier try of this call may have made it";

/** Sends what a run or an `append` has been given so far, and waits until the log has it. */
type Flush = () => Promise<void>;

export class Sessions {
  private readonly writing = new Map<string, Set<Flush>>();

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
    await this.flush(session);
    await this.persist(`purge ${session}`, () => change(gateway, session, "purge", { method: "POST" }));
  }

  async erase(session: string): Promise<void> {
    const gateway = this.gatewayFor("erase");
    // A claim or a prompt that landed afterwards would begin the session again. But a full Redis takes no write, and
    // must still be erased from.
    await pTimeout(this.flush(session), { milliseconds: CALL_TIMEOUT_MS }).catch(() => {});
    await this.persist(`erase ${session}`, () => change(gateway, session, "", { method: "DELETE" }));
  }

  private gatewayFor(name: string): Gateway {
    if (this.gateway) return this.gateway;
    throw new TypeError(`\`${name}\` needs a gateway: give the producer \`url\` as well as \`redis\``);
  }

  private flush(session: string): Promise<unknown> {
    return Promise.all([...(this.writing.get(session) ?? [])].map((flush) => flush()));
  }

  private async persist<T>(aim: string, attempt: (number: number) => Promise<T>, signal?: AbortSignal): Promise<T> {
    try {
      return await retry(attempt, this.retryMs, signal);
    } catch (cause) {
      signal?.throwIfAborted();
      throw new WriteError(`Cannot ${aim}: ${reasonOf(cause)}`, { cause });
    }
  }
}

function change(gateway: Gateway, session: string, route: string, request: GatewayRequest): Promise<unknown> {
  return call(gateway.request(session, route, {}, { ...request, timeoutMs: CHANGE_TIMEOUT_MS }), CHANGE_TIMEOUT_MS);
}
