import type { ReactNode } from "react";
import { Refused } from "./access/refused.js";
import { token } from "./access/token.js";
import { GATEWAY } from "./gateway.js";
import type { Listing } from "./list/use-listing.js";
import { Field } from "./parts/field.js";

/** What stands beside the list until a session is chosen. */
export function FrontPage({ listing: { refusal, isEmpty, retry } }: { listing: Listing }): ReactNode {
  return (
    <main className="front">
      {refusal ? (
        <Refused refusal={refusal} retry={retry} />
      ) : isEmpty ? (
        <FirstEvent />
      ) : (
        <p className="empty">Choose a session.</p>
      )}
    </main>
  );
}

function FirstEvent(): ReactNode {
  const hasToken = token.get() !== undefined;
  const address = new URL(`${GATEWAY}/v1/sessions/hello/events`, location.href).href.replaceAll("'", "%27");
  const command = [
    `curl '${address}'`,
    ...(hasToken ? ['-H "Authorization: Bearer $TOKEN"'] : []),
    "-H 'Content-Type: application/x-ndjson'",
    `-d '{"type":"user/message","data":{"content":"Hello"}}'`,
  ];
  return (
    <section className="box">
      <h1>{hasToken ? "Your token has no sessions yet" : "No sessions yet"}</h1>
      <p className="muted">A session appears with its first event.</p>
      <Field name="Write one" value={command.join(" \\\n  ")} />
      {hasToken && <p className="muted">Use a token that may publish, and in place of “hello” an id that it covers.</p>}
    </section>
  );
}
