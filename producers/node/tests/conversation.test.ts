// Real SDKs hold a long conversation with the mock providers, and the log is their only store.
import { spawn } from "node:child_process";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { type Backend, SESSION } from "./conversation/backend.js";
import { type BackendName, BACKENDS } from "./conversation/backends.js";
import { startProviders } from "./providers/server.js";
import { startWorld } from "./support.js";

// It is larger than what a view shows of a file, and begins as a PNG does, since the AI SDK looks.
const PNG = Buffer.concat([Buffer.from("89504e470d0a1a0a", "hex"), randomBytes(20_000)]).toString("base64");

/** The last request of the conversation. A `*` stands for any words. */
const TRANSCRIPT = readFileSync(join(import.meta.dirname, "providers/transcript.txt"), "utf8")
  .trim()
  .split("\n");

/** A guest that is asked for a price is sent all that went before, with no reasoning but its own. */
function guestTranscript(item: string, price: number): string[] {
  const lines = TRANSCRIPT.slice(0, TRANSCRIPT.indexOf(`result: ${price} € for the ${item}`) + 1);
  return lines.filter((line) => !line.startsWith("thought: ")).toSpliced(-2, 0, `thought: Look up the ${item}.`);
}

function matching(lines: string[]): unknown[] {
  return lines.map((line): unknown => (line.includes("*") ? expect.stringMatching(line.replaceAll("*", ".*")) : line));
}

/**
 * Leaves out what differs between APIs, and the mocks have judged: redacted thinking, the half of a call, and the
 * reasoning of a response that was cut off.
 */
function certain(transcript: string[]): string[] {
  const [from, to] = [transcript.indexOf("user: And a seat?") + 1, transcript.indexOf("user: Think it over.")];
  const lines = transcript
    .toSpliced(from, to - from)
    .filter((line) => !/^(redacted_thinking|thought: Keep it short)/.test(line));
  return lines.map((line) => line.replace(`data:image/png;base64,${PNG}`, "PICTURE"));
}

test.each<[BackendName, BackendName, BackendName]>([
  ["anthropic", "responses", "chat (reasoning)"],
  ["responses", "chat (extra_content)", "ai (anthropic)"],
  ["chat (reasoning_details)", "ai (anthropic)", "responses"],
  ["ai (anthropic)", "ai (openai)", "chat (reasoning)"],
  ["ai (openai)", "chat (extra_content)", "anthropic"],
])("%s holds a conversation, and %s and %s each take a turn in it", async (...names) => {
  const { producer, gateway, story } = await startWorld();
  const providers = await startProviders();
  onTestFinished(providers.close);
  const foldgate = producer("node-redis", { url: gateway.url });
  const [home, second, third] = names.map((name) => BACKENDS[name](providers.url)) as [Backend, Backend, Backend];
  const faults = () => providers.requests.flatMap((request) => request.faults);

  const run = (backend: Backend, request: object[]) => foldgate.run(SESSION, backend.agent(foldgate), { request });
  async function say(id: string, text: string, { backend = home, png }: { backend?: Backend; png?: string } = {}) {
    expect(await run(backend, backend.prompt(id, text, png))).toBe("completed");
    expect(faults()).toEqual([]);
  }
  /** A refusal ends the wait too, so that it is what the test reports. */
  async function untilShown(text: string) {
    const shows = async () => JSON.stringify(await gateway.view(SESSION).catch(() => [])).includes(text);
    await expect.poll(async () => faults().length > 0 || (await shows())).toBe(true);
    expect(faults()).toEqual([]);
  }
  async function stopAt(shown: string, id: string, text: string) {
    const outcome = run(home, home.prompt(id, text)).catch((error: unknown) => error);
    await untilShown(shown);
    await foldgate.stop(SESSION);
    expect(await outcome).toBe("aborted");
  }
  async function killAt(shown: string, id: string, text: string) {
    const program = join(import.meta.dirname, "conversation/worker.ts");
    const args = ["--import", "tsx", program, names[0], providers.url, gateway.url, id, text];
    const worker = spawn(process.execPath, args, { stdio: "inherit" });
    const exited = once(worker, "exit");
    try {
      await untilShown(shown);
      // The AI SDK may run one call while the next is still streaming.
      await expect.poll(story).toContain("count running");
    } finally {
      worker.kill("SIGKILL");
    }
    expect(await exited).toEqual([null, "SIGKILL"]);
  }

  await say("u1", "What do these cost?", { png: PNG });
  await say("u2", "Order both.");
  await run(home, await home.decide(foldgate, [{ approved: true }, { approved: false, reason: "Too dear." }]));
  await stopAt("armchair", "u3", "And a seat?");
  await stopAt("On the one hand", "u4", "Think it over.");
  // All that the mock says before it stalls, or the stop could cut the reply sooner.
  await stopAt("Once there was a", "u5", "Tell me a story.");
  await killAt("55 € for the shelf", "u6", "Count the stock.");
  await say("u7", "Are you there?");
  await say("u8", "Paint it red.");
  await say("u8", "Paint it blue.");
  await say("u9", "What about a rug?", { backend: second });
  await say("u10", "What about a vase?", { backend: third });
  await say("u11", "Sum up.");
  await say("u12", "Thanks.");

  const sentTo = ({ path }: Backend) =>
    providers.requests.filter((request) => request.path === path).map(({ transcript }) => transcript);
  expect(certain(sentTo(home).at(-1)!)).toEqual(matching(TRANSCRIPT));
  expect(certain(sentTo(second).at(-1)!)).toEqual(matching(guestTranscript("rug", 70)));
  expect(certain(sentTo(third).at(-1)!)).toEqual(matching(guestTranscript("vase", 15)));

  // A prompt cache lasts only while each request begins with the one before it.
  const sent = sentTo(home).filter((lines) => !lines.includes("user: Paint it red."));
  for (const [index, lines] of sent.slice(0, -1).entries())
    expect(sent[index + 1]!.slice(0, lines.length)).toEqual(lines);
});
