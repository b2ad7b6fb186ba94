// Stands in for a deployment: it keeps two workers running on one port, and starts a gateway unless it is given one.
import { spawn } from "node:child_process";
import cluster from "node:cluster";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { fileURLToPath } from "node:url";
import { STALL_AFTER_MS } from "../timing.js";

const WORKERS = 2;
const { env } = process;
const port = (env.PORT ??= "3000");

function startGateway(): string {
  const listen = `127.0.0.1:${env.GATEWAY_PORT ?? 8080}`;
  env.FOLDGATE_AUTH_SECRET ??= randomBytes(32).toString("hex");
  const gateway = spawn(env.FOLDGATE_BIN ?? "foldgate", ["serve", "--listen", listen, "--index"], {
    stdio: "inherit",
    env: {
      ...env,
      FOLDGATE_REDIS_URL: env.REDIS_URL,
      FOLDGATE_CORS_ORIGINS: `http://localhost:${port},http://127.0.0.1:${port}`,
      FOLDGATE_STALL_AFTER: `${STALL_AFTER_MS}ms`,
    },
  });
  gateway.on("error", (error) => quit(`The gateway can't be started (${error.message}). Name it in FOLDGATE_BIN.`));
  gateway.on("exit", () => quit("The gateway has ended."));
  process.on("exit", () => gateway.kill());
  return `http://${listen}`;
}

/** A worker that dies is replaced. One that can't even start would only die again. */
async function startWorker(): Promise<void> {
  const worker = cluster.fork().on("exit", () => quit("A worker could not start."));
  await once(worker, "listening");
  worker.removeAllListeners("exit").on("exit", () => {
    console.log(`Worker ${worker.process.pid} has died. Starting another.`);
    void startWorker();
  });
}

function quit(reason: string): never {
  console.error(reason);
  process.exit(1);
}

for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => process.exit());
env.GATEWAY_URL ??= startGateway();
cluster.setupPrimary({ exec: fileURLToPath(new URL("worker.ts", import.meta.url)) });
await Promise.all(Array.from({ length: WORKERS }, startWorker));
console.log(`The chat is at http://localhost:${port}`);
