// A log in Redis, through the application's own client.
import { type Log, type Mark, type OpenLog, type Progress, Refusal } from "./log.js";

type Fields = Record<string, string | undefined>;

/** The part of a node-redis client, cluster or sentinel that is used. */
interface NodeRedis {
  readonly isOpen?: boolean;
  readonly isReady?: boolean;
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
  readonly status: string;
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
  const { redis, streamKey = "agent:<session>:events", expireSeconds } = options;
  // A shorter time could pass between two heartbeats.
  if (expireSeconds !== undefined && (!Number.isInteger(expireSeconds) || expireSeconds < 60))
    throw new TypeError("`expireSeconds` must be a whole number from 60");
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
    this.checkConnection();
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
    const length = await this.length();
    if (length - written === this.others) return { next: written, stopped: false };
    const progress = await this.read(from).catch(rethrow);
    this.others = length - Math.max(written, progress.next);
    return progress;
  }

  async length(): Promise<number> {
    this.checkConnection();
    return this.redis.xLen(this.key).catch(rethrow);
  }

  /** A client would queue the command, and might send it long after its run had given up. */
  private checkConnection(): void {
    if (this.redis.isReady === false && this.redis.isOpen) throw new Error("Redis is not connected");
  }

  private async read(from: Mark): Promise<Progress> {
    const progress = { next: from.index, stopped: false };
    for (let start = from.id; ;) {
      const page = (await this.redis.xRange(this.key, start, "+", { COUNT: ENTRIES_PER_READ })) ?? [];
      for (const { id, message } of page) {
        if (message.writer === this.writer) progress.next += Number(Number(message.index) === progress.next);
        // What came before this writer's first entry was meant for another.
        else if (progress.next > 0) progress.stopped ||= isStop(message, message[this.options.eventField ?? "event"]);
        start = `(${id}`;
      }
      if (page.length < ENTRIES_PER_READ) return progress;
    }
  }
}

/** Whether the entry ends whichever run is open. One for a `turn`, or its writer's `own`, may not. */
function isStop({ writer, index }: Fields, json = ""): boolean {
  // A writer with earlier entries may be a replaced worker that is ending its own run.
  if (writer && Number(index) > 0) return false;
  try {
    const { type, data = {} } = JSON.parse(json) as { type?: unknown; data?: Record<string, unknown> };
    if (type !== "run/end") return type === "run/claim";
    return ["aborted", "interrupted", "error"].includes(data.reason as string) && data.turn == null && !data.own;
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
    isOpen: true,
    // A lazy client waits for its first command before it connects.
    get isReady() {
      return redis.status === "ready" || redis.status === "wait";
    },
    xAdd: async (key, id, fields) => (await redis.xadd(key, id, ...Object.entries(fields).flat())) ?? "",
    xLen: (key) => redis.xlen(key),
    xRange: async (key, start, end, { COUNT }) =>
      (await redis.xrange(key, start, end, "COUNT", COUNT)).map(([id, flat]) => ({ id, message: fieldsOf(flat) })),
    expire: (key, seconds) => redis.expire(key, seconds),
  };
}
