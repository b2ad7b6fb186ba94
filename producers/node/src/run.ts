// One run: its claim, its request, its agent with any lanes, and its ending.
import { claimEvent } from "./claim.js";
import { encode } from "./events.js";
import { Lanes } from "./lanes.js";
import { WriteError } from "./log.js";
import { keyOf } from "./request-key.js";
import { withoutOwnRewind } from "./requests.js";
import { cancellable, type Events, isEvents } from "./streams.js";
import { type Ending, type RunSettings, throwAny, Track } from "./track.js";
import type { Writer } from "./writer.js";

export interface Run {
  /** Aborts when the run is stopped or erased, or can't be written. Pass it to the model. */
  signal: AbortSignal;
  /** Logs one event. Await it: that is how a full buffer makes the agent wait. */
  write: (event: object) => Promise<void>;
  /**
   * Logs a stream as a lane of the run, so that several can stream at once. It resolves when the lane has ended, and
   * rejects with what the stream threw. `name` shows as `location.lane`.
   */
  pipe: (events: Events, options?: { name?: string }) => Promise<void>;
  /** The run's name in the log, by which `stop` can end it alone. */
  writer: string;
}

/** Gives its events as a stream, or writes them one by one, or both. */
export type Agent = (run: Run) => Events | void | Promise<Events | void | void[]>;

export interface RunOptions {
  /** Events that go before the agent's, such as the prompt. See `aiSdkRequest` and `agUiRequest`. */
  request?: Iterable<object>;
  /** Aborts the run, as a stop does. */
  signal?: AbortSignal;
  /** Goes on beside the session's open runs, and aborts none of them. */
  beside?: boolean;
  /** Shows as `location.lane` on the run's rows. Up to 100 characters. */
  name?: string;
  /**
   * Of a session's runs with one key within ten minutes, only the first starts its agent. By default, a request that
   * answers approvals or gives a client's results has one.
   */
  key?: string;
}

export type Outcome = Ending | "duplicate";

export class OpenRun {
  private readonly writer: Writer;
  private readonly track: Track;
  private readonly lanes: Lanes;
  private opening?: Promise<void>;

  constructor(
    openWriter: (run?: Writer) => Writer,
    private readonly settings: RunSettings,
  ) {
    this.writer = openWriter();
    this.track = new Track(this.writer, settings);
    this.lanes = new Lanes(this.track, () => new Track(openWriter(this.writer), settings));
  }

  async perform(agent: Agent | Events, options: RunOptions): Promise<Outcome> {
    const { track, writer } = this;
    const request = [...(options.request ?? [])];
    const { signal, beside, name, key = keyOf(request) } = options;
    const claim = encode(claimEvent({ beside, name, key }), this.settings.maxEventBytes);
    const source = typeof agent === "function" ? agent : cancellable(agent, track.signal);
    const abort = (): void => track.abort();
    signal?.addEventListener("abort", abort);
    if (signal?.aborted) abort();
    try {
      track.push(claim);
      await (this.opening = this.open(beside ? withoutOwnRewind(request) : request, key));
      if (writer.isDuplicate) return "duplicate";
      await track.follow(() => this.consume(source));
    } finally {
      signal?.removeEventListener("abort", abort);
    }
    return this.close();
  }

  /** Waits until the log has the request, and all that the agent and its lanes have given so far. */
  async sent(): Promise<void> {
    await this.opening;
    await Promise.all([this.track, ...this.lanes.tracks].map((track) => track.sent()));
  }

  private async open(request: object[], key?: string): Promise<void> {
    const { track, writer } = this;
    // The request waits for the verdict, so that a loser leaves only its claim in the log.
    if (key) await writer.confirm();
    if (writer.isDuplicate) return;
    // With its claim lost, the run can't know whether it has won.
    if (writer.error) track.fail(writer.error);
    else for (const event of request) track.add(event);
    // A stop counts from the claim on, so the agent only begins once that is in the log.
    await writer.drain();
  }

  private async consume(agent: Agent | Events): Promise<void> {
    const { track, lanes } = this;
    const run: Run = {
      signal: track.signal,
      write: (event) => track.write(event),
      pipe: (events, options) => lanes.pipe(events, options),
      writer: this.writer.name,
    };
    const events = typeof agent === "function" ? cancellable(eventsIn(await agent(run)), track.signal) : agent;
    if (!isEvents(events)) {
      throw new TypeError("An agent must give a stream of events, such as `result.toUIMessageStream()`, or nothing.");
    }
    await track.writeAll(events);
    await lanes.ended();
  }

  private async close(): Promise<Ending> {
    const { track, lanes, writer } = this;
    await lanes.ended();
    const ending = await track.end();
    const unwritten = writer.isErased ? undefined : (writer.error ?? lanes.error);
    // One outage fails every writer of the run, and is still one error.
    throwAny(unwritten && !(track.errors[0] instanceof WriteError) ? [...track.errors, unwritten] : track.errors);
    return ending;
  }
}

/** An agent that returns the `Promise.all` of its lanes has given no events. */
function eventsIn(result: Events | void | void[]): Events {
  return Array.isArray(result) && result.every((item) => item === undefined) ? [] : ((result as Events) ?? []);
}
