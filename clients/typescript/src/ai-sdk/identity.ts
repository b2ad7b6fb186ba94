// What has not changed stays the same object, so that a UI need not draw it again.
import type { Message, Part } from "./types.js";

export function haveSameItems(one: readonly unknown[], other: readonly unknown[]): boolean {
  return one.length === other.length && one.every((item, index) => item === other[index]);
}

/** The message with each part changed, in its lanes too. It is the same object if none changes. */
export function withParts(message: Message, change: (part: Part) => Part): Message {
  const parts = message.parts.map(change);
  if (haveSameItems(parts, message.parts)) return message;
  const { foldgate } = message.metadata;
  const lanes = foldgate.lanes?.map((lane) => ({ ...lane, parts: lane.parts.map(change) }));
  return { ...message, parts, metadata: { ...message.metadata, foldgate: { ...foldgate, ...(lanes && { lanes }) } } };
}
