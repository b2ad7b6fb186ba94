// What the session's runs are doing, where several may be open at once.
import type { Snapshot } from "../api.js";
import type { RunData } from "../schema.js";
import { isPending } from "./parts.js";
import type { Message } from "./types.js";

type Nodes = Snapshot["nodes"];

export function runOf(nodes: Nodes): RunData | undefined {
  for (const { kind, data } of nodes.values()) if (kind === "run") return data as RunData;
}

/**
 * Whether any run is at work, or with `message`, a run that wrote to that. The state alone can't tell: it is
 * `waiting` while any question is open, even another run's or an earlier turn's.
 */
export function isAtWork(nodes: Nodes, message?: Message): boolean {
  const run = runOf(nodes);
  if (run?.state === "running" && !message) return true;
  const asking = [...nodes.values()].filter(isPending).map(({ location }) => location.turn);
  const isMeant = (turn: number): boolean =>
    !message || message.metadata.foldgate.nodes.some(({ location }) => location.turn === turn);
  return !!run?.openTurns.some(({ turn }) => isMeant(turn) && !asking.includes(turn));
}

/** The number of the latest turn. With `name`, those of runs that have another name are left out. */
export function lastTurn(nodes: Nodes, name?: string): number {
  const rows = [...nodes.values()].filter(({ target }) => target === "chat");
  const turns = [
    ...rows.map(({ location: { turn, lane } }) => ({ turn, name: lane })),
    ...(runOf(nodes)?.openTurns ?? []),
  ];
  const own = turns.filter((other) => !name || !other.name || other.name === name);
  return own.reduce((last, { turn }) => Math.max(last, turn ?? 0), 0);
}

/**
 * All the answers to a prompt, if the message at `index` is one of them and they were given side by side. A view
 * doesn't say how a run was begun, so it counts that they have names, or that their rows are mixed.
 */
export function sideBySide(messages: readonly Message[], index: number): Message[] | undefined {
  if (messages[index]?.role !== "assistant") return undefined;
  const start = messages.findLastIndex(({ role }, at) => at < index && role === "user") + 1;
  const end = messages.findIndex(({ role }, at) => at > index && role === "user");
  const answers = messages.slice(start, end < 0 ? undefined : end);
  const isBeside = ({ metadata: { foldgate } }: Message, at: number): boolean =>
    !!foldgate.name ||
    (at > 0 && foldgate.nodes[0]!.anchorSeq < answers[at - 1]!.metadata.foldgate.nodes.at(-1)!.anchorSeq);
  return answers.some(isBeside) ? answers : undefined;
}
