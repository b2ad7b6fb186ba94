// One of many workers that are given the same answer to an approval: `answer.ts URL MESSAGES`, with Redis's URL or a
// gateway's. It says when it is ready, begins at its parent's first message, and its tool waits for the second.
import { once } from "node:events";
import type { UIMessage } from "ai";
import { aiSdkRequest, createProducer, type Events } from "../src/index.js";

const [url, json] = process.argv.slice(2) as [string, string];
const messages = JSON.parse(json) as UIMessage[];

async function report(news: string): Promise<string> {
  const reply = once(process, "message");
  process.send!(news);
  await reply;
  return news;
}

/** Only the winner loads the SDK, which keeps the others light. */
async function agent(): Promise<Events> {
  const { convertToModelMessages, streamText } = await import("ai");
  const { modelOf, says, toolsOf } = await import("./model.js");
  return streamText({
    model: modelOf(says("Done")),
    tools: toolsOf(() => report("removed")),
    messages: await convertToModelMessages(messages),
  }).toUIMessageStream({ originalMessages: messages });
}

async function main(): Promise<void> {
  const redis = url.startsWith("redis:") && (await (await import("redis")).createClient({ url }).connect());
  const producer = createProducer(redis ? { redis } : { url });
  await report("ready");
  await report(await producer.run("s", agent, { request: aiSdkRequest({ messages }) }));
}

process.on("disconnect", () => process.exit());
void main();
