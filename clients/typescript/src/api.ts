import type { LogHealth, Node as ViewNode, RunState } from "./schema.js";

/** How to reach a gateway. */
export interface ConnectionOptions {
  /** The gateway's address, with no trailing slash. Default: the page's origin. */
  gateway?: string;
  /** Gives the bearer token before each connection. `refresh` is true when the last one expired or was refused. */
  token?: (refresh: boolean) => string | undefined | Promise<string | undefined>;
  /** How long a silent connection is trusted. Keep it over twice the gateway's `ping-interval`. Default: 40,000. */
  pingTimeoutMs?: number;
  /** Lets go of the connection while the page is hidden. */
  pauseWhenHidden?: boolean;
  /** Asks for streams in gzip. Turn it off behind a proxy that holds those back. Default: true, unless `fetch` is given. */
  compress?: boolean;
  /** Replaces the global `fetch`: with Expo's in React Native, or to send cookies to another origin. */
  fetch?: (url: string, init: RequestInit) => Promise<Response>;
}

/** What sessions and lists have in common. */
export interface ViewOptions {
  /** How many of the newest rows to start with. Default: 50. */
  window?: number | "all";
  /** The gateway's answer to `/view`, for the same parameters. It shows at once, and the stream resumes from it. */
  initial?: View;
  /** Sees each frame, just after it is applied. */
  onFrame?: (frame: Frame) => void;
}

/** Which session to follow, and how. */
export interface SessionOptions extends ConnectionOptions, ViewOptions {
  /** The session's id. */
  id: string;
  /** The projections to hold. Default: `chat` and `status`. */
  targets?: readonly string[];
  /** The least milliseconds between frames of streamed text. Default: 33. */
  cadence?: number;
  /** Parts for the gateway to leave out. */
  hide?: readonly ("reasoning" | "context" | "toolArguments" | "toolResults")[];
  /** How long a running agent may write nothing before it counts as stalled. Default: 60,000. */
  stallAfterMs?: number;
}

/** Which sessions to list. */
export interface ListOptions extends ViewOptions {
  /** Only ids that start with this, which ends in `:`. Default: all that the token may read. */
  prefix?: string;
  /** Only sessions in one of these states. `running` includes those that are `stalled`. Default: any. */
  state?: readonly (RunState | "stalled")[];
  /** Only sessions that have all of these labels, and none of those that begin with `-`. */
  label?: readonly string[];
  /** Only sessions whose titles have each of these words, whatever the case or accents. */
  q?: string;
}

/** How to reach a gateway, for many sessions and lists. */
export interface ClientOptions extends ConnectionOptions {
  /** Shares one connection among the tabs that have the same token. */
  shareTabs?: boolean;
}

/** Makes views that share one connection. */
export interface Client {
  /** A live view of one session. */
  readonly session: (options: Omit<SessionOptions, keyof ConnectionOptions>) => LiveSession;
  /** A live list of sessions: a `summary` node for each, with the newest last. It throws at a label that is empty or has a comma. */
  readonly list: (options?: ListOptions) => LiveSession;
}

/** The body of a response from a `/view` route. */
export interface View {
  position: number;
  hasEarlier: boolean;
  nodes: ViewNode[];
  cursor: string;
  unclaimed?: number;
  incomplete?: boolean;
}

/** Why a request was turned down. */
export interface Refusal {
  /** The HTTP status, or 0 if this `fetch` can't stream. */
  readonly status: number;
  /** The cause in words. */
  readonly detail?: string;
}

/** Why a connection was lost. */
export interface Failure {
  /**
   * The reason in the gateway's `end` frame, such as `unavailable`, or else:
   * - `network`: it could not be made, or was cut.
   * - `timeout`: nothing came for `pingTimeoutMs`.
   * - `http`: the answer had a status that may pass.
   * - `error`: something else threw, such as the `token` callback, or a frame did not fit.
   */
  readonly reason: string;
  /** The cause in words. */
  readonly detail?: string;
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
 * - `idle`: nobody is subscribed, or the page is put away.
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
  /** Why the connection is `refused`. */
  readonly refusal?: Refusal;
  /** Why the connection was lost. It stays through the retries, until the view is `live` or `refused`. */
  readonly failure?: Failure;
  /** Whether the gateway can read the log. While it can't, the view may be behind. */
  readonly log: LogHealth;
  /** Whether the agent is running but has written nothing for `stallAfterMs`. Needs the `status` target. */
  readonly stalled: boolean;
  /** How many of the log's events are of a type that the gateway doesn't know, as of the last ping. */
  readonly unclaimed?: number;
  /** Whether a list may lack sessions or be behind, because the index is not ready or a filter has too many to read. */
  readonly incomplete?: boolean;
}

/** A live view of one session. It is connected while it has subscribers. */
export interface Session {
  /** Calls `listener` after changes, at most once an animation frame. Returns the function that unsubscribes. */
  readonly subscribe: (listener: () => void) => () => void;
  /** The current state: the same object until something changes. */
  readonly getSnapshot: () => Snapshot;
  /** Extends the view by `count` earlier rows. Default: 50. */
  readonly loadEarlier: (count?: number) => void;
}

/** A session or list, as this package makes them. */
export interface LiveSession extends Session {
  /** Connects again at once, with a new call of `token`. It ends a refusal too. */
  readonly reconnect: () => void;
  /** The state before any frame, which is what a server renders and a page hydrates. */
  readonly getServerSnapshot: () => Snapshot;
}
