// What the providers' rules have in common.
import { canonical, type Json, stringOf } from "./json.js";

/** Each fault is a fixed reason, and then perhaps a colon and what it is about. */
export type Faults = Generator<string, void, undefined>;

export interface Leeway {
  /** It is a history and not yet a request: the model may have spoken last, and its last calls may still wait. */
  unfinished?: boolean;
}

export const fault = (reason: string, subject: unknown): string => `${reason}: ${canonical(subject).slice(0, 200)}`;

export function* unknownFields(what: string, value: Json, known: string[]): Faults {
  for (const name of Object.keys(value)) if (!known.includes(name)) yield fault(`${what} has no field ${name}`, value);
}

export const isBase64 = (value: unknown): boolean => /^[A-Za-z0-9+/]+={0,2}$/.test(stringOf(value));
export const isWebUrl = (value: unknown): boolean => /^https?:\/\/./.test(stringOf(value));
export const isImageType = (value: unknown): boolean => /^image\/(png|jpeg|gif|webp)$/.test(stringOf(value));

/** The media type of a data URL that has some bytes. */
export function mediaTypeOf(url: unknown): string | undefined {
  const [, type, data] = /^data:([^;,]+)[^,]*;base64,(.*)$/s.exec(stringOf(url)) ?? [];
  return isBase64(data) ? type : undefined;
}

export const isImageUrl = (url: unknown): boolean => isWebUrl(url) || isImageType(mediaTypeOf(url));

/** The calls that have been made, and which of them have no result yet. */
export class Calls {
  private readonly made = new Set<unknown>();
  private readonly waiting = new Set<unknown>();

  *make(id: unknown, pattern: RegExp): Faults {
    if (!pattern.test(stringOf(id))) yield fault("a call's id is malformed", id);
    if (this.made.has(id)) yield fault("two calls share an id", id);
    this.made.add(id);
    this.waiting.add(id);
  }

  *answer(id: unknown): Faults {
    if (!this.waiting.delete(id)) yield fault("a result answers no waiting call", id);
  }

  /** The conversation moves on, so nothing may still wait. */
  *close(): Faults {
    for (const id of this.waiting) yield fault("a call has no result", id);
    this.waiting.clear();
  }
}
