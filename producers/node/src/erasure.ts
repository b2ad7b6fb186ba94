// The record that a gateway leaves in Redis when it erases or purges a log.
import { type Fields, isRecord } from "./plain.js";

/** The record's key has the stream's hash tag, so that a Cluster keeps the two on one node. */
export function erasureKey(streamKey: string): string {
  const tag = /^[^{]*\{([^}]+)\}/.exec(streamKey)?.[1] ?? streamKey;
  return `foldgate:archive:erased:{${tag}}:${streamKey}`;
}

/** Whether the record says that the writer had entries in the erased log. */
export function namesWriter(record: string | null, writer: string): boolean {
  try {
    const { writers } = JSON.parse(record ?? "{}") as { writers?: unknown };
    return isRecord(writers) && Object.hasOwn(writers, writer);
  } catch {
    return false;
  }
}

/** What a writer would have learnt from the entries that a purge replaced, up to the id `through`. */
export interface Purged {
  through: string;
  next: number;
  stopped: boolean;
  duplicate: boolean;
}

export function purgedOf(record: string | null, writer: string): Purged | undefined {
  try {
    const { purge } = JSON.parse(record ?? "{}") as { purge: { through: Fields; writers: Record<string, Fields> } };
    const { millis, counter } = purge.through;
    const { next, stopped, duplicate } = purge.writers[writer]!;
    if (![millis, counter, next].every(Number.isSafeInteger)) return undefined;
    return { through: [millis, counter].join("-"), next: next as number, stopped: !!stopped, duplicate: !!duplicate };
  } catch {
    return undefined;
  }
}
