// Reading JSON that may have any shape, as a provider must.
export type Json = Record<string, unknown>;

export const isObject = (value: unknown): value is Json =>
  typeof value === "object" && value !== null && !Array.isArray(value);
export const objectOf = (value: unknown): Json => (isObject(value) ? value : {});
export const objectsOf = (value: unknown): Json[] => (Array.isArray(value) ? value.map(objectOf) : []);
export const stringOf = (value: unknown): string => (typeof value === "string" ? value : "");

/** Content as a list, where a string stands for one part of this type. */
export const partsOf = (content: unknown, type = "text"): Json[] =>
  typeof content === "string" ? [{ type, text: content }] : objectsOf(content);

/** The same text for equal values, whatever the order of their members. A null member counts as absent. */
export function canonical(value: unknown): string {
  return JSON.stringify(value ?? null, (_, inner: unknown) => {
    if (!isObject(inner)) return inner;
    const members = Object.entries(inner).filter(([, member]) => member !== null);
    return Object.fromEntries(members.sort(([a], [b]) => (a < b ? -1 : 1)));
  });
}
