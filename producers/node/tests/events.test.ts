// What is logged of a framework's events. The classes here have the shapes of the frameworks' own.
import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { TABLES } from "../scripts/delta-tables.js";
import { prepare } from "../src/events.js";
import { readHistory } from "../src/history.js";

const logged = (event: unknown) => prepare(event, false);

class Message {
  lc_namespace = ["langchain_core", "messages"];
  toJSON() {
    return { lc: 1, kwargs: { content: "Hi" } };
  }
}
const [message, json] = [new Message(), new Message().toJSON()];

class Client {
  apiKey = "secret";
  send() {}
}

test("the tables of deltas are not stale; run `npm run build` if they are", () => {
  for (const [file, text] of TABLES) expect(readFileSync(file, "utf8")).toBe(text);
});

test.each([
  [[["a:1"], "custom", 5], { type: "custom", ns: ["a:1"], data: 5 }],
  [["updates", { a: null }], { type: "updates", ns: [], data: { a: null } }],
  [[message, { langgraph_path: [] }], { type: "messages", ns: [], data: [json, {}] }],
  [[["a:1"], [message, {}]], { type: "messages", ns: ["a:1"], data: [json, {}] }],
  [[[], "half done"], { type: "custom", ns: [], data: "half done" }],
  [{ messages: [message] }, { type: "values", ns: [], data: { messages: [json] } }],
  [{ a: { messages: message } }, { type: "updates", ns: [], data: { a: { messages: json } } }],
  [{ __interrupt__: [] }, { type: "updates", ns: [], data: { __interrupt__: [] } }],
  [["checkpoints", { config: { key: "secret" }, next: [] }], { type: "checkpoints", ns: [], data: { next: [] } }],
  [
    { type: "event", seq: 3, method: "values" },
    { type: "event", method: "values" },
  ],
  [
    { event: "on_chat_model_end", data: { input: "secret", output: 1 } },
    { event: "on_chat_model_end", data: { output: 1 } },
  ],
  [{ messageStart: { role: "assistant" } }, { messageStart: { role: "assistant" } }],
  [{ candidates: [], sdkHttpResponse: { headers: {} } }, { candidates: [] }],
])("%j is logged as %j", (event, expected) => {
  expect(JSON.stringify(logged(event))).toBe(JSON.stringify(expected));
});

test("values that JSON lacks are written plainly", () => {
  class Point {
    x = 1;
  }
  const bytes = new Uint8Array([0, 251, 255]).subarray(1);
  const data = [bytes, Buffer.from(bytes), new Date(0), 2n, NaN, new Set([1]), new Map([["a", null]]), new Point()];
  expect(logged({ data })?.data).toEqual([
    "+/8=",
    "+/8=",
    "1970-01-01T00:00:00.000Z",
    "2",
    null,
    [1],
    { a: null },
    { x: 1 },
  ]);
});

test("a live object is left out, and does not fail the run", () => {
  class ChatModel {
    lc_namespace = ["langchain", "chat_models"];
    toJSON = () => ({ prompt: "secret" });
  }
  const state: Record<string, unknown> = { client: new Client(), model: new ChatModel(), env: process.env };
  Object.assign(state, { error: new RangeError("secret"), call: () => "secret", self: state });
  expect(logged(["values", state])?.data).toEqual({
    client: { omitted: "Client" },
    model: { omitted: "ChatModel" },
    env: { omitted: "Object" },
    error: "RangeError",
    self: { omitted: "Object" },
  });
});

test("a tool's output keeps the fields of an instance that has methods, as its SDK would send them", () => {
  class Order {
    id = 7;
    cancel() {}
  }
  const event = { type: "tool-output-available", toolCallId: "c1", output: [new Order()] };
  expect(logged(event)?.output).toEqual([{ id: 7 }]);
});

test("of the Agents SDK's twin tokens only the provider's is logged, and none of the agent's settings", () => {
  const raw = (data: object) => logged({ type: "raw_model_stream_event", data })?.data;
  const token = { type: "output_text_delta", delta: "a" };
  expect(raw({ ...token, providerData: { type: "response.output_text.delta" } })).toBeUndefined();
  expect(raw({ ...token, providerData: { choices: [] } })).toBeUndefined();
  expect(raw(token)).toEqual(token);
  const response = { id: "r1", instructions: "secret", tools: [{ headers: "secret" }] };
  expect(raw({ event: { response } })).toEqual({ event: { response: { id: "r1" } } });
});

test("a history for Bedrock has bytes, but not inside a call's input", () => {
  const blocks = (bytes: unknown) => [
    { reasoningContent: { redactedContent: bytes } },
    { document: { source: { bytes } } },
    { toolResult: { content: [{ image: { source: { bytes } } }, { json: { image: { source: { bytes: "+/8=" } } } }] } },
    { toolUse: { input: { source: { bytes: "+/8=" } } } },
  ];
  const text = JSON.stringify({ position: 1, messages: [{ content: blocks("+/8=") }] });
  expect(readHistory(text, "bedrock").messages).toEqual([{ content: blocks(Buffer.from([251, 255])) }]);
  expect(readHistory(text, "anthropic").messages).toEqual([{ content: blocks("+/8=") }]);
});
