// A session's history for a model, read from a gateway once this producer's own events have reached the log.
import pTimeout from "p-timeout";
import type { Gateway } from "./gateway.js";
import { WriteError } from "./log.js";
import { call, reasonOf, retry } from "./retry.js";

export type HistoryFormat = "ai-sdk" | "ag-ui" | "anthropic" | "openai-responses" | "openai-chat";

/** This library depends on no model's SDK, so by default a message fits the types of them all. */
// eslint-disable-next-line @typescript-eslint/no-explicit-any
export type AnyMessage = any;

export interface History<Message = AnyMessage> {
  /** How many of the log's events it reflects. */
  position: number;
  /** They can be sent as they are in the model's next request. */
  messages: Message[];
  /** A gap, a trim or a bad entry touches it. */
  incomplete?: true;
}

/** Sends what a run or an `append` has been given so far, and waits until the log has it. */
type Flush = () => Promise<void>;

export class Histories {
  private readonly writing = new Map<string, Set<Flush>>();

  constructor(
    private readonly gateway: Gateway | undefined,
    private readonly retryMs: number,
  ) {}

  /** Until the work is done, a read of the session begins with `flush`. */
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

  async read<Message>(session: string, format: HistoryFormat, signal?: AbortSignal): Promise<History<Message>> {
    const { gateway } = this;
    if (!gateway) throw new TypeError("`history` needs a gateway: give the producer `url` as well as `redis`");
    signal?.throwIfAborted();
    const flushed = Promise.all([...(this.writing.get(session) ?? [])].map((flush) => flush()));
    await pTimeout(flushed, { milliseconds: Infinity, signal });
    try {
      const ask = () => call(gateway.request(session, "history", { format }, { signal }));
      const [text] = await retry(ask, this.retryMs, signal);
      return JSON.parse(text) as History<Message>;
    } catch (cause) {
      signal?.throwIfAborted();
      throw new WriteError(`Cannot read the history: ${reasonOf(cause)}`, { cause });
    }
  }
}
