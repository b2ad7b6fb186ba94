// The backend for an SDK that only makes requests, and leaves the running of tools to its user.
import type { HistoryFormat, Producer } from "../../src/index.js";
import { type Backend, needsApproval, SESSION, SHOP, type ToolName } from "./backend.js";

export interface Call {
  id: string;
  name: string;
  input: object;
}

export interface Adapter<Message> extends Pick<Backend, "path"> {
  format: HistoryFormat;
  prompt: (text: string, png?: string) => Message;
  stream: (messages: Message[], signal: AbortSignal) => Promise<AsyncIterable<object>>;
  calls: (message: Message) => Call[];
  /** The ids of the calls that a message answers. */
  answered: (message: Message) => unknown[];
  result: (id: string, output: string) => Message & object;
}

export function toolLoop<Message>(adapter: Adapter<Message>): Backend {
  const history = async (foldgate: Producer) => (await foldgate.history<Message>(SESSION, adapter.format)).messages;

  async function waitingCalls(foldgate: Producer): Promise<Call[]> {
    const messages = await history(foldgate);
    const answered = messages.flatMap(adapter.answered);
    return messages.flatMap(adapter.calls).filter(({ id }) => !answered.includes(id));
  }

  return {
    path: adapter.path,
    prompt: (id, text, png) => [
      { type: "chat/rewind", data: { from: id } },
      { ...adapter.prompt(text, png), id },
    ],
    async decide(foldgate, verdicts) {
      const calls = await waitingCalls(foldgate);
      return verdicts.map(({ approved, reason }, index) => ({
        type: "approval/decided",
        data: { callId: calls[index]?.id, outcome: approved ? "approved" : "denied", answer: reason },
      }));
    },
    agent:
      (foldgate) =>
      async ({ write, signal }) => {
        // The history answers a call that was denied or cut off, so any that still waits here was approved.
        let calls = await waitingCalls(foldgate);
        do {
          for (const { id, name, input } of calls) await write(adapter.result(id, await SHOP[name as ToolName](input)));
          for await (const event of await adapter.stream(await history(foldgate), signal)) await write(event);
          signal.throwIfAborted();
          calls = await waitingCalls(foldgate);
        } while (calls.length && !calls.some(({ name }) => needsApproval(name)));
        for (const { id } of calls) await write({ type: "approval/asked", data: { id: `ask-${id}`, callId: id } });
      },
  };
}
