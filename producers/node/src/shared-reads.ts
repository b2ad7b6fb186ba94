// The writers of one log check it at the same moments. They share a read, or each lane would fetch every other's entries.
import { setImmediate } from "node:timers/promises";
import type { Entry } from "./stops.js";

interface Reader {
  start: bigint;
  found: Entry[];
}

interface Read {
  readers: Map<string | undefined, Reader>;
  done: Promise<void>;
}

type Pages = (start: string) => AsyncIterable<Entry[]>;

export class SharedReads {
  /** For each stream, the read that has yet to begin. One that has begun might miss a later reader's entries. */
  private readonly due = new Map<string, Read>();

  /** What concerns the writer from `start` on: the first entries of all writers, and its others without their events. */
  async entriesFor(key: string, writer: string, start: string, pages: Pages): Promise<Entry[]> {
    const read = this.due.get(key) ?? this.plan(key, pages);
    const reader: Reader = { start: orderOf(start), found: [] };
    read.readers.set(writer, reader);
    await read.done;
    return reader.found;
  }

  private plan(key: string, pages: Pages): Read {
    const readers: Read["readers"] = new Map();
    const done = setImmediate().then(() => {
      this.due.delete(key);
      return deal(pages, readers);
    });
    this.due.set(key, { readers, done });
    return { readers, done };
  }
}

async function deal(pages: Pages, readers: Read["readers"]): Promise<void> {
  const all = [...readers.values()];
  const first = all.map(({ start }) => start).reduce((a, b) => (a < b ? a : b));
  for await (const page of pages(`${first >> 64n}-${BigInt.asUintN(64, first)}`)) {
    for (const entry of page) {
      const order = orderOf(entry.id);
      for (const reader of entry.index === 0 ? all : [readers.get(entry.writer)]) {
        if (reader && order >= reader.start) reader.found.push(entry.index === 0 ? entry : { ...entry, event: "" });
      }
    }
  }
}

export function orderOf(id: string): bigint {
  const [millis = "", counter = ""] = id.split("-");
  return (BigInt(millis) << 64n) + BigInt(counter);
}
