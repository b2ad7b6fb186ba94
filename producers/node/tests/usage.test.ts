// The manual's line for the AI SDK, from a mock model through Redis to the activity stream.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { runInThisContext } from "node:vm";
import * as ai6 from "ai";
import * as ai7 from "ai-7";
import { MockLanguageModelV3 } from "ai/test";
import { createClient } from "redis";
import { expect, onTestFinished, test } from "vitest";
import { z } from "zod";
import { calls, modelOf, says, words } from "./model.js";
import { startWorld } from "./support.js";

type Metadata = ai6.UIMessageStreamOptions<ai6.UIMessage>["messageMetadata"];

const manual = readFileSync(join(import.meta.dirname, "../../../docs/vocabularies.md"), "utf8");
const documented = runInThisContext(
  /messageMetadata: (\(\{ part \}\) =>[^]*?undefined),/.exec(manual)![1]!,
) as Metadata;

const usage = {
  inputTokens: { total: 100, noCache: 60, cacheRead: 30, cacheWrite: 10 },
  outputTokens: { total: 20, text: 15, reasoning: 5 },
};
const ofSteps = (steps: number) => ({
  inputTokens: 60 * steps,
  outputTokens: 20 * steps,
  cacheReadTokens: 30 * steps,
  cacheWriteTokens: 10 * steps,
  reasoningTokens: 5 * steps,
});

/** Runs a turn in which the model calls a tool, and then sends `reply`. */
async function start(sdk: typeof ai6, messageMetadata: Metadata, reply = says("Done")) {
  const world = await startWorld([], { FOLDGATE_INDEX: "true" });
  const redis = await createClient({ url: world.redis.url })
    .on("error", () => {})
    .connect();
  onTestFinished(() => redis.destroy());
  // What is logged before the index is begun is not announced.
  await expect.poll(async () => (await redis.keys("foldgate:index:*")).length).toBeGreaterThan(1);

  const steps = [calls("c1"), reply].map((parts) => modelOf(parts.map((it) => (it.usage ? { ...it, usage } : it))));
  const model = new MockLanguageModelV3({ modelId: "tiny", doStream: (options) => steps.shift()!.doStream(options) });
  const tools = { remove: sdk.tool({ inputSchema: z.object({}), execute: () => "Removed" }) };
  const outcome = world
    .producer()
    .run("s", ({ signal }) =>
      sdk
        .streamText({ model, tools, prompt: "Tidy", stopWhen: () => false, abortSignal: signal })
        .toUIMessageStream({ messageMetadata }),
    );
  const activity = async () =>
    ((await redis.xRange("foldgate:activity", "-", "+")) ?? []).map(({ message }) => ({
      outcome: message.outcome,
      model: message.model,
      usage: message.usage && (JSON.parse(message.usage) as unknown),
    }));
  return { world, outcome, activity };
}

test.each([
  [6, ai6],
  [7, ai7 as unknown as typeof ai6],
])("the documented line bills every step, with version %i", async (_, sdk) => {
  const { outcome, activity } = await start(sdk, documented);
  await outcome;
  await expect.poll(activity).toEqual([{ outcome: "completed", model: "tiny", usage: ofSteps(2) }]);
});

test("a stopped turn is billed for the steps that it finished", async () => {
  const { world, outcome, activity } = await start(ai6, documented, words("Once upon"));
  await expect.poll(world.story).toContain("Once upon (streaming)");
  await world.producer().stop("s");
  await outcome;
  await expect.poll(activity).toEqual([{ outcome: "aborted", model: "tiny", usage: ofSteps(1) }]);
});

test.each<[string, Metadata]>([
  ["usage", ({ part }) => (part.type === "finish" ? { usage: part.totalUsage } : undefined)],
  ["totalUsage", ({ part }) => (part.type === "finish" ? { totalUsage: part.totalUsage } : undefined)],
])("a total on `finish` counts as %s", async (_, metadata) => {
  const { outcome, activity } = await start(ai6, metadata);
  await outcome;
  await expect.poll(activity).toEqual([{ outcome: "completed", usage: ofSteps(2) }]);
});
