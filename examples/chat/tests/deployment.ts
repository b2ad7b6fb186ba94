// The app as its tests run it. Everything is on loopback.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readdirSync, rmSync } from "node:fs";
import { connect, createServer, type Socket } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { onTestFinished } from "vitest";
import { freePort, listen } from "../../../clients/typescript/tests/support/ports.js";
import { type Redis, startGateway, startRedis } from "../../../clients/typescript/tests/support/servers.js";
import { STALL_AFTER_MS } from "../timing.js";

const APP = join(import.meta.dirname, "..");

export interface App {
  url: string;
  output: () => string;
  stop: () => Promise<void>;
}

/** Runs a command in the app's folder, with none of the developer's own settings. */
export async function launchApp(command: string, args: string[], env: Record<string, string>): Promise<App> {
  const port = env.PORT ?? `${await freePort()}`;
  const { PATH, HOME } = process.env;
  const child = spawn(command, args, { cwd: APP, env: { PATH, HOME, PORT: port, ...env } });
  const exited = once(child, "exit");
  let output = "";
  await new Promise<void>((resolve, reject) => {
    for (const stream of [child.stdout, child.stderr]) {
      stream.on("data", (chunk: Buffer) => (output += chunk.toString()).includes("The chat is at") && resolve());
    }
    exited.then(() => reject(new Error(`The app did not start:\n${output}`)), reject);
  });
  const stop = async (): Promise<void> => void (child.kill(), await exited);
  return { url: `http://127.0.0.1:${port}`, output: () => output, stop };
}

export interface Deployment extends App {
  redis: Redis;
  /** How many streams browsers have open. */
  streams: () => number;
  /** Kills each gateway in turn, and starts it again with nothing in its memory. */
  restartGateways: () => Promise<void>;
  /** The names of the archive's segments for a session. */
  archived: (id: string) => string[];
}

/** Redis, an archive to which a log moves after a quiet second, two gateways behind a balancer, and the built app. */
export async function deploy(): Promise<Deployment> {
  const archive = mkdtempSync(join(tmpdir(), "foldgate-"));
  onTestFinished(() => rmSync(archive, { recursive: true }));
  const redis = await startRedis();
  const [FOLDGATE_AUTH_SECRET, port] = ["a secret that is only for this test", await freePort()];
  const options = {
    args: ["serve", "--redis-url", redis.url, "--archive-url", pathToFileURL(archive).href],
    env: {
      FOLDGATE_AUTH_SECRET,
      FOLDGATE_CORS_ORIGINS: `http://127.0.0.1:${port}`,
      FOLDGATE_STALL_AFTER: `${STALL_AFTER_MS}ms`,
      FOLDGATE_ARCHIVE_AFTER: "1s",
    },
  };
  const gateways = [await startGateway(options), await startGateway(options)];
  const balancer = await startBalancer(gateways.map((gateway) => gateway.port));
  const env = { FOLDGATE_AUTH_SECRET, GATEWAY_URL: balancer.url, REDIS_URL: redis.url, PORT: `${port}` };
  const app = await launchApp(process.execPath, ["--import", "tsx", "server/main.ts"], env);
  onTestFinished(app.stop);
  return {
    ...app,
    redis,
    streams: balancer.streams,
    async restartGateways() {
      for (const [index, gateway] of gateways.entries()) {
        await gateway.kill();
        gateways[index] = await startGateway({ ...options, port: gateway.port });
      }
    },
    archived: (id) =>
      readdirSync(archive, { recursive: true, encoding: "utf8" }).filter(
        (path) => path.includes(id) && path.endsWith(".zst"),
      ),
  };
}

/** Gives each connection to the next port in turn. */
async function startBalancer(ports: number[]): Promise<{ url: string; streams: () => number }> {
  const [sockets, streams] = [new Set<Socket>(), new Set<Socket>()];
  let turn = 0;
  const server = createServer((near) => {
    const far = connect(ports[turn++ % ports.length]!, "127.0.0.1");
    const close = (): void => [near, far].forEach((socket) => (socket.destroy(), streams.delete(socket)));
    for (const socket of [near, far]) sockets.add(socket.on("error", close).on("close", close));
    near.on("data", (chunk: Buffer) => /^(POST|GET) \S*\/stream/.test(chunk.toString()) && streams.add(near));
    near.pipe(far).pipe(near);
  });
  const address = await listen(server);
  onTestFinished(() => (server.close(), sockets.forEach((socket) => socket.destroy())));
  return { url: address, streams: () => streams.size };
}
