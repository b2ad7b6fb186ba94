// What one writer logs of a run, from its claim to its `run/end`: the run's own events, or those of one lane.
import { once } from "node:events";
import { encode, prepare } from "./events.js";
import { onGrid } from "./grid.js";
import { WriteError } from "./log.js";
import { Merger } from "./merger.js";
import type { Events } from "./streams.js";
import type { Writer } from "./writer.js";

export type Ending = "completed" | "aborted";

export interface RunSettings {
  /** How long a delta may wait for the next. 0 logs each as it is. Default: 30. */
  mergeMs: number;
  /** How long a run may be quiet before a heartbeat is logged. Default: 10,000. */
  heartbeatMs: number;
  /** The gateway's `max-event-size`. Default: 32 MiB. */
  maxEventBytes: number;
  /** Keeps AG-UI's `RAW` events and `rawEvent` fields, which no view shows. Default: false. */
  rawEvents: boolean;
  /** What viewers are told of an exception. Its own message may hold secrets, so by default, nothing. */
  describeError?: (error: unknown) => string | undefined;
}

const CHECK_MS = 250;
/** An agent that has this many writes waiting for room is not awaiting them. */
const MOST_WAITING_WRITES = 1000;
const HEARTBEAT = JSON.stringify({ type: "heartbeat" });

export class Track {
  private readonly halt = new AbortController();
  readonly signal = this.halt.signal;
  /** Why it failed, and then whatever `describeError` threw. */
  readonly errors: unknown[] = [];
  private readonly merger: Merger;
  private cancelTimer?: () => void;
  private wroteAt = 0;
  private waitingWrites = 0;
  private isOver = false;

  constructor(
    readonly writer: Writer,
    private readonly settings: RunSettings,
  ) {
    this.merger = new Merger(settings.mergeMs, (event) =>
      this.guard(() => this.push(encode(event, settings.maxEventBytes))),
    );
    writer.onHalt = () => this.abort();
  }

  abort(): void {
    if (!this.isOver) this.halt.abort();
  }

  fail(error: unknown): void {
    // What an agent throws on being aborted is no failure.
    if (this.signal.aborted) return;
    this.errors.push(error);
    this.halt.abort(error);
  }

  checkOpen(): void {
    if (this.isOver && !this.signal.aborted) throw new WriteError("The run has ended. Use `append` for a later event.");
  }

  /** Does the work unless it has been aborted, with heartbeats and checks of the log meanwhile. */
  async follow(work: () => Promise<void>): Promise<void> {
    if (this.signal.aborted) return;
    this.tick();
    // Work that ignores the signal is left behind.
    await Promise.race([once(this.signal, "abort"), work().catch((error: unknown) => this.fail(error))]);
    this.flush();
    this.isOver = true;
    this.cancelTimer?.();
  }

  async writeAll(events: Events): Promise<void> {
    for await (const event of events) {
      if (this.signal.aborted) return;
      await this.write(event);
    }
  }

  async write(event: object): Promise<void> {
    if (this.signal.aborted) return;
    this.checkOpen();
    this.add(event);
    if (!this.writer.isFull) return;
    if (++this.waitingWrites > MOST_WAITING_WRITES) {
      this.fail(new WriteError("The buffer is full, and the agent doesn't await its writes."));
    }
    await this.writer.drain();
    this.waitingWrites--;
  }

  add(event: object): void {
    this.guard(() => {
      const prepared = prepare(event, this.settings.rawEvents);
      if (prepared) this.merger.add(prepared);
    });
  }

  push(json: string): void {
    this.wroteAt = performance.now();
    this.writer.push(json);
  }

  flush(): void {
    this.merger.flush();
  }

  /** Waits until the log has all that the track has been given so far. */
  sent(): Promise<void> {
    this.flush();
    return this.writer.sent();
  }

  /** Writes the `run/end`. What went wrong is then in `errors`, and in the writer's `error`. */
  async end(): Promise<Ending> {
    this.flush();
    const ending = this.signal.aborted ? "aborted" : "completed";
    const json = (reason: string, message?: string): string =>
      JSON.stringify({ type: "run/end", data: { own: true, reason, message } });
    await this.writer.close(this.errors.length ? json("error", this.describe()) : json(ending), json("error"));
    return this.writer.isErased ? "aborted" : ending;
  }

  private describe(): string | undefined {
    try {
      return this.settings.describeError?.(this.errors[0]);
    } catch (error) {
      this.errors.push(error);
      return undefined;
    }
  }

  private tick(): void {
    if (performance.now() - this.wroteAt >= this.settings.heartbeatMs) this.push(HEARTBEAT);
    // The margin is for a timer that fires a little early, and would be set for the same moment again.
    this.cancelTimer = onGrid(CHECK_MS + 10, CHECK_MS, () => {
      this.writer.check();
      this.tick();
    });
  }

  /** An event that can't be logged is a failure, even if the agent would have swallowed the error. */
  private guard(step: () => void): void {
    try {
      step();
    } catch (error) {
      this.fail(error);
    }
  }
}

/** Throws the one error as it is, or several together. */
export function throwAny(errors: unknown[]): void {
  if (errors.length > 1) throw new AggregateError(errors, "The run failed, and so did its ending.");
  if (errors.length) throw errors[0];
}
