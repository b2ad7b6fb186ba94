// How every call to Redis or a gateway is timed and tried again.
import pRetry from "p-retry";
import pTimeout from "p-timeout";
import { CALL_TIMEOUT_MS, Refusal } from "./log.js";

export function retry<T>(
  attempt: (number: number) => Promise<T>,
  maxRetryTime: number,
  signal?: AbortSignal,
): Promise<T> {
  const shouldRetry = ({ error }: { error: Error }): boolean => !(error instanceof Refusal);
  return pRetry(attempt, {
    retries: Infinity,
    minTimeout: 50,
    maxTimeout: 1000,
    randomize: true,
    maxRetryTime,
    shouldRetry,
    signal,
  });
}

/** A Redis client may wait for ever on a connection that has gone silent. */
export function call<T>(answer: Promise<T>, milliseconds = CALL_TIMEOUT_MS): Promise<T> {
  return pTimeout(answer, { milliseconds, message: `no answer came in ${milliseconds} ms` });
}

export function reasonOf(cause: unknown): string {
  return cause instanceof Error ? cause.message || cause.name : String(cause);
}
