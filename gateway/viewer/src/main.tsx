import type { ReactNode } from "react";
import { createRoot } from "react-dom/client";
import { signIn } from "./access/sign-in.js";
import { recallToken, token } from "./access/token.js";
import { takeTokenFromAddress } from "./address.js";
import { App } from "./app.js";
import { Store, useStore } from "./store.js";
import "./styles/theme.css";
import "./styles/layout.css";
import "./styles/list.css";
import "./styles/wire.css";
import "./styles/chat.css";
import "./styles/composer.css";
import "./styles/markdown.css";

const root = createRoot(document.getElementById("app")!);
/** Why the token in the address was not taken. */
const addressProblem = new Store<string | undefined>(undefined);
token.subscribe(() => addressProblem.set(undefined));

function Viewer(): ReactNode {
  const problem = useStore(addressProblem);
  return (
    <>
      {problem && (
        <p className="banner" role="alert">
          The token in the address was not taken: {problem}{" "}
          <button className="text-button" onClick={() => addressProblem.set(undefined)}>
            Dismiss
          </button>
        </p>
      )}
      {/* Another token may be another person's, so the app starts afresh with each. */}
      <App key={useStore(token)} />
    </>
  );
}

async function adoptTokenFromAddress(): Promise<void> {
  const offered = takeTokenFromAddress();
  if (offered) await signIn(offered).catch((error: Error) => addressProblem.set(error.message));
}

async function start(): Promise<void> {
  recallToken();
  await adoptTokenFromAddress();
  root.render(<Viewer />);
}

// Adding `#token=…` to the address of an open page doesn't load it again.
addEventListener("hashchange", () => void adoptTokenFromAddress());
// A page in the back/forward cache holds no rows, since somebody else may be signed in when it comes back.
addEventListener("pagehide", () => root.render(null));
addEventListener("pageshow", ({ persisted }) => persisted && void start());
void start();
