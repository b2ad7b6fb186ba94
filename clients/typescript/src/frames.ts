import type { Snapshot } from "./api.js";
import { applyOperations } from "./operations.js";
import type * as Wire from "./schema.js";

/** The payload of a `snapshot` or a `patch`. */
export type ViewFrame = Partial<Wire.Patch> & { nodes?: Wire.Node[] };

/** What a snapshot or patch changes. Throws if it doesn't fit the nodes held. */
export function afterView(held: Snapshot, { position, hasEarlier, nodes, ops }: ViewFrame): Partial<Snapshot> {
  return {
    nodes: applyOperations(ops && held.nodes, ops ?? nodes!.map((node) => ({ op: "put", node })), held.nodes),
    position,
    hasEarlier: hasEarlier ?? held.hasEarlier,
    // A resume that brings no new events is no sign of life.
    stalled: held.stalled && position === held.position,
  };
}

/** What a ping changes. */
export function afterPing(
  held: Snapshot,
  { quietMs, log, unclaimed, incomplete }: Wire.Ping,
  stallAfterMs: number,
): Partial<Snapshot> {
  return {
    log,
    unclaimed,
    incomplete,
    // The silence of a log that can't be read says nothing about the agent.
    stalled: log === "ok" && (quietMs ?? 0) >= stallAfterMs && isRunning(held),
  };
}

export function isRunning({ nodes }: Snapshot): boolean {
  return [...nodes.values()].some(({ kind, data }) => kind === "run" && (data as Wire.RunData).state === "running");
}
