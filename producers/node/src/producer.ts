// The library's front: a producer, and what it does with a session.
import { randomBytes } from "node:crypto";
import { isText } from "./claim.js";
import { encode, prepare } from "./events.js";
import { gatewayLogs } from "./gateway-log.js";
import { Gateway, type GatewayOptions } from "./gateway.js";
import type { AnyMessage, History, HistoryFormat } from "./history.js";
import type { OpenLog } from "./log.js";
import { isRecord } from "./plain.js";
import { redisLogs, type RedisOptions } from "./redis-log.js";
import { type Agent, OpenRun, type Outcome, type RunOptions } from "./run.js";
import { Sessions } from "./sessions.js";
import type { Events } from "./streams.js";
import type { RunSettings } from "./track.js";
import { type Update, updateEvent } from "./update.js";
import { Writer, type WriterLimits } from "./writer.js";

/** With both `redis` and `url`, it writes to Redis, and asks the gateway only for `history`, `copy`, `purge` and `erase`. */
export type ProducerOptions = ((RedisOptions & Partial<GatewayOptions>) | GatewayOptions) &
  Partial<RunSettings & WriterLimits>;

export interface Producer {
  /**
   * Logs a run, and ends it however the agent does. It rejects with what the agent threw, or with a
   * `WriteError` if events were lost.
   */
  run: (session: string, agent: Agent | Events, options?: RunOptions) => Promise<Outcome>;
  /** Logs events that are no run of their own, such as a title or a delete. */
  append: (session: string, ...events: object[]) => Promise<void>;
  /**
   * Sets or clears the session's labels, and merges its `meta`. It leaves open runs alone, and this producer's updates
   * of a session are logged in the order of the calls.
   */
  update: (session: string, update: Update) => Promise<void>;
  /**
   * Ends the session's open runs for their viewers, and aborts them on whichever workers have them. With `writer`,
   * it ends only that writer's. With `wait`, it resolves only once the log, or that writer, has been quiet for a
   * second, by when a live worker has written its ending.
   */
  stop: (session: string, options?: { writer?: string; wait?: boolean }) => Promise<void>;
  /**
   * Stops the session's open runs, as `stop` does, and shows another version of a prompt or an answer. `version` is
   * one of the `ids` in a prompt's `versions`.
   */
  switchTo: (session: string, version: string) => Promise<void>;
  /**
   * The session's messages, for a model's next request. They include all that this producer has been given so far,
   * even by a run that is still going. It needs the option `url`, and rejects with a `WriteError` if it can't be had.
   */
  history: <Message = AnyMessage>(
    session: string,
    format: HistoryFormat,
    options?: { signal?: AbortSignal },
  ) => Promise<History<Message>>;
  /**
   * Makes the new session `to` from what the chat shows, up to the end of the message `through`. If `to` exists, it
   * rejects with a `WriteError` whose `status` is 409. It needs the option `url`.
   */
  copy: (session: string, options: { to: string; through?: string }) => Promise<void>;
  /**
   * Removes the bytes of deleted messages and discarded versions. While a run is open, it rejects with a `WriteError`
   * whose `status` is 409. It needs the option `url`, and a token with `erase`.
   */
  purge: (session: string) => Promise<void>;
  /**
   * Removes the whole session, or all those whose ids start with a `prefix` that ends in `:`, and aborts their runs.
   * It needs the option `url`, and a token with `erase`.
   */
  erase: (what: string | { prefix: string }) => Promise<void>;
}

export function createProducer(options: ProducerOptions): Producer {
  const settings = settingsOf(options);
  const gateway = options.url ? new Gateway({ ...options, url: options.url }) : undefined;
  const openLog = logsOf(options, gateway);
  const sessions = new Sessions(gateway, settings.retryMs);

  function openWriter(session: string, run?: Writer): Writer {
    checkSession(session);
    // The name is in every entry, so it is no longer than it takes to be new.
    const name = randomBytes(8).toString("base64url");
    return new Writer(name, openLog(session, name), settings, run);
  }

  async function append(session: string, writer: Writer, events: object[]): Promise<void> {
    const prepared = events.map((event) => prepare(event, settings.rawEvents)).filter((event) => event !== undefined);
    for (const json of prepared.map((event) => encode(event, settings.maxEventBytes))) writer.push(json);
    async function sent(): Promise<void> {
      await writer.drain();
      if (writer.error) throw writer.error;
    }
    await sessions.whileWriting(session, sent, sent);
  }

  return {
    async run(session, agent, options = {}) {
      const run = new OpenRun((parent) => openWriter(session, parent), settings);
      const sent = (): Promise<void> => run.sent();
      return sessions.whileWriting(session, sent, () => run.perform(agent, options));
    },
    append: async (session, ...events) => append(session, openWriter(session), events),
    async update(session, update) {
      checkSession(session);
      await sessions.update(session, openLog(session, ""), encode(updateEvent(update), settings.maxEventBytes));
    },
    async stop(session, options = {}) {
      // A writer's name in place of the options would otherwise stop every run.
      if (typeof options !== "object") throw new TypeError("A writer's name goes in an object: `{ writer }`");
      const { writer, wait } = options;
      if (writer !== undefined && (typeof writer !== "string" || !/^[\w.:@|-]{1,64}$/.test(writer))) {
        throw new TypeError("`writer` must be 1 to 64 characters of A-Z a-z 0-9 . _ : @ | -");
      }
      const stopper = openWriter(session);
      await append(session, stopper, [{ type: "run/end", data: { reason: "aborted", writer } }]);
      if (wait) await stopper.waitForQuiet(writer);
    },
    async switchTo(session, version) {
      if (!isText(version)) throw new TypeError("`version` must be a text that is not empty");
      // The switch alone would end the runs only for their viewers. Workers look for a stop.
      const stop = { type: "run/end", data: { reason: "aborted" } };
      await append(session, openWriter(session), [stop, { type: "chat/switch", data: { version } }]);
    },
    async history(session, format, options) {
      checkSession(session);
      return sessions.history(session, format, options?.signal);
    },
    async copy(session, options) {
      if (typeof options?.to !== "string") throw new TypeError("The new session's id goes in an object: `{ to }`");
      const { to, through } = options;
      for (const id of [session, to]) checkSession(id);
      // With "" taken for no limit, a shared copy would have more than was meant.
      if (through !== undefined && !isText(through)) throw new TypeError("`through` must be a text that is not empty");
      await sessions.copy(session, to, through);
    },
    async purge(session) {
      checkSession(session);
      await sessions.purge(session);
    },
    async erase(what: unknown, extra?: unknown) {
      if (isRecord(extra) || (isRecord(what) && Object.keys(what).some((name) => name !== "prefix"))) {
        throw new TypeError("`erase` takes either a session's id or `{ prefix }`");
      }
      if (isRecord(what)) {
        checkPrefix(what.prefix);
        return sessions.eraseAll(what.prefix);
      }
      checkSession(what);
      await sessions.erase(what);
    },
  };
}

function checkSession(session: unknown): asserts session is string {
  if (typeof session !== "string" || !/^[\w.:@|-]{1,200}$/.test(session)) {
    throw new TypeError("A session id is 1 to 200 characters of A-Z a-z 0-9 . _ : @ | -");
  }
}

/** Without its `:`, the prefix `user:1` would take the sessions of `user:12` too. */
function checkPrefix(prefix: unknown): asserts prefix is string {
  if (typeof prefix !== "string" || !/^[\w.:@|-]{0,199}:$/.test(prefix)) {
    throw new TypeError("`prefix` must be the start of a session id, and end in `:`");
  }
}

function logsOf(options: Partial<RedisOptions & GatewayOptions>, gateway?: Gateway): OpenLog {
  const { redis } = options;
  if (redis) return redisLogs({ ...options, redis });
  if (!gateway) throw new TypeError("A producer needs `redis` or `url`");
  if (options.expireSeconds !== undefined) throw new TypeError("`expireSeconds` needs `redis`");
  return gatewayLogs(gateway);
}

function settingsOf(options: ProducerOptions): RunSettings & WriterLimits {
  const { mergeMs = 30, heartbeatMs = 10_000, retryMs = 30_000, rawEvents = false, describeError } = options;
  const { maxBufferBytes = 8 << 20, maxEventBytes = 32 << 20 } = options;
  const amounts = { mergeMs, heartbeatMs, retryMs, maxBufferBytes, maxEventBytes };
  for (const [name, amount] of Object.entries(amounts)) {
    if (typeof amount !== "number" || !(amount >= 0)) throw new TypeError(`\`${name}\` must be a number from 0`);
  }
  return { ...amounts, rawEvents, describeError };
}
