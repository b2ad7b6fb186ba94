// The JavaScript of docs/recipes.md, run from its text.
import { readFileSync } from "node:fs";
import { runInThisContext } from "node:vm";
import { transformSync } from "esbuild";
import { expect, onTestFinished, test, vi } from "vitest";
import { type Client, createClient, type NodeData, type Session } from "../../../clients/typescript/src/index.js";
import { mintToken } from "../../../clients/typescript/tests/support/processes.js";
import { nodesOf, subscribed } from "../../../clients/typescript/tests/support/sessions.js";
import * as producer from "../src/index.js";
import { delta, openRun, START, startWorld } from "./support.js";

const page = readFileSync(new URL("../../../docs/recipes.md", import.meta.url), "utf8");
const prompt = (content: string): object => ({ type: "user/message", data: { content } });

/** Gives all that a section's code exports, with a client of the user `ann`. */
async function start<Exports>(heading: string): Promise<Exports & { client: Client; foldgate: producer.Producer }> {
  const settings = { FOLDGATE_INDEX: "true", FOLDGATE_AUTH_SECRET: "a secret that is only for this test" };
  const world = await startWorld([], settings);
  const env = { GATEWAY_URL: world.gateway.url, TOKEN: mintToken(["--session", "*", "--publish"], settings) };
  const section = page.split("\n## ").find((text) => text.startsWith(heading))!;
  const blocks = [...section.matchAll(/```js\n(.*?)```/gs)].map(([, block]) => block);
  const { code } = transformSync(blocks.join("\n"), { format: "cjs" });
  const module = { exports: {} as Exports };
  const run = runInThisContext(`(module, require, process) => {${code}}`) as (...given: unknown[]) => void;
  run(module, (name: string) => ({ "@foldgate/producer": producer })[name], { env });
  const token = mintToken(["--session", "ann:*"], settings);
  const client = createClient({ gateway: world.gateway.url, token: () => token });
  return { ...module.exports, client, foldgate: world.producer() };
}

test("pins and folders", async () => {
  const { client, foldgate, pin, archive, move, sidebar } = await start<{
    pin: (session: string, pinned: boolean) => Promise<void>;
    archive: (session: string, archived: boolean) => Promise<void>;
    move: (session: string, folders: string[], to?: string) => Promise<void>;
    sidebar: (client: Client, user: string) => { pinned: Session; recent: Session; folder: (id: string) => Session };
  }>("Pins and folders");
  for (const session of ["ann:1", "ann:2", "ann:3", "bob:1"]) await foldgate.append(session, prompt("Hi"));
  const { pinned, recent, folder } = sidebar(client, "ann");
  const lists = [pinned, recent, folder("a"), folder("b")].map(subscribed);
  const shown = (): string[] =>
    lists.map((list) =>
      nodesOf(list)
        .map(({ id }) => id)
        .sort()
        .join(),
    );

  await Promise.all([pin("ann:1", true), pin("bob:1", true), move("ann:2", ["a", "b"], "a")]);
  await expect.poll(shown).toEqual(["ann:1", "ann:2,ann:3", "ann:2", ""]);
  await Promise.all([pin("ann:1", false), archive("ann:3", true), move("ann:2", ["a", "b"], "b")]);
  await expect.poll(shown).toEqual(["", "ann:1,ann:2", "", "ann:2"]);
  await move("ann:2", ["a", "b"]);
  await expect.poll(shown).toEqual(["", "ann:1,ann:2", "", ""]);
});

test("unread marks", async () => {
  type MarkRead = (session: string, readAt: unknown) => Promise<void>;
  const { client, foldgate, markRead, isUnread, readWhileOpen } = await start<{
    markRead: MarkRead;
    isUnread: (summary: unknown) => boolean;
    readWhileOpen: (list: Session, session: string, markRead: MarkRead) => () => void;
  }>("Unread marks");
  // The device's clock is a day ahead of Redis's.
  vi.useFakeTimers({ toFake: ["Date"], now: Date.now() + 86_400_000, shouldAdvanceTime: true });
  onTestFinished(() => void vi.useRealTimers());
  const list = subscribed(client.list({ prefix: "ann:" }));
  const shown = (): string[] =>
    nodesOf(list).map(({ data }) => `${(data as NodeData["summary"]).state}, ${isUnread(data) ? "unread" : "read"}`);
  async function answer(): Promise<void> {
    const run = await openRun(foldgate, "ann:1", { request: [prompt("Hi")] });
    for (const event of [START, delta("Hello")]) await run.write(event);
    await expect.poll(shown).toEqual(["running, read"]);
    run.finish();
    await run.outcome;
  }

  await answer();
  await expect.poll(shown).toEqual(["idle, unread"]);
  const post = vi.fn(markRead);
  const leave = readWhileOpen(list, "ann:1", post);
  await expect.poll(shown).toEqual(["idle, read"]);
  await answer();
  await expect.poll(shown).toEqual(["idle, read"]);
  expect(post).toHaveBeenCalledTimes(2);
  leave();
  await answer();
  await expect.poll(shown).toEqual(["idle, unread"]);
  await expect(markRead("ann:1", "soon")).rejects.toThrow(TypeError);
});
