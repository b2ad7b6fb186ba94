import type { ViewNode } from "@foldgate/client";
import type { ReactNode } from "react";
import { Card } from "../parts/card.js";
import { Field } from "../parts/field.js";

/** A kind with no renderer: a plugin's, or one from a newer gateway. */
export function Fallback({ node: { kind, label, data } }: { node: ViewNode }): ReactNode {
  return <Card icon="box" title={label ?? kind} subject={label && kind} folded={<Field name="Data" value={data} />} />;
}
