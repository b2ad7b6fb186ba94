// One writer's entries on their way to the log: numbered, batched, retried, and checked.
import { Buffer } from "node:buffer";
import { setTimeout as sleep } from "node:timers/promises";
import { type Log, type Mark, type Progress, Refusal, WriteError } from "./log.js";
import { call, reasonOf, retry } from "./retry.js";

export interface WriterLimits {
  /** How long a write is retried. Default: 30,000. */
  retryMs: number;
  /** How much may wait to be written before the agent is made to wait too. Default: 8 MiB. */
  maxBufferBytes: number;
}

const BATCH_ENTRIES = 1000;
const BATCH_BYTES = 1 << 20;
/** How far this machine's clock may be ahead of Redis's, whose time is in each entry's id. */
const CLOCK_SKEW_MS = 10_000;
/** A run looks for a stop four times in this long, and then writes its ending. */
const QUIET_MS = 1000;
const MOST_WAITS_FOR_QUIET = 10;

/** What the writers of a run and of its lanes have in common. */
interface Shared {
  queuedBytes: number;
  isErased: boolean;
}

export class Writer {
  /** Hears that the run should go no further: it was stopped or erased, or it can't be written. */
  onHalt = (): void => {};
  /** Its claim has lost to an earlier one with the same key. */
  isDuplicate = false;

  private readonly shared: Shared;
  private readonly openedAt = Date.now();
  private readonly queue: { json: string; bytes: number }[] = [];
  /** How many entries the log has acknowledged, which is also the index of the first in the queue. */
  private written = 0;
  private latest?: Mark;
  /** The log has been checked up to this entry. */
  private checked?: Mark;
  private isCheckDue = false;
  /** Those who wait for a check that comes after this many entries. */
  private readonly confirmations: { after: number; resolve: () => void }[] = [];
  private isClosing = false;
  private working?: Promise<void>;
  private failure?: WriteError;
  private loss?: WriteError;

  /** A lane's writer is given that of its `run`. */
  constructor(
    readonly name: string,
    private readonly log: Log,
    private readonly limits: WriterLimits,
    run?: Writer,
  ) {
    this.shared = run?.shared ?? { queuedBytes: 0, isErased: false };
  }

  get isFull(): boolean {
    return !this.isErased && this.shared.queuedBytes > this.limits.maxBufferBytes;
  }

  /** The log was erased with the run's entries in it, so nothing more is written, and nothing counts as lost. */
  get isErased(): boolean {
    return this.shared.isErased;
  }

  get hasFailed(): boolean {
    return !!this.failure;
  }

  /** Why events were lost, if any were. */
  get error(): WriteError | undefined {
    return this.isErased ? undefined : (this.failure ?? this.loss);
  }

  push(json: string): void {
    if (this.isErased) return;
    const bytes = Buffer.byteLength(json);
    this.queue.push({ json, bytes });
    this.shared.queuedBytes += bytes;
    this.working ??= this.work();
  }

  /** Looks for a stop, and for entries that the log has lost. */
  check(): void {
    this.isCheckDue = true;
    this.working ??= this.work();
  }

  /** Waits for what has been pushed, and then for a check that misses nothing. If none gets through, writing fails. */
  confirm(): Promise<void> {
    this.working ??= this.work();
    return new Promise((resolve) => this.confirmations.push({ after: this.written + this.queue.length, resolve }));
  }

  /** Waits for what has been pushed so far, however much follows it, and throws if that can't be written. */
  async sent(): Promise<void> {
    if (this.queue.length) await this.confirm();
    if (this.failure && !this.isErased) throw this.failure;
  }

  /** Waits until all is written, or has failed. */
  async drain(): Promise<void> {
    await this.working;
  }

  /** Writes a last event: `ending`, or if writing has failed, `failed`. */
  async close(ending: string, failed: string): Promise<void> {
    await this.drain();
    if (this.isErased) return;
    if (this.failure) {
      // Its index leaves a hole for what was lost, so viewers are told of that too.
      await call(this.log.append(this.written + this.queue.length, [failed])).catch(() => {});
    } else {
      this.isClosing = true;
      this.push(ending);
      this.check();
    }
    await this.drain();
  }

  /** Waits until that writer, or with none, everybody, has written nothing to the log for a while. */
  async waitForQuiet(writer?: string): Promise<void> {
    const count = (): Promise<number> => (writer ? this.log.lengthOf(writer, this.latest!.id) : this.log.length());
    const length = (): Promise<number> =>
      retry(() => call(count()), this.limits.retryMs).catch((cause: unknown) => {
        throw new WriteError(`Cannot read the log: ${reasonOf(cause)}`, { cause });
      });
    let before = await length();
    for (let waits = 0; waits < MOST_WAITS_FOR_QUIET; waits++) {
      await sleep(QUIET_MS);
      const after = await length();
      if (after === before) return;
      before = after;
    }
    throw new WriteError("Something still writes to the log, after the stop.");
  }

  private async work(): Promise<void> {
    // What is pushed in the same tick goes in the same batch.
    await Promise.resolve();
    try {
      const { queue, confirmations } = this;
      while (!this.failure && !this.isErased && (queue.length || this.isCheckDue || confirmations.length)) {
        if (queue.length) await retry((attempt) => this.sendBatch(attempt), this.limits.retryMs);
        const due = confirmations.filter(({ after }) => after <= this.written).length;
        if (!this.isCheckDue && !due) continue;
        await this.checkLog(due > 0);
        // One that fell due meanwhile is dropped, so that checks can't crowd out writes.
        this.isCheckDue = false;
        for (const { resolve } of confirmations.splice(0, due)) resolve();
      }
    } catch (cause) {
      this.failure = new WriteError(`Cannot write to the log: ${reasonOf(cause)}`, { cause });
      this.onHalt();
    }
    for (const { resolve } of this.confirmations.splice(0)) resolve();
    this.working = undefined;
  }

  private async sendBatch(attempt: number): Promise<void> {
    if (attempt > 1 && this.written === 0 && (await this.findFirstBatch())) return;
    if (this.isErased) return;
    const batch: string[] = [];
    let bytes = 0;
    for (const entry of this.queue) {
      if (batch.length === BATCH_ENTRIES || (batch.length && bytes + entry.bytes > BATCH_BYTES)) break;
      batch.push(entry.json);
      bytes += entry.bytes;
    }
    // A retry has the same indexes, so an entry that did arrive the first time shows once.
    const id = await call(this.log.append(this.written, batch));
    this.acknowledge(batch.length);
    this.latest = { id, index: this.written - 1 };
    this.checked ??= this.latest;
  }

  /**
   * Whether the first batch arrived after all. Other workers take a first entry for a stop or a claim, so a second
   * copy could abort a later run. After an erasure, it would bring the erased prompt back.
   */
  private async findFirstBatch(): Promise<boolean> {
    const start = { id: `${this.openedAt - CLOCK_SKEW_MS}-0`, index: 0 };
    const progress = await call(this.log.progress(start, 0, true));
    if (progress.next === 0 && !progress.erased) return false;
    this.acknowledge(progress.next);
    this.checked = this.latest = start;
    this.heed(progress);
    return true;
  }

  private acknowledge(count: number): void {
    for (const { bytes } of this.queue.splice(0, count)) this.shared.queuedBytes -= bytes;
    this.written += count;
  }

  private async checkLog(isAwaited: boolean): Promise<void> {
    const { checked } = this;
    if (!checked || this.isErased) return;
    // No check follows the last one, and a failure is just when entries may have been lost.
    const isThorough = isAwaited || this.isClosing;
    const read = (): Promise<Progress> => call(this.log.progress(checked, this.written, isThorough));
    try {
      const progress = await (isThorough ? retry(read, this.limits.retryMs) : read());
      // The rest of the run is still worth writing, so this is only thrown at its end.
      if (progress.next < this.written)
        this.loss ??= new WriteError("The log has lost entries that it had acknowledged.");
      this.checked = this.latest;
      this.heed(progress);
    } catch (error) {
      // The next check covers the same entries.
      if (isAwaited || error instanceof Refusal) throw error;
    }
  }

  private heed({ stopped, duplicate, erased }: Progress): void {
    this.isDuplicate ||= duplicate;
    this.shared.isErased ||= erased;
    if (stopped || erased) this.onHalt();
  }
}
