import type { ReactNode } from "react";

/** A named value in a card: text exactly as it is, anything else as JSON. Nothing shows for an empty one. */
export function Field({ name, value }: { name: string; value: unknown }): ReactNode {
  if (value === undefined || value === null || value === "") return null;
  return (
    <figure className="field">
      <figcaption>{name}</figcaption>
      <pre tabIndex={0}>{typeof value === "string" ? value : JSON.stringify(value, null, 2)}</pre>
    </figure>
  );
}
