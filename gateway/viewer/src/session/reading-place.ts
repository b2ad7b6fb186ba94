// What the reader is looking at, so that it can be held still when things above it change size.
// Browsers do this themselves, but not all of them, and none at the very top, where "Load earlier" is.

/** Elements with where each would be on the screen if the chat were not scrolled. The first that is still drawn counts. */
export type ReadingPlace = { element: Element; offset: number }[];

/** A sliver of this many pixels at the top edge is not what is being read. */
const SLIVER = 32;

const top = (element: Element): number => element.getBoundingClientRect().top;

/** The innermost block at the top of `box`. A long row can so grow at its end, and its start stays. */
export function blockAtTop(box: Element, rows: Element): Element {
  const line = top(box) + SLIVER;
  const isCandidate = (child: Element): boolean =>
    child.getBoundingClientRect().bottom > line && child.checkVisibility();
  let block = rows;
  // Text has no parts that keep their place, and what is in a `pre` may scroll by itself.
  while (!block.matches("p, pre, summary, tr")) {
    const child = [...block.children].find(isCandidate);
    if (!child) break;
    block = child;
    if (top(block) >= line) break;
  }
  return block;
}

/** An element may be replaced, as when a paragraph turns out to be a table, so its ancestors and the next row stand by. */
export function placeOf(start: Element, box: Element): ReadingPlace {
  const elements = [];
  for (let element = start; element.matches(".rows *"); element = element.parentElement!) elements.push(element);
  const nextRow = elements.at(-1)?.nextElementSibling;
  if (nextRow) elements.push(nextRow);
  return elements.map((element) => ({ element, offset: top(element) + box.scrollTop }));
}

/** How far down the place has been pushed since it was noted, whether by rows or by a banner above the chat. */
export function driftOf(place: ReadingPlace, box: Element): number {
  const held = place.find(({ element }) => element.checkVisibility());
  return held ? top(held.element) + box.scrollTop - held.offset : 0;
}
