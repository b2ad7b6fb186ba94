// A list's filters, as the parameters of its stream or its watch.
import type { ListOptions } from "../api.js";
import type { Query } from "../view.js";

export function filtersOf({ state, label, q }: ListOptions): Query {
  return { state, label: [label ?? []].flat().map(checkedLabel), q: wellFormed(q ?? "").trim() };
}

/** In a URL, a comma would make two labels of one, and an empty one would be no filter at all. */
function checkedLabel(label: string): string {
  if (typeof label === "string" && /^[^,]+$/.test(label)) return wellFormed(label);
  throw new TypeError(`A label is a text that is not empty and has no comma, unlike ${JSON.stringify(label)}`);
}

/** Half of a surrogate pair, as a text that was cut short may have, would spoil the request of every watch. */
function wellFormed(text: string): string {
  return text.replace(/[\ud800-\udfff]/gu, "\ufffd");
}
