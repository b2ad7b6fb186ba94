import { type RefObject, useLayoutEffect, useRef, useState } from "react";
import { blockAtTop, driftOf, placeOf, type ReadingPlace } from "./reading-place.js";

/** Scrolling down to within this many pixels of the end, which may be growing, counts as reaching it. */
const END_SLACK = 40;
/** Heights are rounded, and scroll positions are not. */
const ROUNDING = 1.5;
const UP_KEYS = ["ArrowUp", "PageUp", "Home"];

interface ChatScroll {
  scroller: RefObject<HTMLDivElement | null>;
  content: RefObject<HTMLDivElement | null>;
  /** Whether there is more below, which the chat is not following. */
  isAway: boolean;
  jumpToEnd: () => void;
}

/** Follows the end of the chat until the reader scrolls up, however little, and then holds their place. */
export function useChatScroll(): ChatScroll {
  const scroller = useRef<HTMLDivElement>(null);
  const content = useRef<HTMLDivElement>(null);
  const [isAway, setAway] = useState(false);

  useLayoutEffect(() => {
    const [box, inner] = [scroller.current!, content.current!];
    const fromEnd = (): number => box.scrollHeight - box.scrollTop - box.clientHeight;
    let follows = true;
    let lastTop = 0;
    let place: ReadingPlace = [];

    /** A scroll and a change of size can come in one frame, and in either order, so both are handled alike. */
    function settle(wasResized: boolean): void {
      const moved = box.scrollTop - lastTop;
      // Content that shrinks also moves the position up, but leaves it at the end.
      const wasClamped = moved < 0 && fromEnd() < ROUNDING;
      if (moved < 0 && !wasClamped) follows = false;
      else if (moved > 0 && fromEnd() < END_SLACK) follows = true;

      const drift = follows ? 0 : driftOf(place, box);
      if (follows) box.scrollTop = box.scrollHeight;
      // Setting the position needlessly would cut a smooth scroll short.
      else if (Math.abs(drift) >= 0.5) box.scrollTop = (wasClamped ? lastTop : box.scrollTop) + drift;
      if (wasResized && fromEnd() < ROUNDING) follows = true;

      lastTop = box.scrollTop;
      place = follows ? [] : placeOf(blockAtTop(box, inner.querySelector(".rows")!), box);
      setAway(!follows && fromEnd() >= END_SLACK);
    }

    /** A smooth scroll starts a frame after its cause, and following the end in that frame would cancel it. */
    function onUpward(): void {
      if (box.scrollTop > 0) follows = false;
    }

    /** What the reader folds or unfolds stays under their pointer, even at the end. */
    function onClick({ target }: Event): void {
      const chosen = (target as Element).closest("summary");
      if (!chosen) return;
      settle(false);
      follows = false;
      place = placeOf(chosen, box);
    }

    const listening = new AbortController();
    const options = { signal: listening.signal, passive: true };
    box.addEventListener("scroll", () => settle(false), options);
    box.addEventListener("wheel", ({ deltaY }) => deltaY < 0 && onUpward(), options);
    box.addEventListener("keydown", ({ key }) => UP_KEYS.includes(key) && onUpward(), options);
    box.addEventListener("click", onClick, options);
    const resizes = new ResizeObserver(() => settle(true));
    resizes.observe(box);
    resizes.observe(inner);
    return () => {
      resizes.disconnect();
      listening.abort();
    };
  }, []);

  function jumpToEnd(): void {
    const box = scroller.current!;
    box.scrollTop = box.scrollHeight;
    // The button is about to go, and would take the keyboard's place with it.
    box.focus();
  }

  return { scroller, content, isAway, jumpToEnd };
}
