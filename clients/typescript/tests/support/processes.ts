// The real gateway and a real Redis. Whoever launches one kills it.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { join, resolve } from "node:path";
import pRetry from "p-retry";
import type { ViewNode } from "../../src/index.js";
import { freePort } from "./ports.js";

const ROOT = join(import.meta.dirname, "../../../..");
export const FOLDGATE_BIN = resolve(ROOT, process.env.FOLDGATE_BIN ?? "target/debug/foldgate");

export interface Process {
  output: () => string;
  kill: () => Promise<void>;
}

/** Tries `check` until it stops throwing, for a minute at most. */
export const eventually = <T>(check: () => T | Promise<T>): Promise<T> =>
  pRetry(check, { retries: Infinity, factor: 1, minTimeout: 50, maxRetryTime: 60_000 });

/** Runs `foldgate token`. `env` has the secret. */
export function mintToken(flags: string[], env: Record<string, string>): string {
  return execFileSync(FOLDGATE_BIN, ["token", ...flags], { env, encoding: "utf8" }).trim();
}

async function launch(
  command: string,
  args: string[],
  env: Record<string, string>,
  isReady: () => unknown,
): Promise<Process> {
  // The developer's own settings must not reach the gateway.
  const inherited = Object.entries(process.env).filter(([name]) => !/^(FOLDGATE|OTEL)_/.test(name));
  const child = spawn(command, args, { env: { ...Object.fromEntries(inherited), ...env } });
  let output = "";
  for (const stream of [child.stdout, child.stderr]) stream.on("data", (chunk: Buffer) => (output += chunk.toString()));
  await once(child, "spawn");
  const exited = once(child, "exit");
  const kill = async (): Promise<void> => {
    child.kill("SIGKILL");
    await exited;
  };
  await eventually(isReady).catch(async (cause: unknown) => {
    await kill();
    throw new Error(`${command} did not start:\n${output}`, { cause });
  });
  return { output: () => output, kill };
}

export interface Redis extends Process {
  url: string;
  port: string;
  cli: (...words: string[]) => string;
  /** Appends to a session's stream, as an agent does. */
  append: (session: string, ...events: unknown[]) => void;
}

/** `args` are more of the server's flags. With the `port` of one that was killed, it is a restart. */
export async function launchRedis(args: string[] = [], port?: string): Promise<Redis> {
  port ??= String(await freePort());
  const cli = (...words: string[]): string =>
    execFileSync("redis-cli", ["-e", "-p", port, ...words], { stdio: "pipe" })
      .toString()
      .trim();
  const running = await launch("redis-server", ["--port", port, "--bind", "127.0.0.1", "--save", "", ...args], {}, () =>
    cli("PING"),
  );
  return {
    ...running,
    url: `redis://127.0.0.1:${port}`,
    port,
    cli,
    append(session, ...events) {
      for (const event of events) cli("XADD", `agent:${session}:events`, "*", "event", JSON.stringify(event));
    },
  };
}

export interface Gateway extends Process {
  url: string;
  port: number;
  append: (session: string, ...events: unknown[]) => Promise<void>;
  /** The nodes of a fresh snapshot. */
  view: (session: string) => Promise<ViewNode[]>;
}

export interface GatewayOptions {
  args?: string[];
  env?: Record<string, string>;
  port?: number;
  /** For `append` and `view`. */
  token?: string;
}

export async function launchGateway({
  args = ["serve"],
  env = {},
  port,
  token,
}: GatewayOptions = {}): Promise<Gateway> {
  port ??= await freePort();
  const url = `http://127.0.0.1:${port}`;
  async function request(path: string, body?: string): Promise<Response> {
    const headers = { "content-type": "application/x-ndjson", ...(token && { authorization: `Bearer ${token}` }) };
    const response = await fetch(url + path, { method: body ? "POST" : "GET", headers, body });
    if (!response.ok) throw new Error(`${path} answered ${response.status}: ${await response.text()}`);
    return response;
  }
  const running = await launch(FOLDGATE_BIN, [...args, "--listen", `127.0.0.1:${port}`], env, () => request("/readyz"));
  return {
    ...running,
    url,
    port,
    async append(session, ...events) {
      await request(`/v1/sessions/${session}/events`, events.map((event) => `${JSON.stringify(event)}\n`).join(""));
    },
    async view(session) {
      const response = await request(`/v1/sessions/${session}/view`);
      return ((await response.json()) as { nodes: ViewNode[] }).nodes;
    },
  };
}
