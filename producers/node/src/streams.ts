// A framework's stream, and how to stop the work behind it.
import type { Fields } from "./plain.js";

/** Events of any vocabulary. A `ReadableStream` of them will do. */
export type Events = AsyncIterable<object> | Iterable<object>;

export function isEvents(value: unknown): value is Events {
  return Symbol.asyncIterator in Object(value) || Symbol.iterator in Object(value);
}

/** A web stream can be cancelled while it is quiet, or was never read. Any other is only left at its next event. */
export function cancellable(events: Events, signal: AbortSignal): Events {
  // The result of the OpenAI Agents SDK's `run` has its web stream inside.
  const { toStream } = Object(events) as Fields;
  const stream: unknown = typeof toStream === "function" ? toStream.call(events) : events;
  if (!(stream instanceof ReadableStream)) return events;
  const reader = (stream as ReadableStream<object>).getReader();
  const cancel = (): void => void reader.cancel(signal.reason).catch(() => {});
  if (signal.aborted) cancel();
  else signal.addEventListener("abort", cancel);
  return { [Symbol.asyncIterator]: () => ({ next: () => reader.read() as Promise<IteratorResult<object>> }) };
}
