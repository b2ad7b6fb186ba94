// The order in which the chat's rows are drawn. Subagents may work side by side, so their rows are gathered.
import type { NodeData, ViewNode } from "@foldgate/client";

export interface Line {
  /** A node's key, or for a heading, one that no node has. */
  key: string;
  /** How many subagents it is under. */
  depth: number;
  /** The name of a subagent whose own card is in another turn, or has not been loaded. */
  heading?: string;
}

interface Branch {
  line: Omit<Line, "depth">;
  under: Branch[];
}

/** A subagent's rows go under its card, but never back past a prompt or into an earlier turn. */
export function outline(nodes: Iterable<ViewNode>): Line[] {
  const top: Branch[] = [];
  const names = new Map<string, string>();
  /** By subagent, where its rows go in this turn. */
  const open = new Map<string, Branch[]>();

  function placeFor({ kind, id, key, location }: ViewNode): Branch[] {
    const owner = location?.subagent;
    if (!owner || (kind === "subagent" && owner === id)) return top;
    if (!open.has(owner)) {
      const under: Branch[] = [];
      top.push({ line: { key: `above ${key}`, heading: names.get(owner) || `Subagent ${owner}` }, under });
      open.set(owner, under);
    }
    return open.get(owner)!;
  }

  for (const node of nodes) {
    if (node.target !== "chat" || node.visibility === "hidden") continue;
    const place = placeFor(node);
    const branch: Branch = { line: { key: node.key }, under: [] };
    place.push(branch);
    if (node.kind === "subagent") {
      names.set(node.id, (node.data as NodeData["subagent"]).name);
      open.set(node.id, branch.under);
    } else if (place === top && (node.kind === "user" || node.kind === "turn")) open.clear();
  }

  // Not by recursion, since a log chooses how deep its subagents nest.
  const lines: Line[] = [];
  const todo = top.map((branch) => ({ branch, depth: 0 })).reverse();
  for (let next; (next = todo.pop());) {
    const { branch, depth } = next;
    lines.push({ ...branch.line, depth });
    for (const below of branch.under.reverse()) todo.push({ branch: below, depth: depth + 1 });
  }
  return lines;
}
