// The messages of a view.
import type { UIMessage } from "ai";
import type { FileOptions } from "../files.js";
import type { Node as ViewNode, NodeData, TurnData, VersionList } from "../schema.js";
import { createLinker } from "./files.js";
import { type Group, groupsOf, isPrompt, producersId, type RunNames } from "./groups.js";
import { haveSameItems } from "./identity.js";
import { answerParts, type PartCache, promptParts } from "./parts.js";
import type { ChatMessage, ChatMetadata, Message } from "./types.js";
import { versionsOf } from "./versions.js";

/**
 * The messages in a view of any vocabulary. `nodes` are in display order, as a snapshot or `/view` has them. `files`
 * says how a browser reaches the large files.
 */
export function toUIMessages<M extends UIMessage = ChatMessage>(
  nodes: Iterable<ViewNode>,
  files: FileOptions = {},
): M[] {
  return createReader()(nodes).map(createLinker(files)) as UIMessage[] as M[];
}

/** The same for one view after another. A message whose nodes have not changed is the same object as before. */
export function createReader(): (nodes: Iterable<ViewNode>) => Message[] {
  const cache: PartCache = new WeakMap();
  let held = new Map<string, Message>();
  return (nodes) => {
    const before = held;
    held = new Map();
    const { groups, names } = groupsOf(nodes);
    for (const [index, group] of groups.entries()) {
      const { key } = group.rows[0];
      const versions = versionsOf(group.rows[0], groups[index - 1]?.rows[0]);
      const given = producersId(group.rows);
      // A message stays under its key if its id came late, since a new id would make a UI draw it afresh.
      const id = given && !held.has(given) && !before.has(key) ? given : key;
      const old = before.get(id);
      const isSame = old && isMadeFrom(old, group) && old.metadata.foldgate.versions === versions;
      held.set(id, isSame ? old : withVersions(messageOf(id, group, names, cache), versions));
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

function isMadeFrom({ metadata: { foldgate } }: Message, { rows, name, writer }: Group): boolean {
  return foldgate.name === name && foldgate.writer === writer && haveSameItems(foldgate.nodes, rows);
}

function withVersions(message: Message, versions?: VersionList): Message {
  const { metadata } = message;
  return versions ? { ...message, metadata: { ...metadata, foldgate: { ...metadata.foldgate, versions } } } : message;
}

function messageOf(id: string, { rows: nodes, name, writer }: Group, names: RunNames, cache: PartCache): Message {
  if (isPrompt(nodes[0])) {
    const { name: author, metadata } = nodes[0].data as NodeData["user"];
    const foldgate = { ...factsOf(nodes), ...(author && { author }) };
    return { id, role: "user", parts: promptParts(nodes[0]), metadata: { ...merged([metadata]), foldgate } };
  }
  const footers = nodes.filter(({ kind }) => kind === "turn").map(({ data }) => data as TurnData);
  const model = footers.findLast(({ model }) => model)?.model;
  const lastTurn = nodes.findLast(({ location }) => location.turn != null)?.location.turn;
  const ending = nodes.findLast(({ kind, location }) => kind === "turn" && location.turn === lastTurn);
  const lanes = answerParts(nodes, names, cache);
  const foldgate = {
    ...factsOf(nodes),
    ...(model && { model }),
    ...(ending && { outcome: (ending.data as TurnData).reason }),
    ...(name && { name }),
    ...(writer && { writer }),
    ...(lanes.some((lane) => lane.name) && { lanes }),
  };
  const metadata = { ...merged(footers.map(({ metadata }) => metadata)), foldgate };
  return { id, role: "assistant", parts: lanes.flatMap(({ parts }) => parts), metadata };
}

/** What prompts and answers alike take from their rows. An answer of several steps may have a `meta` for each. */
function factsOf(nodes: readonly ViewNode[]): ChatMetadata["foldgate"] {
  const at = nodes.find((node) => node.at != null)?.at;
  const meta = merged(nodes.map(({ meta, location }) => !location.subagent && meta));
  return { nodes, ...(at != null && { at }), ...(Object.keys(meta).length > 0 && { meta }) };
}

/** The fields of those values that are objects. */
function merged(values: unknown[]): Record<string, unknown> {
  const objects = values.filter((value): value is object => value instanceof Object && !Array.isArray(value));
  return objects.reduce<Record<string, unknown>>((all, fields) => ({ ...all, ...fields }), {});
}
