import { expect, onTestFinished } from "vitest";
import {
  createSession,
  type LiveSession,
  type Session,
  type SessionOptions,
  type Snapshot,
  type ViewNode,
} from "../../src/index.js";

/** A session that stays connected until the test ends. */
export function follow(gateway: string, options: Partial<SessionOptions> = {}): LiveSession {
  return subscribed(createSession({ id: "s", gateway, ...options }));
}

export function subscribed<T extends Session>(session: T): T {
  onTestFinished(session.subscribe(() => {}));
  return session;
}

/** Waits until the session's snapshot has these fields, and gives it. */
export async function until(session: Session, fields: Partial<Snapshot>): Promise<Snapshot> {
  await expect.poll(session.getSnapshot).toMatchObject(fields);
  return session.getSnapshot();
}

export function nodesOf(session: Session): ViewNode[] {
  return [...session.getSnapshot().nodes.values()];
}

export function node(key: string, anchorSeq: number, data: unknown, fields: Partial<ViewNode> = {}): ViewNode {
  return {
    key,
    kind: "user",
    id: key,
    target: "chat",
    anchorSeq,
    location: {},
    visibility: "visible",
    data,
    ...fields,
  };
}

export function append(key: string, text: string): unknown {
  return { op: "append", key, path: "/data/text", text };
}

export async function fetchByteByByte(url: string, init: RequestInit): Promise<Response> {
  const response = await fetch(url, init);
  const splitter = new TransformStream<Uint8Array, Uint8Array>({
    transform: (chunk, controller) => chunk.forEach((byte) => controller.enqueue(Uint8Array.of(byte))),
  });
  return new Response(response.body!.pipeThrough(splitter), response);
}
