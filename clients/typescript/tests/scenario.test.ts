import { expect, onTestFinished, test } from "vitest";
import { beginStory } from "../../scenario/story.js";
import { createClient, fileUrl, type NodeData } from "../src/index.js";
import { nodesOf, subscribed } from "./support/sessions.js";

test.each(["one connection", "single streams"])("the scenario that every client passes, on %s", async (way) => {
  const story = await beginStory();
  onTestFinished(story.stop);
  const { gateway, session: id, prefix, window, filter, file } = story.start;
  const client = createClient({
    gateway,
    token: story.token,
    compress: true,
    fetch: (url, init) => fetch(way === "single streams" ? url.replace("/v1/stream", "/v1/absent") : url, init),
  });
  const session = subscribed(client.session({ id, window }));
  const list = subscribed(client.list({ prefix }));
  const filtered = subscribed(client.list({ prefix, ...filter }));

  for (let last = false; !last;) {
    const step = await story.next();
    if (step.loadEarlier) session.loadEarlier(step.loadEarlier);
    await expect.poll(() => nodesOf(session), { message: step.name }).toEqual(step.nodes);
    await expect.poll(() => nodesOf(list), { message: step.name }).toEqual(step.list);
    await expect.poll(() => nodesOf(filtered), { message: step.name }).toEqual(step.filtered);
    last = step.last;
  }

  const prompt = nodesOf(session).findLast(({ kind }) => kind === "user")!.data as NodeData["user"];
  const picture = await fetch(fileUrl(prompt.attachments![0]!, { gateway, token: story.token(false) })!);
  expect(Buffer.from(await picture.arrayBuffer()).toString("base64")).toBe(file);
});
