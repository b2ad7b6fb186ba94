// The client as it was released. The tarball is that release's `npm pack`, and is never made again.
import { createRequire } from "node:module";
import { join } from "node:path";
import type { Session, SessionOptions } from "../../src/index.js";
import type { App } from "./outside.js";

export interface ReleasedClient {
  createSession: (options: SessionOptions) => Pick<Session, "subscribe" | "getSnapshot" | "loadEarlier">;
}

export function installReleasedClient(app: App): Promise<ReleasedClient> {
  app.install(join(import.meta.dirname, "../fixtures/foldgate-client-0.1.0.tgz"));
  return import(createRequire(join(app.folder, "package.json")).resolve("@foldgate/client")) as Promise<ReleasedClient>;
}
