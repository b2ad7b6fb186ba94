// A page that follows the session in its address, and shows the snapshot as JSON.
import { createClient, createSession } from "../../src/index.js";

declare global {
  interface Window {
    /** The type of each frame so far, and "restored" for each return from the back/forward cache. */
    seen: unknown[];
  }
}

const query = new URLSearchParams(location.search);
const options = {
  gateway: query.get("gateway")!,
  id: query.get("id")!,
  token: () => query.get("token") ?? undefined,
  pauseWhenHidden: query.has("pauseWhenHidden"),
  onFrame: ({ event }: { event?: string }) => window.seen.push(event),
};
window.seen = [];
addEventListener("pageshow", ({ persisted }) => persisted && window.seen.push("restored"));

const session = query.has("shareTabs")
  ? createClient({ ...options, shareTabs: true }).session(options)
  : createSession(options);
session.subscribe(() => {
  const snapshot = session.getSnapshot();
  document.querySelector("main")!.textContent = JSON.stringify({ ...snapshot, nodes: [...snapshot.nodes.values()] });
});
