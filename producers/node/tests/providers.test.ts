// The mock providers are the judges of a history, so each must refuse what it claims to.
import { describe, expect, onTestFinished, test } from "vitest";
import { type Json, objectOf, objectsOf } from "./providers/json.js";
import { startProviders } from "./providers/server.js";

/** Spoils a good request: the prompt, the model's reply with its two calls, and their results. */
type Spoil = (messages: Json[]) => unknown;

interface Api {
  path: string;
  request: (messages: Json[]) => Json;
  /** The model's reply as the next request has it, and then the results of its calls. */
  sequel: (response: Json) => Json[];
}

const PROMPT = "What do these cost?";
const PNG = "data:image/png;base64,AAAA";
const user = (content: unknown): Json => ({ role: "user", content });
const set = (target: Json | undefined, fields: Json): Json => Object.assign(target!, fields);
/** A message's own list of parts or calls, to be changed in place. */
const listIn = (message: Json | undefined, field = "content"): Json[] => message![field] as Json[];

function refuses({ path, request, sequel }: Api, cases: [string, string, Spoil][]): void {
  test.each(cases)("refuses %s", async (_, reason, spoil) => {
    const { url, close } = await startProviders();
    onTestFinished(close);
    const post = (messages: Json[]) => fetch(url + path, { method: "POST", body: JSON.stringify(request(messages)) });
    const messages = [user(PROMPT), ...sequel(objectOf(await (await post([user(PROMPT)])).json()))];
    expect((await post(messages)).status).toBe(200);

    spoil(messages);
    const refusal = await post(messages);
    expect(refusal.status).toBe(400);
    expect(await refusal.text()).toContain(reason);
  });
}

describe("Anthropic", () => {
  const api: Api = {
    path: "/v1/messages",
    request: (messages) => ({ model: "m", thinking: { type: "enabled", budget_tokens: 1024 }, messages }),
    sequel: ({ content }) => [
      { role: "assistant", content },
      user(objectsOf(content).flatMap(({ id }) => (id ? { type: "tool_result", tool_use_id: id, content: "1" } : []))),
    ],
  };
  // The reply's blocks are thinking, redacted thinking, text and two calls.
  refuses(api, [
    ["a call with no result", "has no result", (m) => listIn(m[2]).pop()],
    [
      "results that come late",
      "has no result",
      (m) => m.splice(2, 0, user("Hm"), { role: "assistant", content: "Hm" }),
    ],
    ["text ahead of results", "follows other content", (m) => listIn(m[2]).unshift({ type: "text", text: "Hm" })],
    ["a result with no call", "answers no waiting call", (m) => listIn(m[1]).pop()],
    [
      "a hosted result with no call",
      "answers no waiting call",
      (m) => listIn(m[1]).push({ type: "web_search_tool_result", tool_use_id: "srvtoolu_1", content: [] }),
    ],
    ["an id that is used twice", "share an id", (m) => set(listIn(m[1])[4], { id: listIn(m[1])[3]!.id })],
    ["an id with a dot", "id is malformed", (m) => set(listIn(m[1])[3], { id: "a.b" })],
    ["input that is a string", "no object", (m) => set(listIn(m[1])[3], { input: '{"it' })],
    ["blank text", "is blank", (m) => set(listIn(m[1])[2], { text: " \n" })],
    ["an empty message", "is empty", (m) => m.push(user([]))],
    ["a message with an id", "has no field id", (m) => set(m[0], { id: "u1" })],
    ["a system message", "role is unknown", (m) => m.unshift({ role: "system", content: "Hm" })],
    ["the model's message last", "not the user's", (m) => m.push({ role: "assistant", content: "Hm" })],
    ["another API's image", "out of place", (m) => m.push(user([{ type: "image_url", image_url: { url: PNG } }]))],
    [
      "a data URL as a source",
      "source is malformed",
      (m) => m.push(user([{ type: "image", source: { type: "url", url: PNG } }])),
    ],
    ["unsigned thinking", "is unsigned", (m) => set(listIn(m[1])[0], { signature: "" })],
    ["another signature", "never issued", (m) => set(listIn(m[1])[0], { signature: "AAAA" })],
    ["other thinking", "thinking has changed", (m) => set(listIn(m[1])[0], { thinking: "Hm" })],
    ["other redacted data", "never issued", (m) => set(listIn(m[1])[1], { data: "AAAA" })],
    ["a call without its redacted thinking", "lost its thinking", (m) => listIn(m[1]).splice(1, 1)],
    [
      "thinking that has moved",
      "does not open with thinking",
      (m) => listIn(m[1]).unshift(...listIn(m[1]).splice(2, 1)),
    ],
    ["a change ahead of a signature", "precedes a signature", (m) => m.unshift(user("Hm"))],
  ]);
});

describe("Responses", () => {
  const api: Api = {
    path: "/v1/responses",
    request: (input) => ({ model: "m", store: false, input }),
    sequel: ({ output }) => [
      ...objectsOf(output),
      ...objectsOf(output).flatMap(({ call_id }) =>
        call_id ? { type: "function_call_output", call_id, output: "1" } : [],
      ),
    ],
  };
  // The items are the prompt, reasoning, a message, two calls and two outputs.
  refuses(api, [
    ["a call with no output", "has no result", (m) => m.pop()],
    ["an output with no call", "answers no waiting call", (m) => m.splice(4, 1)],
    ["a long call id", "id is malformed", (m) => set(m[3], { call_id: "c".repeat(65) })],
    ["an item that comes twice", "share an id", (m) => m.splice(2, 0, m[2]!)],
    ["a message id of another kind", "must begin with msg", (m) => set(m[0], { id: "u1" })],
    ["the model's text as input", "out of place", (m) => set(listIn(m[2])[0], { type: "input_text" })],
    ["an output that is an object", "neither text nor a list", (m) => set(m[5], { output: {} })],
    ["an output with an error flag", "has no field is_error", (m) => set(m[5], { is_error: true })],
    [
      "an image as bare base64",
      "image is malformed",
      (m) => m.push(user([{ type: "input_image", image_url: "AAAA" }])),
    ],
    ["a file as bare base64", "file is malformed", (m) => m.push(user([{ type: "input_file", file_data: "AAAA" }]))],
    ["reasoning just before a prompt", "leads to nothing", (m) => m.splice(2, 5, user(PROMPT))],
    ["reasoning without its next item", "lost the item", (m) => m.splice(2, 1)],
    ["an item without its reasoning", "lost its reasoning", (m) => m.splice(1, 1)],
    ["reasoning by id alone", "no item is stored", (m) => delete m[1]!.encrypted_content],
    ["reasoning with no id", "lacks its id", (m) => delete m[1]!.id],
    [
      "the stump of a ciphertext",
      "never issued",
      (m) => set(m[1], { encrypted_content: (m[1]!.encrypted_content as string).slice(0, 16) }),
    ],
    ["a status of null", "must not be null", (m) => set(m[1], { status: null })],
    ["another summary", "summary has changed", (m) => set(m[1], { summary: [] })],
  ]);
});

describe("Chat Completions", () => {
  const api = (model: string): Api => ({
    path: "/v1/chat/completions",
    request: (messages) => ({ model, messages }),
    sequel({ choices }) {
      const message = objectOf(objectsOf(choices)[0]!.message);
      return [
        message,
        ...objectsOf(message.tool_calls).map(({ id }) => ({ role: "tool", tool_call_id: id, content: "1" })),
      ];
    },
  });
  const image = { type: "image_url", image_url: { url: PNG } };
  refuses(api("reasoning_content"), [
    ["a call with no result", "has no result", (m) => m.pop()],
    ["a prompt among the results", "has no result", (m) => m.splice(3, 0, user(PROMPT))],
    ["a result with no call", "answers no waiting call", (m) => listIn(m[1], "tool_calls").pop()],
    ["an empty list of calls", "list of calls is empty", (m) => set(m[1], { tool_calls: [] })],
    ["a long call id", "id is malformed", (m) => set(listIn(m[1], "tool_calls")[0], { id: "c".repeat(65) })],
    ["a call with no type", "lacks its type", (m) => delete listIn(m[1], "tool_calls")[0]!.type],
    ["an empty message", "is empty", (m) => m.push({ role: "assistant", content: null })],
    ["a message with an id", "has no field id", (m) => set(m[0], { id: "u1" })],
    ["an image in a result", "out of place", (m) => set(m[2], { content: [image] })],
    ["an image with no URL", "image is malformed", (m) => m.push(user([{ ...image, image_url: PNG }]))],
    ["a file that is no PDF", "no inline PDF", (m) => m.push(user([{ type: "file", file: { file_data: PNG } }]))],
    ["calls without their reasoning", "lost its reasoning", (m) => delete m[1]!.reasoning_content],
    ["only the last delta of reasoning", "never issued", (m) => set(m[1], { reasoning_content: " and a desk." })],
  ]);
  refuses(api("reasoning"), [
    ["reasoning in another field", "does not take", (m) => set(m[1], { reasoning_content: m[1]!.reasoning })],
  ]);
  refuses(api("reasoning_details"), [
    ["details with no signature", "never issued", (m) => delete listIn(m[1], "reasoning_details")[0]!.signature],
  ]);
  refuses(api("extra_content"), [
    ["a call without its signature", "lost its reasoning", (m) => delete listIn(m[1], "tool_calls")[0]!.extra_content],
  ]);
});
