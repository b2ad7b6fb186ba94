// What happens to one session while a client follows it, on a real gateway and Redis.
import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import type { NodeData, ViewNode } from "../typescript/src/index.js";
import { eventually, launchGateway, launchRedis, mintToken } from "../typescript/tests/support/processes.js";

/** What to follow. */
export interface Start {
  gateway: string;
  session: string;
  prefix: string;
  window: number;
  /** For a second list with the same prefix. */
  filter: typeof FILTER;
  /** The bytes of the picture in the last prompt, in base64. */
  file: string;
}

/** What has just happened, and what the client must come to hold. */
export interface Step {
  name: string;
  /** How many rows the client must page back first. */
  loadEarlier: number;
  nodes: ViewNode[];
  list: ViewNode[];
  filtered: ViewNode[];
  last: boolean;
}

export interface Story {
  start: Start;
  token: (refresh: boolean) => string;
  next: () => Promise<Step>;
  stop: () => Promise<void>;
}

// An identity provider's subjects have characters that a URL must escape.
const PREFIX = "auth0|ann@home:";
const SESSION = `${PREFIX}1`;
const WINDOW = 2;
const FIRST_TOKEN_SECONDS = 5;

// A wrong encoding of any of these finds nothing.
const LABELS = { "c++ & 100%41 #1": true, 仕事: true };
const TITLE = "Zürich: C++ &more #2 at 5%41 in 東京";
const FILTER = {
  label: [...Object.keys(LABELS), "-put away"],
  q: "東京 zurich c++ &more #2 5%41",
  state: ["stalled" as const],
};
/** Sessions whose agents have died. Each but the first misses the filter in one way. */
const STALLED = {
  found: { title: TITLE, labels: LABELS },
  away: { title: TITLE, labels: { ...LABELS, "put away": true } },
  unlabelled: { title: TITLE, labels: {} },
  other: { title: "Zürich", labels: LABELS },
};

/** It is too large to come in a frame. */
const PICTURE = randomBytes(20_000).toString("base64");

const prompt = (id: string, content: unknown): unknown => ({ type: "user/message", data: { id, content } });
const begin = (messageId: string): unknown[] => [
  { type: "start", messageId },
  { type: "text-start", id: "t" },
];
const delta = (text: string): unknown => ({ type: "text-delta", id: "t", delta: text });
const update = (data: object): unknown => ({ type: "session/update", data });
const finish = [{ type: "text-end", id: "t" }, { type: "finish" }];
const call = [
  { type: "tool-input-available", toolCallId: "c1", toolName: "search", input: { for: "tides" } },
  { type: "tool-output-available", toolCallId: "c1", output: { high: [6.5, null] } },
];

export async function beginStory(): Promise<Story> {
  const env = {
    FOLDGATE_AUTH_SECRET: randomBytes(32).toString("hex"),
    FOLDGATE_PING_INTERVAL: "1s",
    FOLDGATE_INDEX_LEASE: "2s",
    FOLDGATE_STALL_AFTER: "1h",
  };
  const mint = (ttl: string): string => mintToken(["--session", `${PREFIX}*`, "--ttl", ttl], env);
  const lasting = mint("1h");
  let firstToken: string | undefined;
  let refreshed = false;
  let found = "found";
  const longAgo = Date.now() - 86_400_000;

  const redis = await launchRedis();
  const write = (...events: unknown[]): void => redis.append(SESSION, ...events);
  write(prompt("u1", "When is high tide?"), ...begin("a1"), delta("At six."), ...finish, prompt("u2", "And tomorrow?"));
  write(...begin("a2"), delta("Let me "));
  // It misses the filter only by its state.
  write({ type: "session/title", data: { title: TITLE } }, update({ labels: LABELS, meta: { readAt: 7 } }));
  for (const [name, { title, labels }] of Object.entries(STALLED)) {
    for (const event of [update({ labels }), prompt("u1", title), ...begin("a1")]) {
      redis.cli("XADD", `agent:${PREFIX}${name}:events`, `${longAgo}-*`, "event", JSON.stringify(event));
    }
  }
  const options = { args: ["serve", "--redis-url", redis.url, "--index"], env };
  let gateway = await launchGateway(options).catch(async (error: unknown) => {
    await redis.kill();
    throw error;
  });

  async function view(path: string): Promise<ViewNode[]> {
    const response = await fetch(gateway.url + path, { headers: { authorization: `Bearer ${lasting}` } });
    assert.equal(response.status, 200);
    return ((await response.json()) as { nodes: ViewNode[] }).nodes;
  }

  /** `text` is the last reply's: a wrong fold would agree with itself, so the story checks the gateway too. */
  async function step(name: string, text: string, state: string, window: number | "all" = "all"): Promise<Step> {
    const nodes = await view(`/v1/sessions/${encodeURIComponent(SESSION)}/view?window=${window}`);
    const reply = nodes.findLast(({ kind }) => kind === "assistant")?.data as NodeData["assistant"];
    assert.deepEqual(reply.blocks, [{ type: "text", text }]);
    return eventually(async () => {
      const list = await view(`/v1/summaries/view?prefix=${encodeURIComponent(PREFIX)}`);
      const summaries = new Map(list.map(({ id, data }) => [id, data as NodeData["summary"]]));
      assert.equal(summaries.get(SESSION)?.state, state);
      for (const name of Object.keys(STALLED)) {
        const summary = summaries.get(PREFIX + name);
        assert.ok(summary?.stalled);
        assert.equal(!!summary.labels?.includes("put away"), ["found", "away"].includes(name) && name !== found);
      }
      const filtered = list.filter(({ id }) => id === PREFIX + found);
      return { name, loadEarlier: 0, nodes, list, filtered, last: false };
    });
  }

  async function* steps(): AsyncGenerator<Step, void> {
    yield step("it opens in the middle of a reply", "Let me ", "running", WINDOW);
    yield { ...(await step("it pages back", "Let me ", "running")), loadEarlier: 50 };

    await eventually(() => assert.ok(refreshed, "The first token has expired, and the client asked for no other."));
    write(delta("look 🌊 "));
    yield step("a token expires", "Let me look 🌊 ", "running");

    write(delta("that "));
    await gateway.kill();
    write(delta("up."), ...call, ...finish);
    gateway = await launchGateway({ ...options, port: gateway.port });
    yield step("the gateway is killed in the middle of a reply", "Let me look 🌊 that up.", "idle");

    const edited = [
      { type: "text", text: "And on Sunday?" },
      { type: "image", mediaType: "image/png", data: PICTURE },
    ];
    write({ type: "chat/rewind", data: { from: "u2" } }, prompt("u2", edited), ...begin("a3"), delta("At "));
    yield step("a rewind comes", "At ", "running");

    redis.append(`${PREFIX}found`, update({ labels: { "put away": true } }));
    redis.append(`${PREFIX}away`, update({ labels: { "put away": false } }));
    found = "away";
    yield step("labels change", "At ", "running");

    write(delta("nine."), ...finish);
    yield { ...(await step("the reply ends", "At nine.", "idle")), last: true };
  }

  const remaining = steps();
  return {
    start: { gateway: gateway.url, session: SESSION, prefix: PREFIX, window: WINDOW, filter: FILTER, file: PICTURE },
    token(refresh) {
      refreshed ||= refresh;
      return refreshed ? lasting : (firstToken ??= mint(`${FIRST_TOKEN_SECONDS}s`));
    },
    next: async () => (await remaining.next()).value ?? assert.fail("The story is over."),
    stop: async () => void (await Promise.all([gateway.kill(), redis.kill()])),
  };
}
