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
  /** By subagent, where its rows go in its present turn. */
  const open = new Map<string, { turn?: number | null; under: Branch[] }>();

  function placeFor(node: ViewNode): Branch[] {
    const { kind, id, key, location } = node;
    const owner = location.subagent;
    if (!owner || (kind === "subagent" && owner === id)) return top;
    const name = inLane(node, owner);
    if (!open.has(name)) {
      const under: Branch[] = [];
      top.push({ line: { key: `above ${key}`, heading: names.get(name) || `Subagent ${owner}` }, under });
      open.set(name, { turn: location.turn, under });
    }
    return open.get(name)!.under;
  }

  for (const node of nodes) {
    if (node.target !== "chat" || node.visibility === "hidden") continue;
    const place = placeFor(node);
    const branch: Branch = { line: { key: node.key }, under: [] };
    const { turn } = node.location;
    place.push(branch);
    if (node.kind === "subagent") {
      names.set(inLane(node, node.id), (node.data as NodeData["subagent"]).name);
      open.set(inLane(node, node.id), { turn, under: branch.under });
    } else if (place === top && node.kind === "user") {
      open.clear();
    } else if (place === top && node.kind === "turn") {
      // A run beside this one goes on.
      for (const [name, other] of open) if ((other.turn ?? turn) === turn) open.delete(name);
    }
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

/** Runs and lanes that go on side by side may give their subagents the same ids. */
function inLane({ location }: ViewNode, id: string): string {
  return JSON.stringify([location.lane, id]);
}
