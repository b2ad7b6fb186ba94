// A log in Redis, through the application's own client.
import { Duplicates, type Verdict } from "./duplicates.js";
import { erasureKey, namesWriter, purgedOf } from "./erasure.js";
import { Failover } from "./failover.js";
import { type Log, type Mark, type OpenLog, type Progress, Refusal } from "./log.js";
import { call } from "./retry.js";
import { orderOf, SharedReads } from "./shared-reads.js";
import { claimIn, endsRunOf, type Entry } from "./stops.js";

type Fields = Record<string, string | undefined>;
type News = Omit<Progress, "erased">;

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
  get(key: string): Promise<string | null>;
  expire(key: string, seconds: number): Promise<unknown>;
  ttl(key: string): Promise<number>;
}

/** The same of ioredis. */
interface IoRedis {
  readonly status: string;
  xadd(key: string, ...idAndFields: string[]): Promise<string | null>;
  xlen(key: string): Promise<number>;
  xrange(key: string, start: string, end: string, token: "COUNT", count: number): Promise<[string, string[]][]>;
  get(key: string): Promise<string | null>;
  expire(key: string, seconds: number): Promise<unknown>;
  ttl(key: string): Promise<number>;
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
const COMPARE_FIRST_MS = 1000;
/** What `TTL` says of a key that never expires. */
const FOR_EVER = -1;
/** Any other failure may pass, as in a restart, a failover or a full Redis. */
const LASTING = /^(ERR (?!max number of clients)|WRONGTYPE|NOPERM|NOAUTH|WRONGPASS)/;

export function redisLogs(options: RedisOptions): OpenLog {
  const { redis, streamKey = "agent:<session>:events", expireSeconds } = options;
  // A shorter time could pass between two heartbeats.
  if (expireSeconds !== undefined && (!Number.isInteger(expireSeconds) || expireSeconds < 60))
    throw new TypeError("`expireSeconds` must be a whole number from 60");
  if (!streamKey.includes("<session>")) throw new TypeError("`streamKey` must contain <session>");
  const client = "xAdd" in redis ? redis : asNodeRedis(redis);
  const failover = new Failover(redis);
  const reads = new SharedReads();
  return (session, writer) =>
    new RedisLog(client, failover, reads, streamKey.replace("<session>", session), writer, options);
}

class RedisLog implements Log {
  /** How many entries of others the log had when it was last read. */
  private others?: number;
  /** The id of the log's first entry when that was last looked at, and when that was. */
  private first?: string;
  private firstComparedAt = -Infinity;
  /** From here on, only the log's length says that nobody else has written. */
  private unread?: Mark;
  private renewedAt = -Infinity;
  /** The key's `TTL` before an unnumbered append's first try, which may itself have made the key. */
  private secondsLeft?: number;
  private readonly duplicates = new Duplicates((start, end) => this.pages(start, end));

  constructor(
    private readonly redis: NodeRedis,
    private readonly failover: Failover,
    private readonly reads: SharedReads,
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
    const [added] = await this.answer(Promise.all([Promise.all(ids), expiry]));
    if (expiry) this.renewedAt = now;
    return added.at(-1) ?? "";
  }

  /** It renews the key's life as any write does, but never cuts short one that somebody has made longer. */
  async appendUnnumbered(event: string): Promise<void> {
    this.checkConnection();
    const { redis, key } = this;
    const { eventField = "event", expireSeconds } = this.options;
    // A try that its caller has given up on must not go on to write, since a later update may be in the log by then.
    const left = expireSeconds ? (this.secondsLeft ??= await call(this.answer(redis.ttl(key)))) : FOR_EVER;
    const added = redis.xAdd(key, "*", { [eventField]: event });
    const expiry = expireSeconds && left !== FOR_EVER && left < expireSeconds && redis.expire(key, expireSeconds);
    await this.answer(Promise.all([added, expiry]));
  }

  /**
   * Usually the log has grown by just this writer's entries, and there is no need to read them back. But the length
   * also adds up if a trim or an erasure took as many entries as others added. Either changes the first entry, so
   * that is compared too, though less often.
   */
  async progress(from: Mark, written: number, isThorough: boolean): Promise<Progress> {
    this.checkConnection();
    const now = performance.now();
    const comparesFirst = isThorough || now - this.firstComparedAt >= COMPARE_FIRST_MS;
    const [first, length] = await Promise.all([comparesFirst ? this.firstId() : this.first, this.length()]);
    let progress = { next: written, stopped: false, duplicate: false, erased: false };
    if (written === 0 || length - written !== this.others || first !== this.first) {
      progress = await this.read(this.unread ?? from, from.index, written);
      // The caller may have given up on this call, so the next one must find the same news.
      if (progress.stopped || progress.erased || progress.next < written) return progress;
      [this.others, this.first, this.unread] = [length - progress.next, first, undefined];
    } else {
      this.unread = comparesFirst ? undefined : (this.unread ?? from);
    }
    if (comparesFirst) this.firstComparedAt = now;
    return progress;
  }

  async length(): Promise<number> {
    this.checkConnection();
    return this.answer(this.redis.xLen(this.key));
  }

  async lengthOf(writer: string, since: string): Promise<number> {
    this.checkConnection();
    let count = 0;
    for await (const page of this.pages(since, "+")) count += page.filter((entry) => entry.writer === writer).length;
    return count;
  }

  /** A client would queue the command, and might send it long after its run had given up. */
  private checkConnection(): void {
    if (this.redis.isReady !== false || !this.redis.isOpen) return;
    this.failover.search();
    throw new Error("Redis is not connected");
  }

  private async firstId(): Promise<string | undefined> {
    return (await this.answer(this.redis.xRange(this.key, "-", "+", { COUNT: 1 })))?.[0]?.id;
  }

  /** Looks for a stop from `from` on, and for this writer's entries from the index `next` on. */
  private async read(from: Mark, next: number, written: number): Promise<Progress> {
    const all = await this.reads.entriesFor(this.key, this.writer, from.id, (start) => this.pages(start, "+"));
    // A purge logs keyed claims again, only to show that their keys are taken.
    const entries = all.filter(({ purgedAt, imported }) => !(purgedAt && imported));
    const found = await this.scan(entries, { next, stopped: false, duplicate: false }, from.index > 0);
    const hasFirst = entries.some(({ writer, index }) => writer === this.writer && index <= from.index);
    const isMissing = !hasFirst || found.next < written;
    if (!isMissing && !all.some(({ purgedAt }) => purgedAt)) return { ...found, erased: false };

    const record = await this.record();
    const purged = purgedOf(record, this.writer);
    if (!purged || orderOf(from.id) > orderOf(purged.through)) {
      return { ...found, erased: isMissing && namesWriter(record, this.writer) };
    }
    const later = entries.filter(({ id }) => orderOf(id) > orderOf(purged.through));
    return { ...(await this.scan(later, { ...purged, next: Math.max(next, purged.next) }, true)), erased: false };
  }

  /** Goes on from what is known. `hasBegun` says that the writer's first entry is before these. */
  private async scan(entries: Entry[], { next, stopped, duplicate }: News, hasBegun: boolean): Promise<News> {
    let isJudged = false;
    for (const entry of entries) {
      if (entry.writer === this.writer) {
        if (entry.index === 0 && !isJudged) duplicate ||= (await this.judge(entry)) === "duplicate";
        isJudged ||= entry.index === 0;
        hasBegun = true;
        next += Number(entry.index === next);
      } else if (hasBegun) {
        // What came before this writer's first entry was meant for another.
        stopped ||= duplicate || (await this.isStop(entry));
      }
    }
    return { next, stopped: stopped || duplicate, duplicate };
  }

  /** Only a writer's first entry counts, since one with earlier entries may be a replaced worker ending its own run. */
  private async isStop(entry: Entry): Promise<boolean> {
    const claim = claimIn(entry);
    if (!claim) return endsRunOf(this.writer, entry);
    return !claim.beside && !claim.within && (await this.judge(entry)) === "winner";
  }

  private async judge(entry: Entry): Promise<Verdict> {
    const key = claimIn(entry)?.key;
    return key ? this.duplicates.judge(entry, key) : "winner";
  }

  private async *pages(start: string, end: string): AsyncGenerator<Entry[]> {
    const { eventField = "event" } = this.options;
    for (;;) {
      const page = (await this.answer(this.redis.xRange(this.key, start, end, { COUNT: ENTRIES_PER_READ }))) ?? [];
      yield page.map(({ id, message: { writer, index, imported, purgedAt, [eventField]: event = "" } }) =>
        writer && /^\d+$/.test(index ?? "")
          ? { id, writer, index: Number(index), imported, purgedAt, event }
          : { id, index: 0, imported, purgedAt, event },
      );
      const last = page[ENTRIES_PER_READ - 1];
      if (!last) return;
      start = `(${last.id}`;
    }
  }

  private async record(): Promise<string | null> {
    try {
      return await this.answer(this.redis.get(erasureKey(this.key)));
    } catch (error) {
      // To a Redis user that may not read the record, an erasure or a purge looks like any other loss.
      if (error instanceof Refusal) return null;
      throw error;
    }
  }

  private async answer<T>(reply: Promise<T>): Promise<T> {
    try {
      return await this.failover.watch(reply);
    } catch (error) {
      // A cluster's client also says that it is closed when it has only dropped one node.
      const isLasting = error instanceof Error && (LASTING.test(error.message) || this.redis.isOpen === false);
      throw isLasting ? new Refusal(`Redis refused: ${error.message}`, { cause: error }) : error;
    }
  }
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
    get: (key) => redis.get(key),
    expire: (key, seconds) => redis.expire(key, seconds),
    ttl: (key) => redis.ttl(key),
  };
}
