// A log behind a gateway, for a backend with no Redis connection.
import { CALL_TIMEOUT_MS, type OpenLog, type Progress, Refusal } from "./log.js";

export interface GatewayOptions {
  /** A gateway's address, such as `https://foldgate.internal`. */
  url: string | URL;
  /** A token with the `publish` claim, or a function that gives one for each request. */
  token?: string | ((session: string) => string | Promise<string>);
}

const PASSING_STATUSES = [408, 429, 500, 502, 503, 504];

export function gatewayLogs({ url, token }: GatewayOptions): OpenLog {
  const base = new URL(url);
  if (!/^https?:$/.test(base.protocol)) throw new TypeError("`url` must be a gateway's; for Redis, pass `redis`");
  return (session, writer) => {
    async function request(route: string, query: Record<string, string>, body?: string): Promise<[string, Headers]> {
      const address = new URL(base);
      address.pathname = `${base.pathname.replace(/\/$/, "")}/v1/sessions/${session}/${route}`;
      address.search = new URLSearchParams({ writer, ...query }).toString();
      const bearer = typeof token === "function" ? await token(session) : token;
      const response = await fetch(address, {
        method: body ? "POST" : "GET",
        headers: { "content-type": "application/x-ndjson", ...(bearer && { authorization: `Bearer ${bearer}` }) },
        body,
        redirect: "manual",
        signal: AbortSignal.timeout(CALL_TIMEOUT_MS),
      });
      const text = await response.text();
      if (response.ok) return [text, response.headers];
      const Failure = PASSING_STATUSES.includes(response.status) ? Error : Refusal;
      throw new Failure(`the gateway answered ${response.status}: ${text.slice(0, 500)}`);
    }
    return {
      async append(index, events) {
        const [, headers] = await request("events", { index: `${index}` }, events.join("\n"));
        const id = headers.get("foldgate-last-entry");
        if (!id) throw new Refusal("the answer has no `Foldgate-Last-Entry` header");
        return id;
      },
      async progress({ id, index }) {
        const [text] = await request("progress", { from: id, index: `${index}` });
        return JSON.parse(text) as Progress;
      },
      async length() {
        const [text] = await request("digest", {});
        return (JSON.parse(text) as { events: number }).events;
      },
      async lengthOf(other) {
        // A gateway counts on from a known index, and the only one known of another writer is its first.
        const [text] = await request("progress", { writer: other, from: "0-0", index: "0" });
        return (JSON.parse(text) as Progress).next;
      },
    };
  };
}
