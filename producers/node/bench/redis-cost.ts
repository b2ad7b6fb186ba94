// What a token costs Redis: through the libraries, and with one XADD each. `npm run bench -w producers/node`
import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { parseArgs } from "node:util";
import { Redis as IoRedis } from "ioredis";
import { createClient } from "redis";
import { freePort } from "../../../clients/typescript/tests/support/ports.js";
import { createProducer, type ProducerOptions } from "../src/index.js";

const { values } = parseArgs({
  options: {
    sessions: { type: "string", default: "200" },
    seconds: { type: "string", default: "8" },
    /** An interpreter that has the Python package, to measure that too. */
    python: { type: "string" },
  },
});
const [sessions, bursts] = [Number(values.sessions), Number(values.seconds) * 40];
const WORDS = " the| a| of| to| in| is| log| view|ing|ed|,|.".split("|");

/** The benchmark's bursty load: four tokens every 25 ms, with the sessions out of step. */
async function* burstsOf(session: number): AsyncGenerator<object[]> {
  const start = performance.now() + (25 * session) / sessions;
  for (let burst = 0; burst < bursts; burst++) {
    await sleep(Math.max(0, start + 25 * burst - performance.now()));
    yield [0, 1, 2, 3].map((nth) => ({ type: "text-delta", id: "0", delta: WORDS[(4 * burst + nth) % WORDS.length] }));
  }
}

const port = await freePort();
const url = `redis://127.0.0.1:${port}`;
const server = spawn("redis-server", ["--port", `${port}`, "--bind", "127.0.0.1", "--save", ""], { stdio: "ignore" });
process.on("exit", () => server.kill());
const connect = () =>
  createClient({ url })
    .on("error", () => {})
    .connect();
const redis = await connect();
const forEachSession = (work: (session: number) => Promise<unknown>) =>
  Promise.all(Array.from({ length: sessions }, (_, session) => work(session)));

async function addEachToken(session: number, client: typeof redis): Promise<void> {
  for await (const burst of burstsOf(session)) {
    await Promise.all(
      burst.map((event) => client.xAdd(`agent:s${session}:events`, "*", { event: JSON.stringify(event) })),
    );
  }
}

function throughLibrary(options: ProducerOptions): Promise<unknown> {
  const producer = createProducer(options);
  return forEachSession((session) =>
    producer.run(`s${session}`, async function* () {
      for await (const burst of burstsOf(session)) yield* burst;
    }),
  );
}

async function measure(work: () => Promise<unknown>): Promise<{ micros: number; bytes: number; seconds: number }> {
  const cpu = async () => {
    const times = (await redis.info("cpu")).matchAll(/^used_cpu_(?:sys|user):([\d.]+)/gm);
    return [...times].reduce((sum, [, time]) => sum + Number(time), 0);
  };
  await redis.flushAll();
  const [before, began, tokens] = [await cpu(), performance.now(), sessions * bursts * 4];
  await work();
  const [micros, seconds] = [((await cpu()) - before) * 1e6, (performance.now() - began) / 1000];
  const sizes = await forEachSession((session) => redis.memoryUsage(`agent:s${session}:events`, { SAMPLES: 0 }));
  return {
    micros: micros / tokens,
    bytes: sizes.reduce<number>((sum, size) => sum + Number(size), 0) / tokens,
    seconds,
  };
}

const own = await Promise.all(Array.from({ length: sessions }, connect));
const ioredis = new IoRedis(url, { enableAutoPipelining: true });
const ways: Record<string, () => Promise<unknown>> = {
  "an XADD a token, a connection a session": () =>
    forEachSession((session) => addEachToken(session, own[session] ?? redis)),
  "an XADD a token, one connection": () => forEachSession((session) => addEachToken(session, redis)),
  "node-redis": () => throughLibrary({ redis }),
  ioredis: () => throughLibrary({ redis: ioredis }),
};
if (values.python) {
  const args = [
    join(import.meta.dirname, "../../python/bench/bursts.py"),
    url,
    `${sessions}`,
    `${bursts}`,
    WORDS.join("|"),
  ];
  const python = values.python;
  ways["redis-py"] = async () => {
    const [status] = (await once(spawn(python, args, { stdio: "inherit" }), "exit")) as [number];
    if (status !== 0) throw new Error("The Python load failed.");
  };
}

const rows: Record<string, object> = {};
let plain;
for (const [name, work] of Object.entries(ways)) {
  const { micros, bytes, seconds } = await measure(work);
  plain ??= { micros, bytes };
  const figures = {
    "µs a token": micros,
    "CPU cut": plain.micros / micros,
    "bytes a token": bytes,
    "memory cut": plain.bytes / bytes,
    seconds,
  };
  rows[name] = Object.fromEntries(Object.entries(figures).map(([label, figure]) => [label, Number(figure.toFixed(2))]));
}
console.table(rows);
process.exit(0);
