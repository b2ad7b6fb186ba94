// Which nodes make which message.
import type { UIMessage } from "ai";
import type { Node as ViewNode, NodeData, TurnData } from "../schema.js";
import { answerParts, type PartCache, promptParts } from "./parts.js";
import type { ChatMessage, Message } from "./types.js";

type Group = [ViewNode, ...ViewNode[]];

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
    for (const group of groupsOf(nodes)) {
      const { key } = group[0];
      const given = producersId(group);
      // A message stays under its key if its id came late, since a new id would make a UI draw it afresh.
      const id = given && !held.has(given) && !before.has(key) ? given : key;
      const old = before.get(id);
      held.set(id, old && haveSameItems(old.metadata.foldgate.nodes, group) ? old : messageOf(id, group, cache));
    }
    return [...held.values()];
  };
}

/** The id by which the log knows a message's start, if it has one. */
export function producersId(nodes: readonly ViewNode[]): string | undefined {
  return nodes.find(({ messageId, location }) => messageId && !location.subagent)?.messageId ?? undefined;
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

function isPrompt({ kind, location }: ViewNode): boolean {
  return kind === "user" && !location.subagent;
}

/** A prompt is a message. So is all that follows it, up to the next prompt or the next answer. */
function groupsOf(nodes: Iterable<ViewNode>): Group[] {
  const groups: Group[] = [];
  let answer: Group | undefined;
  let footer: ViewNode | undefined;
  for (const node of nodes) {
    if (node.target !== "chat" || node.visibility === "hidden") continue;
    if (answer && !isPrompt(node) && !(footer && beginsAnswer(node, footer, answer))) {
      answer.push(node);
    } else {
      const group: Group = [node];
      groups.push(group);
      answer = isPrompt(node) ? undefined : group;
      footer = undefined;
    }
    if (node.kind === "turn") footer = node;
    else if (node.location.turn != null && node.location.turn !== footer?.location.turn) footer = undefined;
  }
  return groups;
}

/** A turn with no prompt before it continues the last answer if it has the same id, or if that answer waited. */
function beginsAnswer({ messageId, location }: ViewNode, footer: ViewNode, answer: Group): boolean {
  const id = producersId(answer);
  if (location.turn === footer.location.turn || (location.turn == null && !messageId)) return false;
  return !(id && id === messageId) && (footer.data as TurnData).reason !== "blocked";
}

function messageOf(id: string, nodes: Group, cache: PartCache): Message {
  if (isPrompt(nodes[0])) return { id, role: "user", parts: promptParts(nodes[0]), metadata: { foldgate: { nodes } } };
  const footers = nodes.filter(({ kind }) => kind === "turn").map(({ data }) => data as TurnData);
  const own = footers.map(({ metadata }) => metadata).filter((data) => data instanceof Object && !Array.isArray(data));
  const lastTurn = nodes.findLast(({ location }) => location.turn != null)?.location.turn;
  const ending = nodes.findLast(({ kind, location }) => kind === "turn" && location.turn === lastTurn);
  const foldgate = { nodes, ...(ending && { outcome: (ending.data as TurnData).reason }) };
  const metadata = { ...own.reduce<object>((all, data) => ({ ...all, ...(data as object) }), {}), foldgate };
  return { id, role: "assistant", parts: answerParts(nodes, cache), metadata };
}
