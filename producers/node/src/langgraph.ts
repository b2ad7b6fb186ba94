// LangGraph's streams, whose forms are not objects or do not name their mode.
import { type Fields, isRecord } from "./plain.js";

const MODES: unknown[] = ["messages", "updates", "values", "custom", "tools", "tasks", "checkpoints", "debug"];
/** The bulk of the metadata that comes with each token. */
export const UNREAD = ["langgraph_triggers", "langgraph_path", "checkpoint_ns", "lc_versions", "versions"];

/** The `{ type, ns, data }` that an event of a graph's `stream` stands for, as far as its shape tells. */
export function asPart(event: unknown): Fields | undefined {
  if (Array.isArray(event)) {
    const [first, second, third] = event as unknown[];
    const isNamespace = Array.isArray(first) && first.every((name) => typeof name === "string");
    if (event.length === 3 && isNamespace && MODES.includes(second)) return { type: second, ns: first, data: third };
    if (event.length === 2 && isNamespace) return { type: modeOf(second) ?? "custom", ns: first, data: second };
    if (event.length === 2 && MODES.includes(first)) return { type: first, ns: [], data: second };
  }
  const type = isRecord(event) && "type" in event ? undefined : modeOf(event);
  return type ? { type, ns: [], data: event } : undefined;
}

/** Whether the event may hold a graph's state. That is not made to be written as JSON, and can hold anything. */
export function isOfGraph(event: unknown): boolean {
  return isRecord(event) && ("ns" in event || "run_id" in event || (event.type === "event" && "method" in event));
}

/** Other vocabularies have events with no `type` too, so only messages and interrupts tell. */
function modeOf(data: unknown): string | undefined {
  if (Array.isArray(data)) return data.length === 2 && isMessage(data[0]) ? "messages" : undefined;
  if (!isRecord(data)) return undefined;
  if (Array.isArray(data.messages) && data.messages.some(isMessage)) return "values";
  if ("__interrupt__" in data) return "updates";
  const updates = Object.values(data);
  return updates.every(isUpdate) && updates.some(hasMessages) ? "updates" : undefined;
}

function isUpdate(value: unknown): boolean {
  return value === undefined || typeof value === "object";
}

/** A node that wrote several times has a list of updates. */
function hasMessages(update: unknown): boolean {
  return [update].flat().some((it) => isRecord(it) && "messages" in it);
}

function isMessage(value: unknown): boolean {
  return isRecord(value) && Array.isArray(value.lc_namespace) && value.lc_namespace.includes("messages");
}
