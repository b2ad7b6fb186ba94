import type { ReactNode } from "react";
import type { Refusal } from "../gateway.js";
import { TokenForm } from "./token-form.js";

const HEADINGS: Record<number, string> = {
  401: "This gateway needs a valid token",
  403: "Your token doesn't allow this",
};

/** Says why the gateway refused, and asks for a token where one would help. */
export function Refused({ refusal: { status, detail }, retry }: { refusal: Refusal; retry: () => void }): ReactNode {
  const heading = HEADINGS[status];
  return (
    <section className="box refused" role="alert">
      <h2>{heading ?? `The gateway refused this request (${status})`}</h2>
      <p className="muted">
        {detail}{" "}
        <button className="text-button" onClick={retry}>
          Try again
        </button>
      </p>
      {heading && <TokenForm />}
    </section>
  );
}
