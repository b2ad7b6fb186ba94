// Requests to a gateway's routes for one session.
import { CALL_TIMEOUT_MS, Refusal } from "./log.js";

export interface GatewayOptions {
  /** A gateway's address, such as `https://foldgate.internal`. */
  url: string | URL;
  /** A token with the `publish` claim, or a function that gives one for each request. */
  token?: string | ((session: string) => string | Promise<string>);
}

const PASSING_STATUSES = [408, 429, 500, 502, 503, 504];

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

  /** Makes one try, and gives the answer's text and headers. */
  async request(
    session: string,
    route: string,
    query: Record<string, string>,
    { body, signal }: { body?: string; signal?: AbortSignal } = {},
  ): Promise<[string, Headers]> {
    const { base, token } = this;
    const address = new URL(base);
    address.pathname = `${base.pathname.replace(/\/$/, "")}/v1/sessions/${session}/${route}`;
    address.search = new URLSearchParams(query).toString();
    const bearer = typeof token === "function" ? await token(session) : token;
    const timeout = AbortSignal.timeout(CALL_TIMEOUT_MS);
    const response = await fetch(address, {
      method: body ? "POST" : "GET",
      headers: { "content-type": "application/x-ndjson", ...(bearer && { authorization: `Bearer ${bearer}` }) },
      body,
      redirect: "manual",
      signal: signal ? AbortSignal.any([timeout, signal]) : timeout,
    });
    const text = await response.text();
    if (response.ok) return [text, response.headers];
    const Failure = PASSING_STATUSES.includes(response.status) ? Error : Refusal;
    throw new Failure(`the gateway answered ${response.status}: ${text.slice(0, 500)}`);
  }
}
