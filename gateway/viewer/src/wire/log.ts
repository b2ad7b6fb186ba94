import type { Frame } from "@foldgate/client";
import { Store } from "../store.js";

const FRAMES_KEPT = 100;
const PREVIEW_LENGTH = 2000;

export interface LoggedFrame {
  number: number;
  event: string;
  /** The size of the payload alone. */
  bytes: number;
  summary: string;
  preview: string;
}

export interface WireState {
  /** The size of all the frames, with the SSE framing. */
  bytes: number;
  count: number;
  /** Newest first. */
  frames: readonly LoggedFrame[];
}

/** What one session's stream has delivered, for the side panel. */
export class WireLog extends Store<WireState> {
  constructor() {
    super({ bytes: 0, count: 0, frames: [] });
  }

  readonly record = ({ event = "message", id, data }: Frame): void => {
    const { bytes, count, frames } = this.get();
    const frame: LoggedFrame = {
      number: count + 1,
      event,
      bytes: new TextEncoder().encode(data).length,
      summary: summarize(event, data).slice(0, 200),
      preview: data.length > PREVIEW_LENGTH ? `${data.slice(0, PREVIEW_LENGTH)}…` : data,
    };
    // The connection is shared and may be another tab's, so the framing is counted from the frame.
    const framing = `event: ${event}\n${id ? `id: ${id}\n` : ""}data: \n\n`;
    this.set({
      bytes: bytes + framing.length + frame.bytes,
      count: frame.number,
      frames: [frame, ...frames.slice(0, FRAMES_KEPT - 1)],
    });
  };
}

interface LoggedOperation {
  op: string;
  key?: string;
  path?: string;
  text?: string;
  node?: { kind: string };
}

function summarize(event: string, data: string): string {
  if (event === "snapshot") {
    const { reason, nodes } = JSON.parse(data) as { reason: string; nodes: unknown[] };
    return `${reason}, ${nodes.length} nodes`;
  }
  if (event !== "patch") return data;
  const { ops } = JSON.parse(data) as { ops: LoggedOperation[] };
  const described = ops.map(
    ({ op, key, path, text, node }) =>
      `${op} ${JSON.stringify(text) ?? node?.kind ?? path?.replace("/data/", "") ?? key}`,
  );
  return described.join(", ") || "no change";
}
