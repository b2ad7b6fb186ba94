// A log behind a gateway, for a backend with no Redis connection.
import type { Gateway } from "./gateway.js";
import { CALL_TIMEOUT_MS, type OpenLog, type Progress, Refusal } from "./log.js";

export function gatewayLogs(gateway: Gateway): OpenLog {
  return (session, writer) => {
    const request = (route: string, query: Record<string, string>, body?: string): Promise<[string, Headers]> =>
      gateway.request(session, route, { writer, ...query }, { body });
    return {
      async append(index, events) {
        const [, headers] = await request("events", { index: `${index}` }, events.join("\n"));
        const id = headers.get("foldgate-last-entry");
        if (!id) throw new Refusal("the answer has no `Foldgate-Last-Entry` header");
        return id;
      },
      async appendUnnumbered(event) {
        // The time runs from before the token is asked for, so that a try that was given up sends nothing.
        await gateway.request(session, "events", {}, { body: event, signal: AbortSignal.timeout(CALL_TIMEOUT_MS) });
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
