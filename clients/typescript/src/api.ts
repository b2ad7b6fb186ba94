import type { LogHealth, Node as ViewNode } from "./schema.js";

/** Which session to follow, and how. */
export interface SessionOptions {
  /** The session's id. */
  id: string;
  /** The gateway's address, with no trailing slash. Default: the page's origin. */
  gateway?: string;
  /** The projections to hold. Default: `chat` and `status`. */
  targets?: readonly string[];
  /** How many of the newest chat nodes to start with. Default: 50. */
  window?: number | "all";
  /** The least milliseconds between frames of streamed text. Default: 33. */
  cadence?: number;
  /** Parts for the gateway to leave out. */
  hide?: readonly ("reasoning" | "context" | "toolArguments" | "toolResults")[];
  /** Gives the bearer token before each connection. `refresh` is true when the last one expired or was refused. */
  token?: (refresh: boolean) => string | undefined | Promise<string | undefined>;
  /** How long a silent connection is trusted. Keep it over twice the gateway's `ping-interval`. Default: 40,000. */
  pingTimeoutMs?: number;
  /** How long a running agent may write nothing before it counts as stalled. Default: 60,000. */
  stallAfterMs?: number;
  /** Sees each frame, just after it is applied. */
  onFrame?: (frame: Frame) => void;
  /** Replaces the global `fetch`, for example to send cookies to another origin. */
  fetch?: (url: string, init: RequestInit) => Promise<Response>;
}

/** One server-sent event, as it came. */
export interface Frame {
  /** `snapshot`, `patch`, `ping`, `end`, or a type from a newer gateway. */
  event?: string;
  /** The cursor, on a snapshot or a patch. */
  id?: string;
  /** The payload, as JSON text. */
  data: string;
}

/**
 * - `idle`: nobody is subscribed.
 * - `connecting`: waiting for a connection's first frame.
 * - `live`: frames are arriving.
 * - `retrying`: waiting to connect again.
 * - `refused`: the gateway turned the request down, and waiting would not change that.
 */
export type Connection = "idle" | "connecting" | "live" | "retrying" | "refused";

/** The session at one moment. Nothing in it is ever changed in place. */
export interface Snapshot {
  /** The nodes by key, in display order. A node that has not changed is the same object as before. */
  readonly nodes: ReadonlyMap<string, ViewNode>;
  /** How many events the view reflects. Absent until the first frame. */
  readonly position?: number;
  /** Whether `loadEarlier` has anything to load. */
  readonly hasEarlier: boolean;
  /** The state of the connection to the gateway. */
  readonly connection: Connection;
  /** Why the connection is `refused`: the HTTP status, and the gateway's explanation. */
  readonly refusal?: { readonly status: number; readonly detail?: string };
  /** Whether the gateway can read the log. While it can't, the view may be behind. */
  readonly log: LogHealth;
  /** Whether the agent is running but has written nothing for `stallAfterMs`. Needs the `status` target. */
  readonly stalled: boolean;
  /** How many of the log's events are of a type that the gateway doesn't know, as of the last ping. */
  readonly unclaimed?: number;
}

/** A live view of one session. It is connected while it has subscribers. */
export interface Session {
  /** Calls `listener` after changes, at most once an animation frame. Returns the function that unsubscribes. */
  readonly subscribe: (listener: () => void) => () => void;
  /** The current state: the same object until something changes. */
  readonly getSnapshot: () => Snapshot;
  /** Extends the view by `count` earlier chat nodes. Default: 50. */
  readonly loadEarlier: (count?: number) => void;
}
