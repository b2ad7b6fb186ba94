// A stop reaches the work behind a framework's stream, even while that is quiet.
import { expect, test } from "vitest";
import type { Agent, Events } from "../src/index.js";
import { delta, openStream, START, startWorld } from "./support.js";

/** In the shape of the Agents SDK's result. It also tells whether its work was stopped. */
function open(): [Events, () => boolean] {
  const opened = openStream(START, delta("a"));
  const result = { toStream: () => opened.stream, [Symbol.asyncIterator]: () => opened.stream.values() };
  return [result, () => opened.isCancelled];
}

const WAYS_IN: ((events: Events) => Agent | Events)[] = [
  (events) => events,
  (events) => () => events,
  (events) => (run) => run.pipe(events),
];

test("a stop cancels the Agents SDK's run, however its result came in", async () => {
  const { producer, story } = await startWorld();
  for (const [nth, agentOf] of WAYS_IN.entries()) {
    const [events, isStopped] = open();
    const run = producer().run(`${nth}`, agentOf(events));
    await expect.poll(() => story(`${nth}`)).toContain("a (streaming)");
    expect(isStopped()).toBe(false);
    await producer().stop(`${nth}`);
    expect([await run, isStopped()]).toEqual(["aborted", true]);
  }
});

test("a duplicate cancels the run that it never reads", async () => {
  const { producer } = await startWorld();
  await producer().run("s", [], { key: "k" });
  const [events, isStopped] = open();
  expect([await producer().run("s", events, { key: "k" }), isStopped()]).toEqual(["duplicate", true]);
});

test("the approval of an agent that is used as a tool is logged, though the Agents SDK does not stream it", async () => {
  const { producer, story, logged } = await startWorld();
  const item = (callId: string) => ({ rawItem: { type: "function_call", callId, name: callId, arguments: "{}" } });
  const events = [
    { type: "run_item_stream_event", name: "tool_called", item: item("chef") },
    { type: "run_item_stream_event", name: "tool_called", item: item("pay") },
    { type: "run_item_stream_event", name: "tool_approval_requested", item: item("pay") },
  ];
  const stream = new ReadableStream({
    start(controller) {
      events.forEach((event) => controller.enqueue(event));
      controller.close();
    },
  });
  const result = {
    toStream: () => stream,
    [Symbol.asyncIterator]: () => stream.values(),
    interruptions: [item("pay"), item("buy")],
  };
  await producer().run("s", result);
  await expect
    .poll(() => story("s"))
    .toBe("waiting: chef running | pay awaiting-approval | ? pending | ? pending | [blocked]");
  expect((await logged()).filter(({ name }) => name === "tool_approval_requested")).toHaveLength(2);
});
