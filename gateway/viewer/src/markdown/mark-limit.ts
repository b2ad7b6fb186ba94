// The parser pairs marks such as `*` and `[` in time that grows with the square of a paragraph's length.
// A reply that is 40 kB of unfenced JSON would freeze the page for seconds.
import type { Construct, Extension } from "micromark-util-types";

/** The parser's events in one paragraph. It takes hundreds of marks or lines to reach this many. */
const MOST_EVENTS = 6000;

const restAsText: Construct = {
  tokenize(effects, ok, nok) {
    if (this.events.length < MOST_EVENTS) return nok;
    // The codes below -2 are line endings, which must be tokens of their own.
    const inLine: typeof ok = (code) => {
      if (code === null || code < -2) {
        effects.exit("data");
        return ok(code);
      }
      effects.consume(code);
      return inLine;
    };
    effects.enter("data");
    return inLine;
  },
};

/** Far into one paragraph, a mark and the rest of its line are plain text. */
export const markLimit: Extension = {
  text: Object.fromEntries([..."*_~![]"].map((mark) => [mark.charCodeAt(0), restAsText])),
};
