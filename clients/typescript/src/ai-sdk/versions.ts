// The versions that edits and regenerates have left, which a view lists on its prompts.
import type { Snapshot } from "../api.js";
import type { Node as ViewNode, NodeData, VersionList } from "../schema.js";
import { isPrompt } from "./groups.js";

type Nodes = Snapshot["nodes"];

/** A prompt has its own edits, and the first answer after it has the different things that have followed it. */
export function versionsOf(first: ViewNode, previous?: ViewNode): VersionList | undefined {
  return (isPrompt(first) ? listsOf(first)?.prompt : previous && listsOf(previous)?.answer) ?? undefined;
}

/** For each version that the view lists, the one that shows in its place. */
export function shownVersions(nodes: Nodes): Map<string, string | undefined> {
  const lists = [...nodes.values()].flatMap(listsIn);
  return new Map(lists.flatMap(({ ids, shown }) => ids.map((id) => [id, ids[shown]])));
}

/** Whether anybody has gone to another version between the two views. An edit or a regenerate shows the newest. */
export function hasSwitched(before: Nodes, nodes: Nodes): boolean {
  const wasShown = shownVersions(before);
  // A prompt that has only come into the window may have been switched long ago.
  const held = new Set([...before.values()].filter(isPrompt).map(({ key, messageId }) => messageId ?? key));
  return [...nodes.values()].some((node) =>
    listsIn(node).some(({ ids, shown }) => {
      const [id, newest] = [ids[shown]!, ids.at(-1)!];
      if ((wasShown.get(id) ?? id) !== id) return true;
      // A version was made and left again, while this tab saw neither.
      return id !== newest && !wasShown.has(newest) && held.has(node.messageId ?? node.key);
    }),
  );
}

function listsOf(node: ViewNode): NodeData["user"]["versions"] {
  return isPrompt(node) ? (node.data as NodeData["user"]).versions : undefined;
}

function listsIn(node: ViewNode): VersionList[] {
  const lists = listsOf(node);
  return [lists?.prompt ?? [], lists?.answer ?? []].flat();
}
