import type { Snapshot } from "./api.js";
import type { ViewNode } from "./nodes.js";
import { applyOperations, type Operation } from "./operations.js";

/** The payload of a `snapshot` or a `patch`. */
export interface ViewFrame {
  position: number;
  hasEarlier?: boolean;
  nodes?: ViewNode[];
  ops?: Operation[];
}

/** The payload of a `ping`. */
export interface PingFrame {
  quietMs?: number;
  log: Snapshot["log"];
}

/** What a snapshot or patch changes. Throws if it doesn't fit the nodes held. */
export function afterView(held: Snapshot, { position, hasEarlier, nodes, ops }: ViewFrame): Partial<Snapshot> {
  return {
    nodes: applyOperations(ops && held.nodes, ops ?? nodes!.map((node) => ({ op: "put", node })), held.nodes),
    position,
    hasEarlier: hasEarlier ?? held.hasEarlier,
    // A resume that brings no new events is no sign of life.
    stalled: held.stalled && position === held.position,
    connection: "live",
  };
}

/** What a ping changes. */
export function afterPing(held: Snapshot, { quietMs = 0, log }: PingFrame, stallAfterMs: number): Partial<Snapshot> {
  return {
    log,
    // The silence of a log that can't be read says nothing about the agent.
    stalled:
      log === "ok" &&
      quietMs >= stallAfterMs &&
      [...held.nodes.values()].some(
        ({ kind, data }) => kind === "run" && (data as { state: string }).state === "running",
      ),
  };
}
