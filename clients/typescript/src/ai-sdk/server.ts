// For a backend that keeps no messages of its own. It needs no React.
import type { UIMessage } from "ai";

export { toUIMessages } from "./messages.js";
export type { ChatData, ChatMessage, ChatMetadata } from "./types.js";

/** A message of the history. Its metadata is its own, and the answer of a named run also has that name. */
export type HistoryMessage = UIMessage<{ foldgate?: { name: string } }>;

/** Which session to read, and where. */
export interface LoadOptions {
  /** The session's id. */
  id: string;
  /** The gateway's address, with no trailing slash. */
  gateway: string;
  /** A bearer token for the session, with `publish` or `inspect`, and no hidden part. */
  token?: string;
  signal?: AbortSignal;
}

/** A session's whole history, for a model. It has all that had reached the log before the call. */
export async function loadMessages<M extends UIMessage = HistoryMessage>(options: LoadOptions): Promise<M[]> {
  const { id, gateway, token, signal } = options;
  const response = await fetch(`${gateway}/v1/sessions/${encodeURIComponent(id)}/history?format=ai-sdk`, {
    headers: token ? { authorization: `Bearer ${token}` } : {},
    signal,
  });
  if (response.ok) return ((await response.json()) as { messages: M[] }).messages;
  throw new Error(`The gateway answered ${response.status} for the session ${id}: ${await response.text()}`);
}
