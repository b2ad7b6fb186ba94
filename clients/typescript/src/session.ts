import type { LiveSession, SessionOptions } from "./api.js";
import { linkAlone, sessionRoute } from "./single.js";
import { createView } from "./view.js";

/** Makes a live view of a session. It connects with its first subscriber and disconnects with its last. */
export function createSession(options: SessionOptions): LiveSession {
  const { id, targets, cadence, hide } = options;
  return createView(options, { targets, cadence, hide }, (watch) => linkAlone(options, sessionRoute(id), watch));
}
