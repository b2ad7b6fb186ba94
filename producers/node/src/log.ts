// What a writer needs of a log, whether it reaches it through Redis or a gateway.

/** Events did not reach the log, or did not stay there, or the log could not be read, copied, purged or erased. */
export class WriteError extends Error {
  override name = "WriteError";

  /** The HTTP status, if a gateway refused the call for good. */
  get status(): number | undefined {
    return this.cause instanceof Refusal ? this.cause.status : undefined;
  }
}

/** A failure that another try would not cure. */
export class Refusal extends Error {
  status?: number;
}

/** A place in the log, and the index of the writer's first entry from there on. */
export interface Mark {
  id: string;
  index: number;
}

export interface Progress {
  /** The first of the writer's indexes that was not found. */
  next: number;
  /** Somebody else has stopped the run, or claimed the session. */
  stopped: boolean;
  /** The writer's claim was among the entries read, and has lost to an earlier one with its key. */
  duplicate: boolean;
  /** The log that the writer wrote to has been erased. */
  erased: boolean;
}

/** One writer's way to one session's log. It makes one call at a time. */
export interface Log {
  /** Appends events as JSON, numbered from `index`, and gives the id of the last entry. */
  append(index: number, events: string[]): Promise<string>;
  /** Appends one event with no writer and no number. Calling it again is a retry. */
  appendUnnumbered(event: string): Promise<void>;
  /**
   * Reads to the end of the log. `written` is how many entries the writer has appended in all. Unless this
   * `isThorough`, news may be left for a later call.
   */
  progress(from: Mark, written: number, isThorough: boolean): Promise<Progress>;
  /** A count that changes whenever anybody appends. */
  length(): Promise<number>;
  /** A count that changes whenever that writer appends after the entry `since`. */
  lengthOf(writer: string, since: string): Promise<number>;
}

export type OpenLog = (session: string, writer: string) => Log;

/** How long one call to a log may take. */
export const CALL_TIMEOUT_MS = 5000;
