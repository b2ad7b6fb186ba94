import { type RefObject, useLayoutEffect, useRef, useState } from "react";

/** How near the end, in pixels, still counts as at it. */
const END_SLACK = 40;

interface ChatScroll {
  scroller: RefObject<HTMLDivElement | null>;
  content: RefObject<HTMLDivElement | null>;
  following: boolean;
  jumpToEnd: () => void;
}

/** Follows the end of the chat until the reader scrolls up, and holds their place when earlier rows arrive. */
export function useChatScroll(): ChatScroll {
  const scroller = useRef<HTMLDivElement>(null);
  const content = useRef<HTMLDivElement>(null);
  const [following, setFollowing] = useState(true);

  useLayoutEffect(() => {
    const box = scroller.current!;
    let follows = true;
    let lastScrollTop = 0;
    // Browsers anchor the scroll position themselves, but not at the very top, where "Load earlier" is.
    let anchor: { row: HTMLElement; top: number } | undefined;

    function onScroll(): void {
      const atEnd = box.scrollHeight - box.scrollTop - box.clientHeight < END_SLACK;
      follows = atEnd || (follows && box.scrollTop >= lastScrollTop);
      lastScrollTop = box.scrollTop;
      setFollowing(follows);
      const row = [...box.querySelectorAll<HTMLElement>(".row")].find(({ offsetTop }) => offsetTop >= box.scrollTop);
      anchor = row && { row, top: row.offsetTop };
    }

    const resizes = new ResizeObserver(() => {
      if (follows && box.scrollTop >= Math.min(lastScrollTop, box.scrollHeight - box.clientHeight) - 1)
        box.scrollTop = box.scrollHeight;
      else if (anchor?.row.isConnected) box.scrollTop += anchor.row.offsetTop - anchor.top;
      onScroll();
    });
    // What the reader unfolds should stay in sight, even at the end.
    function onClick({ target }: Event): void {
      if (!(target as Element).closest("summary")) return;
      onScroll();
      follows = false;
    }

    resizes.observe(box);
    resizes.observe(content.current!);
    box.addEventListener("scroll", onScroll);
    box.addEventListener("click", onClick);
    return () => {
      resizes.disconnect();
      box.removeEventListener("scroll", onScroll);
      box.removeEventListener("click", onClick);
    };
  }, []);

  return {
    scroller,
    content,
    following,
    jumpToEnd: () => scroller.current!.scrollTo(0, scroller.current!.scrollHeight),
  };
}
