// A log in Redis, through the application's own client.
import { isRecord } from "./events.js";
import { type Log, type Mark, type OpenLog, type Progress, Refusal } from "./log.js";

type Fields = Record<string, string | undefined>;

/** The part of a node-redis client, cluster or sentinel that is used. */
interface NodeRedis {
  xAdd(key: string, id: string, fields: Record<string, string>): Promise<string>;
  xLen(key: string): Promise<number>;
  xRange(
    key: string,
    start: string,
    end: string,
    options: { COUNT: number },
  ): Promise<{ id: string; message: Fields }[] | null>;
  expire(key: string, seconds: number): Promise<unknown>;
}

/** The same of ioredis. */
interface IoRedis {
  xadd(key: string, ...idAndFields: string[]): Promise<string | null>;
  xlen(key: string): Promise<number>;
  xrange(key: string, start: string, end: string, token: "COUNT", count: number): Promise<[string, string[]][]>;
  expire(key: string, seconds: number): Promise<unknown>;
}

export interface RedisOptions {
  /** A node-redis or ioredis client. It must read from the primary. */
  redis: NodeRedis | IoRedis;
  /** The gateway's `stream-key`. Default: `agent:<session>:events`. */
  streamKey?: string;
  /** The gateway's `event-field`. Default: `event`. */
  eventField?: string;
  /** Lets a log expire this long after its last write. Default: never. */
  expireSeconds?: number;
}

const ENTRIES_PER_READ = 100;
const RENEW_EXPIRY_MS = 1000;
/** Any other failure may pass, as in a restart, a failover or a full Redis. */
const LASTING = /^(ERR (?!max number of clients)|WRONGTYPE|NOPERM|NOAUTH|WRONGPASS|The client is closed)/;

export function redisLogs(options: RedisOptions): OpenLog {
  const { redis, streamKey = "agent:<session>:events", expireSeconds = 1 } = options;
  // Redis would take 0 or less as an order to delete the log.
  if (!Number.isInteger(expireSeconds) || expireSeconds < 1)
    throw new TypeError("`expireSeconds` must be a whole number from 1");
  if (!streamKey.includes("<session>")) throw new TypeError("`streamKey` must contain <session>");
  const client = "xAdd" in redis ? redis : asNodeRedis(redis);
  return (session, writer) => new RedisLog(client, streamKey.replace("<session>", session), writer, options);
}

class RedisLog implements Log {
  /** How many entries of others the log had when it was last read. */
  private others?: number;
  private renewedAt = -Infinity;

  constructor(
    private readonly redis: NodeRedis,
    private readonly key: string,
    private readonly writer: string,
    private readonly options: RedisOptions,
  ) {}

  async append(index: number, events: string[]): Promise<string> {
    const { redis, key, writer } = this;
    const { eventField = "event", expireSeconds } = this.options;
    // All are sent before any answer is awaited, which pipelines them.
    const ids = events.map((event, nth) =>
      redis.xAdd(key, "*", { writer, index: `${index + nth}`, [eventField]: event }),
    );
    const now = performance.now();
    const expiry = expireSeconds && now - this.renewedAt >= RENEW_EXPIRY_MS && redis.expire(key, expireSeconds);
    const [added] = await Promise.all([Promise.all(ids), expiry]).catch(rethrow);
    if (expiry) this.renewedAt = now;
    return added.at(-1) ?? "";
  }

  async progress(from: Mark, written: number): Promise<Progress> {
    // Usually the log has grown by just this writer's entries, and there is no need to read them back.
    const others = (await this.redis.xLen(this.key).catch(rethrow)) - written;
    if (others === this.others) return { next: written, stopped: false };
    const progress = await this.read(from).catch(rethrow);
    this.others = others;
    return progress;
  }

  private async read(from: Mark): Promise<Progress> {
    const progress = { next: from.index, stopped: false };
    for (let start = from.id; ;) {
      const page = (await this.redis.xRange(this.key, start, "+", { COUNT: ENTRIES_PER_READ })) ?? [];
      for (const { id, message } of page) {
        if (message.writer !== this.writer) progress.stopped ||= isStop(message[this.options.eventField ?? "event"]);
        else if (Number(message.index) === progress.next) progress.next++;
        start = `(${id}`;
      }
      if (page.length < ENTRIES_PER_READ) return progress;
    }
  }
}

/** A `run/end` that is for one `turn`, or for its writer's `own` run, may not be meant for this one. */
function isStop(json = ""): boolean {
  try {
    const event: unknown = JSON.parse(json);
    if (!isRecord(event) || event.type !== "run/end" || !isRecord(event.data)) return false;
    const { reason, turn, own } = event.data;
    return (reason === "aborted" || reason === "interrupted" || reason === "error") && turn == null && !own;
  } catch {
    return false;
  }
}

function rethrow(error: unknown): never {
  const isLasting = error instanceof Error && LASTING.test(error.message);
  throw isLasting ? new Refusal(`Redis refused: ${error.message}`, { cause: error }) : error;
}

function asNodeRedis(redis: IoRedis): NodeRedis {
  if (typeof redis.xadd !== "function") throw new TypeError("`redis` must be a node-redis or ioredis client");
  const fieldsOf = (flat: string[]): Fields =>
    Object.fromEntries(flat.flatMap((name, nth) => (nth % 2 ? [] : [[name, flat[nth + 1]]])));
  return {
    xAdd: async (key, id, fields) => (await redis.xadd(key, id, ...Object.entries(fields).flat())) ?? "",
    xLen: (key) => redis.xlen(key),
    xRange: async (key, start, end, { COUNT }) =>
      (await redis.xrange(key, start, end, "COUNT", COUNT)).map(([id, flat]) => ({ id, message: fieldsOf(flat) })),
    expire: (key, seconds) => redis.expire(key, seconds),
  };
}
