// A web app beside a real gateway, which its pages reach over HTTP/1.1.
import { join } from "node:path";
import { buildSync } from "esbuild";
import { startScriptedServer } from "./scripted-server.js";
import { type Gateway, type GatewayOptions, startGateway } from "./servers.js";

/** Bundles a file of this folder for a browser. */
export function bundle(name: string): string {
  return buildSync({ entryPoints: [join(import.meta.dirname, name)], bundle: true, write: false }).outputFiles[0]!.text;
}

export interface Site {
  gateway: Gateway;
  /** The page, with `gateway` and these in its query. */
  address: (parameters?: Record<string, string>) => string;
  /** Its files by path, which a test may change. */
  files: Record<string, string>;
}

export async function startSite(script: string, options: GatewayOptions = {}): Promise<Site> {
  const files = { "/": '<meta charset="utf-8"><main></main><script src="/app.js"></script>', "/app.js": script };
  const { url } = await startScriptedServer(files);
  const env = { FOLDGATE_CORS_ORIGINS: url, FOLDGATE_NO_AUTH_ALL_ROUTES: "true", ...options.env };
  const gateway = await startGateway({ ...options, env });
  return { gateway, files, address: (query) => `${url}/?${new URLSearchParams({ gateway: gateway.url, ...query })}` };
}
