// A connection for one watch, on that watch's own route.
import type { ConnectionOptions, Frame } from "./api.js";
import { keepConnected, type Link } from "./connection.js";
import { type Attempt, type Outcome, readStream } from "./stream.js";
import type { Watch } from "./view.js";

export const sessionRoute = (id: string): string => `/v1/sessions/${encodeURIComponent(id)}/stream`;

export function linkAlone(options: ConnectionOptions, route: string, watch: Watch): Link {
  function read(attempt: Attempt): Outcome {
    const query = new URLSearchParams(watch.parameters() as string[][]);
    function onFrame(frame: Frame): void {
      attempt.onFrame(frame);
      watch.receive(frame);
    }
    return readStream(options, route, query, { ...attempt, onFrame });
  }
  return keepConnected(options, read, watch.update);
}
