// The backend of the manual's "Answers side by side": two mock models answer each prompt.
import { convertToModelMessages, generateId, stepCountIs, streamText } from "ai";
import type { MockLanguageModelV3 } from "ai/test";
import { aiSdkRequest, type Run } from "../../../../producers/node/src/index.js";
import { loadMessages, toUIMessages } from "../../src/ai-sdk/server.js";
import { modelOf, type Step, tools } from "./model.js";
import { startWorld, type World } from "./world.js";

export interface TwoModels extends World {
  models: Record<string, MockLanguageModelV3>;
}

/** The models are named `a` and `b`. So that a test knows their order, `b` begins once `a` has a row. */
export async function startTwoModels(a: Step[], b: Step[]): Promise<TwoModels> {
  const world = await startWorld();
  const { producer, gateway, runs } = world;
  const models: TwoModels["models"] = { a: modelOf(a), b: modelOf(b) };

  function answer(id: string, name: string, request?: object[]): void {
    async function agent({ signal }: Run): Promise<AsyncIterable<object>> {
      while (name === "b" && toUIMessages(await gateway.view(id)).at(-1)?.role === "user") signal.throwIfAborted();
      const all = await loadMessages({ gateway: gateway.url, id, signal });
      const originalMessages = all.filter(({ role, metadata }) => role === "user" || metadata?.foldgate?.name === name);
      const messages = await convertToModelMessages(originalMessages);
      const options = { model: models[name]!, tools, messages, abortSignal: signal, stopWhen: stepCountIs(9) };
      return streamText({ ...options, onError() {} }).toUIMessageStream({
        originalMessages,
        generateMessageId: generateId,
      });
    }
    runs.push(producer.run(id, agent, { beside: true, name, request, signal: world.signal }));
  }

  world.intercept = async (_, body) => {
    if (body.runName) {
      answer(body.id, body.runName, aiSdkRequest(body));
    } else {
      await producer.append(body.id, ...aiSdkRequest(body));
      for (const name of Object.keys(models)) answer(body.id, name);
    }
    return 200;
  };
  return Object.assign(world, { models });
}
