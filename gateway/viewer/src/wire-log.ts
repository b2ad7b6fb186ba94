import type { Frame } from "@foldgate/client";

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
  /** Every byte of the stream's bodies, with the SSE framing. */
  bytes: number;
  count: number;
  /** Newest first. */
  frames: readonly LoggedFrame[];
}

/** A store of what the stream has delivered, for the side panel. */
export class WireLog {
  private state: WireState = { bytes: 0, count: 0, frames: [] };
  private readonly listeners = new Set<() => void>();

  readonly getSnapshot = (): WireState => this.state;

  readonly subscribe = (listener: () => void): (() => void) => {
    this.listeners.add(listener);
    return () => this.listeners.delete(listener);
  };

  /** A `fetch` that counts the bytes of a stream as they pass. */
  readonly fetch = async (url: string, init: RequestInit): Promise<Response> => {
    const response = await fetch(url, init);
    if (!response.ok || !response.body) return response;
    const counter = new TransformStream<Uint8Array, Uint8Array>({
      transform: (chunk, controller) => {
        this.update({ bytes: this.state.bytes + chunk.length });
        controller.enqueue(chunk);
      },
    });
    return new Response(response.body.pipeThrough(counter), response);
  };

  readonly record = ({ event = "message", data }: Frame): void => {
    const count = this.state.count + 1;
    const frame: LoggedFrame = {
      number: count,
      event,
      bytes: new TextEncoder().encode(data).length,
      summary: summarize(event, data).slice(0, 200),
      preview: data.length > PREVIEW_LENGTH ? `${data.slice(0, PREVIEW_LENGTH)}…` : data,
    };
    this.update({ count, frames: [frame, ...this.state.frames.slice(0, FRAMES_KEPT - 1)] });
  };

  private update(changes: Partial<WireState>): void {
    this.state = { ...this.state, ...changes };
    this.listeners.forEach((listener) => listener());
  }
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
