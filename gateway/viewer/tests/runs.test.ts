// Runs beside each other, and lanes.
import { once } from "node:events";
import type { Page } from "playwright-core";
import { expect, onTestFinished, test } from "vitest";
import { createProducer, type Run } from "../../../producers/node/src/index.js";
import { openSession, shareBrowser, startGateway } from "./support.js";

const newPage = shareBrowser();

const say = (delta: string, subagentRunId?: string): object => ({
  type: "TEXT_MESSAGE_CHUNK",
  messageId: delta,
  delta,
  subagentRunId,
});
const lines = (page: Page): Promise<string[]> =>
  page
    .locator(".rows > li")
    .evaluateAll((all: HTMLElement[]) =>
      all.map((row) => "  ".repeat(Number(row.dataset.depth)) + row.innerText.replace(/\s+/g, " ")),
    );

test("each row has its run's or lane's name as text, and the foot names the runs that are open", async () => {
  const gateway = await startGateway();
  const producer = createProducer({ url: gateway.url, retryMs: 0 });
  const page = await openSession(await newPage(), gateway.url);
  const shows = (...expected: unknown[]): Promise<void> => expect.poll(() => lines(page)).toEqual(expected);
  const foot = (): Promise<string> => page.locator(".composer [role=status]").innerText();

  function begin(name: string): Promise<Run> {
    return new Promise((resolve) => {
      const agent = async (run: Run): Promise<void> => {
        await run.write({ type: "RUN_STARTED" });
        resolve(run);
        await once(run.signal, "abort");
      };
      const ending = new AbortController();
      const ended = producer.run("s", agent, { beside: true, name, signal: ending.signal });
      onTestFinished(async () => void (ending.abort(), await ended));
    });
  }

  const small = await begin("small");
  await small.write({ type: "SUBAGENT_STARTED", subagentRunId: "sub", name: "Scout" });
  const card: unknown = expect.stringMatching(/^small Scout/);
  await shows(card);
  const large = await begin("<b>large</b>");
  await large.write(say("L1"));
  await shows(card, "<b>large</b> L1");
  await large.pipe([say("C1")], { name: "critic" });
  await shows(card, "<b>large</b> L1", "critic C1");
  expect(await foot()).toBe("Working · 2 runs: small, <b>large</b>");

  await producer.stop("s", { writer: large.writer });
  await expect.poll(foot).toBe("Working · small");
  // The other run's footer does not part a subagent from its card.
  await small.write(say("S1", "sub"));
  await shows(card, "  small S1", expect.stringContaining("L1"), "critic C1", "<b>large</b> Turn ended: aborted");
});
