import { type ReactNode, useState } from "react";
import { useStore } from "../store.js";
import { signIn } from "./sign-in.js";
import { forgetToken, token } from "./token.js";

export function TokenForm(): ReactNode {
  const [pasted, setPasted] = useState("");
  const [problem, setProblem] = useState<string>();
  return (
    <form
      className="token-form"
      onSubmit={(event) => {
        event.preventDefault();
        setProblem(undefined);
        signIn(pasted).then(
          () => setProblem("That is the token in use."),
          (error: Error) => setProblem(`That token was not taken: ${error.message}`),
        );
        setPasted("");
      }}
    >
      <input
        type="password"
        aria-label="Token"
        placeholder="Paste a token"
        autoComplete="off"
        required
        value={pasted}
        onChange={(event) => setPasted(event.currentTarget.value)}
      />
      <button className="primary">Use token</button>
      {problem && <p role="alert">{problem}</p>}
    </form>
  );
}

/** The foot of the list, from which the token can be changed whatever the page shows. */
export function Account(): ReactNode {
  const hasToken = useStore(token) !== undefined;
  const [open, setOpen] = useState(false);
  return (
    <footer className="account">
      <button className="text-button" aria-expanded={open} onClick={() => setOpen(!open)}>
        {hasToken ? "Replace token" : "Use a token"}
      </button>
      {hasToken && (
        <button className="text-button" onClick={forgetToken}>
          Sign out
        </button>
      )}
      {open && <TokenForm />}
    </footer>
  );
}
