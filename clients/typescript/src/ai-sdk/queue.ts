// The prompts that the backend has taken, to answer after the present run.
import type { Snapshot } from "../api.js";
import type { ComposerData, Queued } from "../schema.js";
import type { Message } from "./types.js";

export function queueOf(nodes: Snapshot["nodes"]): readonly Queued[] {
  for (const { kind, data } of nodes.values()) if (kind === "composer") return (data as ComposerData).queued;
  return [];
}

/**
 * Gives one queue after another as messages, each the same object until its text changes. A queue has no files, so
 * `sent` gives the prompts that this tab has just had queued.
 */
export function createQueueReader(): (queue: readonly Queued[], sent: readonly Message[]) => Message[] {
  let held = new Map<string, { text: string; message: Message }>();
  return (queue, sent) => {
    const before = held;
    held = new Map();
    for (const { id, text } of queue) {
      const [old, own] = [before.get(id), sent.find((prompt) => prompt.id === id)];
      const metadata = { ...own?.metadata, foldgate: { nodes: [], delivery: "queued" as const } };
      const message: Message = { id, role: "user", parts: own?.parts ?? [{ type: "text", text }], metadata };
      held.set(id, old?.text === text && !own ? old : { text, message });
    }
    return [...held.values()].map(({ message }) => message);
  };
}
