// Whether a claim has lost to an earlier one with its key. A gateway reads the same off the same entries.
import { claimIn, type Entry } from "./stops.js";

const KEY_LASTS_MS = 600_000;

/** A `copy` is a winner's entry that its client sent twice, and so is no new claim. */
export type Verdict = "winner" | "duplicate" | "copy";

/** Gives the entries from one id to another, as `XRANGE` takes them. */
type Range = (start: string, end: string) => AsyncIterable<Entry[]>;

/** It must be asked about one stream's claims, in their order. */
export class Duplicates {
  private readonly verdicts = new Map<string, Verdict>();
  /** Where the search for each claim goes on, if the call that began it times out. */
  private readonly cursors = new Map<string, string>();
  /** The first claim that was judged for each key. A winner then needs no search for each of its losers. */
  private readonly firsts = new Map<string, Entry>();

  constructor(private readonly range: Range) {}

  async judge(claim: Entry, key: string): Promise<Verdict> {
    const first = this.firsts.get(key);
    const verdict =
      this.verdicts.get(claim.id) ??
      (first && compare(claim, first) === "duplicate" ? "duplicate" : await this.search(claim, key));
    this.verdicts.set(claim.id, verdict);
    if (!first) this.firsts.set(key, claim);
    return verdict;
  }

  private async search(claim: Entry, key: string): Promise<Verdict> {
    const since = Math.max(0, Math.min(parseInt(claim.id), timeOf(claim)) - KEY_LASTS_MS);
    for await (const page of this.range(this.cursors.get(claim.id) ?? `${since}-0`, claim.id)) {
      for (const entry of page) {
        if (entry.id === claim.id) break;
        const verdict = claimIn(entry)?.key === key && compare(claim, entry);
        if (verdict) return verdict;
        this.cursors.set(claim.id, `(${entry.id}`);
      }
    }
    return "winner";
  }
}

/** What an earlier claim with the same key settles, if anything. */
function compare(claim: Entry, earlier: Entry): Verdict | undefined {
  if (claim.writer && earlier.writer === claim.writer) return earlier.index === claim.index ? "copy" : undefined;
  return timeOf(earlier) >= timeOf(claim) - KEY_LASTS_MS ? "duplicate" : undefined;
}

function timeOf({ id, imported = "" }: Entry): number {
  return (/^\d+$/.test(imported) && Number(imported)) || parseInt(id);
}
