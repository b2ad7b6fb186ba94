// A framework's stream, and how to stop the work behind it.
import type { Fields } from "./plain.js";

/** Events of any vocabulary. A `ReadableStream` of them will do. */
export type Events = AsyncIterable<object> | Iterable<object>;

export function isEvents(value: unknown): value is Events {
  return Symbol.asyncIterator in Object(value) || Symbol.iterator in Object(value);
}

/**
 * Has the signal stop the stream, even while it is quiet or if it is never read. One that offers no way to do that
 * is only left at its next event.
 */
export function cancellable(events: Events, signal: AbortSignal): Events {
  const onAbort = (stop: () => unknown): void => {
    // The run is ending for a reason of its own, which a failure here must not replace.
    const listener = (): void => void (async () => await stop())().catch(() => {});
    if (signal.aborted) listener();
    else signal.addEventListener("abort", listener);
  };
  const members = Object(events) as Fields;
  // LangGraph's `streamEvents` of version 3.
  if ("interrupts" in members && typeof members.abort === "function") onAbort(members.abort.bind(events) as () => void);
  // The result of the OpenAI Agents SDK's `run`.
  const stream: unknown = typeof members.toStream === "function" ? members.toStream.call(events) : events;
  if (!(stream instanceof ReadableStream)) return events;
  const reader = (stream as ReadableStream<object>).getReader();
  onAbort(() => reader.cancel(signal.reason));
  return { [Symbol.asyncIterator]: () => ({ next: () => reader.read() as Promise<IteratorResult<object>> }) };
}
