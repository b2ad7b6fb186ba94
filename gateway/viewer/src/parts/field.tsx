import { memo, type ReactNode, useContext } from "react";
import { CopyButton } from "./copy-button.js";
import { indent, membersOf } from "./json.js";
import { WholeValueContext } from "./whole-value.js";

interface Props {
  name: string;
  value: unknown;
  /** The value's JSON Pointer in its node, if the gateway may have cut it short. */
  at?: string;
  /** Lists the members of a JSON object one by one. */
  byName?: boolean;
}

const asText = (value: unknown): string => (typeof value === "string" ? value : JSON.stringify(value, null, 2));

/** A named value in a card, with JSON laid out. Nothing shows for an empty one. A copy is of all the text as it came. */
export function Field({ name, value, at, byName }: Props): ReactNode {
  const fetchIfCut = useContext(WholeValueContext);
  if (value === undefined || value === null || value === "") return null;
  return (
    <figure className="field">
      <figcaption>
        <span>{name}</span>
        <CopyButton what={name.toLowerCase()} text={async () => asText((at && (await fetchIfCut(at))) ?? value)} />
      </figcaption>
      <Value value={value} byName={byName} />
    </figure>
  );
}

const Value = memo(function Value({ value, byName }: Pick<Props, "value" | "byName">): ReactNode {
  const text = asText(value);
  const members = byName ? membersOf(text) : [];
  if (!members.length) return <pre tabIndex={0}>{typeof value === "string" ? indent(text) : text}</pre>;
  return (
    <dl tabIndex={0}>
      {members.map(({ name, text, isString }, index) => (
        <div key={index}>
          <dt>{name}</dt>
          <dd className={isString ? undefined : "literal"}>{text}</dd>
        </div>
      ))}
    </dl>
  );
});
