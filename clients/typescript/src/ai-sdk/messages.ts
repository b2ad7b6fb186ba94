// The messages of a view.
import type { UIMessage } from "ai";
import type { Node as ViewNode, NodeData, TurnData } from "../schema.js";
import { type Group, groupsOf, isPrompt, producersId, type RunNames } from "./groups.js";
import { answerParts, type PartCache, promptParts } from "./parts.js";
import type { ChatMessage, Message } from "./types.js";

/** The messages in a view of any vocabulary. `nodes` are in display order, as a snapshot or `/view` has them. */
export function toUIMessages<M extends UIMessage = ChatMessage>(nodes: Iterable<ViewNode>): M[] {
  return createReader()(nodes) as UIMessage[] as M[];
}

/** The same for one view after another. A message whose nodes have not changed is the same object as before. */
export function createReader(): (nodes: Iterable<ViewNode>) => Message[] {
  const cache: PartCache = new WeakMap();
  let held = new Map<string, Message>();
  return (nodes) => {
    const before = held;
    held = new Map();
    const { groups, names } = groupsOf(nodes);
    for (const group of groups) {
      const { key } = group.rows[0];
      const given = producersId(group.rows);
      // A message stays under its key if its id came late, since a new id would make a UI draw it afresh.
      const id = given && !held.has(given) && !before.has(key) ? given : key;
      const old = before.get(id);
      held.set(id, old && isMadeFrom(old, group) ? old : messageOf(id, group, names, cache));
    }
    return [...held.values()];
  };
}

/** Why an answer's run failed, if it did. Its `cause` is the notice that says so. */
export function failureOf({ metadata }: Message): Error | undefined {
  const { nodes, outcome } = metadata.foldgate;
  if (outcome !== "error") return undefined;
  const notices = nodes.filter(({ kind }) => kind === "notice").map(({ data }) => data as NodeData["notice"]);
  const notice = notices.findLast(({ code }) => code === "error");
  return new Error(notice?.text ?? "The run failed.", { cause: notice });
}

export function haveSameItems(one: readonly unknown[], other: readonly unknown[]): boolean {
  return one.length === other.length && one.every((item, index) => item === other[index]);
}

function isMadeFrom({ metadata: { foldgate } }: Message, { rows, name, writer }: Group): boolean {
  return foldgate.name === name && foldgate.writer === writer && haveSameItems(foldgate.nodes, rows);
}

function messageOf(id: string, { rows: nodes, name, writer }: Group, names: RunNames, cache: PartCache): Message {
  if (isPrompt(nodes[0])) return { id, role: "user", parts: promptParts(nodes[0]), metadata: { foldgate: { nodes } } };
  const footers = nodes.filter(({ kind }) => kind === "turn").map(({ data }) => data as TurnData);
  const own = footers.map(({ metadata }) => metadata).filter((data) => data instanceof Object && !Array.isArray(data));
  const lastTurn = nodes.findLast(({ location }) => location.turn != null)?.location.turn;
  const ending = nodes.findLast(({ kind, location }) => kind === "turn" && location.turn === lastTurn);
  const lanes = answerParts(nodes, names, cache);
  const foldgate = {
    nodes,
    ...(ending && { outcome: (ending.data as TurnData).reason }),
    ...(name && { name }),
    ...(writer && { writer }),
    ...(lanes.some((lane) => lane.name) && { lanes }),
  };
  const metadata = { ...own.reduce<object>((all, data) => ({ ...all, ...(data as object) }), {}), foldgate };
  return { id, role: "assistant", parts: lanes.flatMap(({ parts }) => parts), metadata };
}
