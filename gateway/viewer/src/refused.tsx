import { type ReactNode, useState } from "react";
import type { Refusal } from "./gateway.js";
import { storeToken } from "./token.js";

const HEADINGS: Record<number, string> = {
  401: "This gateway needs a valid token",
  403: "Your token doesn't allow this",
};

/** Says why the gateway refused, and asks for a token where one would help. */
export function Refused({ refusal: { status, detail } }: { refusal: Refusal }): ReactNode {
  const [token, setToken] = useState("");
  const heading = HEADINGS[status];
  return (
    <section className="refused" role="alert">
      <h2>{heading ?? `The gateway refused this request (${status})`}</h2>
      {detail && <p className="muted">{detail}</p>}
      {heading && (
        <form
          onSubmit={(event) => {
            event.preventDefault();
            storeToken(token.trim());
            location.reload();
          }}
        >
          <input
            type="password"
            aria-label="Token"
            placeholder="Paste a token"
            autoComplete="off"
            required
            value={token}
            onChange={(event) => setToken(event.currentTarget.value)}
          />
          <button className="primary">Use token</button>
        </form>
      )}
    </section>
  );
}
