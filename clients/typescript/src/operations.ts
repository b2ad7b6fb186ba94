import type { Node as ViewNode, Op } from "./schema.js";

type Nodes = ReadonlyMap<string, ViewNode>;

/**
 * Applies `operations` to a copy of `base` (none, for a snapshot), or throws if one doesn't fit.
 * A node that is put back as it stands in `held` keeps its identity.
 */
export function applyOperations(base: Nodes | undefined, operations: readonly Op[], held: Nodes): Nodes {
  const nodes = new Map(base);
  for (const operation of operations) {
    if (operation.op === "put") {
      const { node } = operation;
      const old = held.get(node.key);
      nodes.set(node.key, JSON.stringify(old) === JSON.stringify(node) ? old! : node);
    } else if (operation.op === "remove") {
      nodes.delete(operation.key);
    } else {
      nodes.set(
        operation.key,
        edit(nodes.get(operation.key), operation.path.split("/").slice(1), operation) as ViewNode,
      );
    }
  }
  // Streamed text, which is most frames, moves nothing.
  if (operations.every(({ op }) => op === "append")) return nodes;
  return new Map([...nodes].sort(([keyA, a], [keyB, b]) => a.anchorSeq - b.anchorSeq || (keyA < keyB ? -1 : 1)));
}

/** Copies only the containers on the way to the edited value. */
function edit(value: unknown, [segment, ...rest]: string[], operation: Op): unknown {
  if (segment === undefined) {
    if (operation.op === "set") return operation.value;
    if (operation.op === "append" && typeof value === "string") return value + operation.text;
  } else if (Array.isArray(value)) {
    if (+segment <= value.length) {
      const items = [...(value as unknown[])];
      items[+segment] = edit(items[+segment], rest, operation);
      return items;
    }
  } else if (value && typeof value === "object") {
    const name = segment.replace(/~1/g, "/").replace(/~0/g, "~");
    // A computed key makes an own property, even when it is `__proto__`.
    return { ...value, [name]: edit((value as Record<string, unknown>)[name], rest, operation) };
  }
  throw new Error(operation.op);
}
