// Requests to a gateway's routes for sessions.
import { CALL_TIMEOUT_MS, Refusal } from "./log.js";

export interface GatewayOptions {
  /** A gateway's address, such as `https://foldgate.internal`. */
  url: string | URL;
  /**
   * A token with the `publish` claim, and with `erase` for `purge` and `erase`, or a function that gives one for each
   * request. For a copy, it is also given the new session's id, and the token must be for both. To erase by
   * prefix, it is given the pattern that the token must have, such as `alice:*`.
   */
  token?: string | ((session: string, to?: string) => string | Promise<string>);
}

export interface GatewayRequest {
  /** Default: `POST` with a body, and `GET` without. */
  method?: "POST" | "DELETE";
  body?: string;
  /** The body's media type. Default: JSON Lines. */
  type?: string;
  /** Another session that the token must be for. */
  to?: string;
  timeoutMs?: number;
  signal?: AbortSignal;
}

const PASSING_STATUSES = [408, 429, 500, 502, 504];

/** The gateway answered 503. */
export class Unavailable extends Error {}

export class Gateway {
  private readonly base: URL;
  private readonly token: GatewayOptions["token"];

  constructor({ url, token }: GatewayOptions) {
    this.base = new URL(url);
    this.token = token;
    if (!/^https?:$/.test(this.base.protocol)) {
      throw new TypeError("`url` must be a gateway's; for Redis, pass `redis`");
    }
  }

  /**
   * Makes one try, and gives the answer's text and headers. An empty `route` is the session itself, and an empty
   * `session` is all those with the query's `prefix`.
   */
  async request(
    session: string,
    route: string,
    query: Record<string, string>,
    { method, body, type = "application/x-ndjson", to, timeoutMs = CALL_TIMEOUT_MS, signal }: GatewayRequest = {},
  ): Promise<[string, Headers]> {
    const { base, token } = this;
    const address = new URL(base);
    const path = ["v1/sessions", session, route].filter(Boolean).join("/");
    address.pathname = `${base.pathname.replace(/\/$/, "")}/${path}`;
    address.search = new URLSearchParams(query).toString();
    const subject = session || `${query.prefix}*`;
    const bearer = typeof token === "function" ? await (to ? token(subject, to) : token(subject)) : token;
    const timeout = AbortSignal.timeout(timeoutMs);
    const response = await fetch(address, {
      method: method ?? (body ? "POST" : "GET"),
      headers: { "content-type": type, ...(bearer && { authorization: `Bearer ${bearer}` }) },
      body,
      redirect: "manual",
      signal: signal ? AbortSignal.any([timeout, signal]) : timeout,
    });
    const text = await response.text();
    if (response.ok) return [text, response.headers];
    const { status } = response;
    const reason = `the gateway answered ${status}: ${detailOf(text).slice(0, 500)}`;
    if (status === 503) throw new Unavailable(reason);
    throw PASSING_STATUSES.includes(status) ? new Error(reason) : Object.assign(new Refusal(reason), { status });
  }
}

/** A proxy's answer may be any text. */
function detailOf(problem: string): string {
  try {
    const { detail } = JSON.parse(problem) as { detail?: unknown };
    return typeof detail === "string" ? detail : problem;
  } catch {
    return problem;
  }
}
