// One request for a stream of frames.
import { createParser } from "eventsource-parser";
import type { ConnectionOptions, Frame, Refusal } from "./api.js";

/** One try at a connection: what it needs, and who hears of it. */
export interface Attempt {
  signal: AbortSignal;
  bearer: string | undefined;
  /** Something has arrived, if only part of a frame. */
  onAlive: () => void;
  /** The gateway asks for this wait before the next attempt. */
  onRetry: (delayMs: number) => void;
  /** `index` says which of several watches the frame is for. */
  onFrame: (frame: Frame, index?: number) => void;
}

/** Settles when the stream is over. It gives a refusal if there never was one. */
export type Outcome = Promise<Refusal | undefined>;

const CANNOT_STREAM: Refusal = { status: 0, detail: "fetch can't stream: use expo/fetch" };

/** Reads a stream to its end. It keeps to what React Native has, which rules out `pipeThrough`. */
export async function readStream(
  options: ConnectionOptions,
  path: string,
  query: URLSearchParams | "",
  attempt: Attempt,
  init?: RequestInit,
): Outcome {
  const { signal, bearer } = attempt;
  const send = options.fetch ?? fetch;
  // React Native's own `fetch` marks itself so. It waits for the whole body, and so would never answer.
  if ((send as { polyfill?: boolean }).polyfill) return CANNOT_STREAM;
  // Another `fetch` may not unpack a compressed body until it has all of it.
  const response = await send(
    `${options.gateway ?? ""}${path}?${query}&compress=${options.compress ?? !options.fetch}`,
    {
      ...init,
      headers: { ...init?.headers, ...(bearer && { authorization: `Bearer ${bearer}` }) },
      signal,
    },
  );
  const { status } = response;
  if (status !== 200) {
    const { detail } = (await response.json().catch(() => ({}))) as { detail?: string };
    return { status, detail };
  }
  const reader = response.body?.getReader?.();
  if (!reader) return CANNOT_STREAM;
  const decoder = new TextDecoder();
  const parser = createParser({
    onRetry: attempt.onRetry,
    onEvent: (frame) => signal.aborted || attempt.onFrame(frame),
  });
  for (let chunk; !(chunk = await reader.read()).done && !signal.aborted;) {
    attempt.onAlive();
    parser.feed(decoder.decode(chunk.value, { stream: true }));
  }
}
