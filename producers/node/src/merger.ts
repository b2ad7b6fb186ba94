// Joins neighbouring deltas of one part, since Redis's cost is by the entry and not by the byte.
import { asDelta, type Delta, extend } from "./deltas.js";
import { onGrid } from "./grid.js";
import type { Fields } from "./plain.js";

/** Keeps a merged event far below any limit on size. */
const MOST_CHARACTERS = 16_384;

export class Merger {
  /** The part that the last event added to. */
  private part?: string;
  private held?: Delta;
  private cancelTimer?: () => void;

  constructor(
    private readonly mergeMs: number,
    private readonly emit: (event: Fields) => void,
  ) {}

  add(event: Fields): void {
    const delta = this.mergeMs > 0 ? asDelta(event) : undefined;
    if (!delta || delta.part !== this.part || delta.text.length >= MOST_CHARACTERS) {
      // A part's first token is one of these, so it never waits.
      this.flush();
      this.part = delta?.part;
      this.emit(event);
    } else if (this.held) {
      extend(this.held, delta);
      if (this.held.text.length >= MOST_CHARACTERS) this.flush();
    } else {
      this.held = delta;
      // A coarser grid would wake Redis less often, but shorten the wait, and so merge less.
      this.cancelTimer = onGrid(this.mergeMs, this.mergeMs / 3, () => this.flush());
    }
  }

  flush(): void {
    if (!this.held) return;
    const { event } = this.held;
    this.cancelTimer?.();
    this.held = undefined;
    this.emit(event);
  }
}
