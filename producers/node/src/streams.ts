// A framework's stream, and how to stop the work behind it.
import { type Fields, find } from "./plain.js";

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
  const read = { [Symbol.asyncIterator]: () => ({ next: () => reader.read() as Promise<IteratorResult<object>> }) };
  return stream === events ? read : withApprovals(read, events, signal);
}

/** The Agents SDK streams no approval that an agent asks for while it is used as a tool. */
async function* withApprovals(events: Events, result: object, signal: AbortSignal): AsyncIterable<object> {
  const name = "tool_approval_requested";
  const callOf = (item: unknown): unknown => find(item, ["rawItem", "callId"]);
  const asked = new Set<unknown>();
  for await (const event of events) {
    if ((event as Fields).name === name) asked.add(callOf((event as Fields).item));
    yield event;
  }
  if (signal.aborted) return;
  const { interruptions = [] } = result as { interruptions?: unknown[] };
  for (const item of interruptions) {
    if (callOf(item) && !asked.has(callOf(item))) yield { type: "run_item_stream_event", name, item };
  }
}
