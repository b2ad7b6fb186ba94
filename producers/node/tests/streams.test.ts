// A stop reaches the work behind a framework's stream, even while that is quiet.
import { expect, test } from "vitest";
import type { Agent, Events } from "../src/index.js";
import { delta, openStream, START, startWorld } from "./support.js";

/** Each makes a stream in a framework's shape, and tells whether its work was stopped. */
const SHAPES: Record<string, () => [Events, () => boolean]> = {
  "the Agents SDK's result"() {
    const opened = openStream(START, delta("a"));
    const result = { toStream: () => opened.stream, [Symbol.asyncIterator]: () => opened.stream.values() };
    return [result, () => opened.isCancelled];
  },
  "LangGraph's events of version 3"() {
    const controller = new AbortController();
    const run = {
      interrupts: [],
      abort: () => controller.abort(),
      [Symbol.asyncIterator]: () => openStream(START, delta("a")).stream.values(),
    };
    return [run, () => controller.signal.aborted];
  },
};

const WAYS_IN: ((events: Events) => Agent | Events)[] = [
  (events) => events,
  (events) => () => events,
  (events) => (run) => run.pipe(events),
];

test.each(Object.entries(SHAPES))("a stop ends %s, however it came into the run", async (_, open) => {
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

test.each(Object.entries(SHAPES))("a duplicate ends %s, which it never reads", async (_, open) => {
  const { producer } = await startWorld();
  await producer().run("s", [], { key: "k" });
  const [events, isStopped] = open();
  expect([await producer().run("s", events, { key: "k" }), isStopped()]).toEqual(["duplicate", true]);
});
