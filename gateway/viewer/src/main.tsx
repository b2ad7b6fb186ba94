import { createRoot } from "react-dom/client";
import { App } from "./app.js";
import { adoptTokenFromAddress } from "./token.js";
import "./styles/theme.css";
import "./styles/layout.css";
import "./styles/chat.css";
import "./styles/markdown.css";

adoptTokenFromAddress();
// Adding `#token=…` to the address of an open page doesn't load it again.
addEventListener("hashchange", () => {
  if (adoptTokenFromAddress()) location.reload();
});

createRoot(document.getElementById("app")!).render(
  <App sessionId={new URLSearchParams(location.search).get("session")} />,
);
