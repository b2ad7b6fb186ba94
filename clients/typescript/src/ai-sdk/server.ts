// For a backend that keeps no messages of its own. It needs no React.
import type { UIMessage } from "ai";
import type { Node as ViewNode } from "../schema.js";
import { toUIMessages } from "./messages.js";
import type { ChatMessage } from "./types.js";

export { toUIMessages };
export type { ChatData, ChatMessage, ChatMetadata } from "./types.js";

/** Which session to read, and where. */
export interface LoadOptions {
  /** The session's id. */
  id: string;
  /** The gateway's address, with no trailing slash. */
  gateway: string;
  /** A bearer token for the session. What it hides is missing from the messages. */
  token?: string;
  signal?: AbortSignal;
}

/** A session's whole history, with no value cut. It has all that was logged before the call. */
export async function loadMessages<M extends UIMessage = ChatMessage>(options: LoadOptions): Promise<M[]> {
  const view = await read<{ nodes: ViewNode[] }>("view?targets=chat&window=all", options);
  const nodes: ViewNode[] = [];
  // One at a time, since a long chat may have hundreds of large values.
  for (const node of view.nodes) nodes.push(node.truncated ? await read(`nodes/${node.key}`, options) : node);
  return toUIMessages(nodes);
}

async function read<T>(route: string, { id, gateway, token, signal }: LoadOptions): Promise<T> {
  const response = await fetch(`${gateway}/v1/sessions/${encodeURIComponent(id)}/${route}`, {
    headers: token ? { authorization: `Bearer ${token}` } : {},
    signal,
  });
  if (response.ok) return (await response.json()) as T;
  throw new Error(`The gateway answered ${response.status} for the session ${id}: ${await response.text()}`);
}
