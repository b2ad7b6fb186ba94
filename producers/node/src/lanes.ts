// The lanes of one run: streams that are logged at the same time, each by a writer of its own.
import { claimEvent } from "./claim.js";
import type { WriteError } from "./log.js";
import { cancellable, type Events, isEvents } from "./streams.js";
import { throwAny, type Track } from "./track.js";

export class Lanes {
  /** The first trouble with writing a lane, which the run throws even if the agent has swallowed it. */
  error?: WriteError;
  private readonly open = new Map<Track, Promise<unknown>>();

  constructor(
    private readonly run: Track,
    private readonly openTrack: () => Track,
  ) {
    run.signal.addEventListener("abort", () => this.open.forEach((_, lane) => lane.abort()));
  }

  get tracks(): Track[] {
    return [...this.open.keys()];
  }

  pipe(events: Events, options: { name?: string } = {}): Promise<void> {
    try {
      if (!isEvents(events)) throw new TypeError("`pipe` needs a stream of events. Await a promise of one first.");
      if (typeof options !== "object") throw new TypeError("A lane's name goes in an object: `{ name }`");
      const claim = JSON.stringify(claimEvent({ within: this.run.writer.name, name: options.name }));
      this.run.checkOpen();
      const lane = this.openTrack();
      const ended = this.perform(lane, claim, cancellable(events, lane.signal));
      // This also handles the rejection, so a lane that the agent left going can't bring the process down.
      const forget = (): boolean => this.open.delete(lane);
      this.open.set(lane, ended.then(forget, forget));
      return ended;
    } catch (error) {
      return Promise.reject(error as Error);
    }
  }

  /** Waits until each lane has written its ending, which must come before the run's. */
  async ended(): Promise<void> {
    while (this.open.size) await Promise.all(this.open.values());
  }

  private async perform(lane: Track, claim: string, events: Events): Promise<void> {
    const { run } = this;
    // An erasure hides only the writers that it found in the log, so a lane that began after it would begin a new
    // log. Hence a look before the claim, and one after it for an erasure that fell between the two.
    run.flush();
    if (!run.signal.aborted) await run.writer.confirm();
    if (run.signal.aborted) return lane.abort();
    lane.push(claim);
    await lane.writer.drain();
    await run.writer.confirm();

    await lane.follow(() => lane.writeAll(events));
    const ending = await lane.end();
    const { error, hasFailed, isErased } = lane.writer;
    this.error ??= error;
    if (isErased) run.abort();
    if (error && hasFailed) {
      run.fail(error);
      throw error;
    }
    throwAny(lane.errors);
    // The lane may have been the first to hear of a stop for the whole run, which must not go on as if completed.
    if (ending === "aborted" && !run.signal.aborted) await run.writer.confirm();
  }
}
