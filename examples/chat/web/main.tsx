import { createClient } from "@foldgate/client";
import { StrictMode } from "react";
import { createRoot } from "react-dom/client";
import { App } from "./app.js";
import { request } from "./backend.js";

const root = createRoot(document.querySelector("#app")!);
try {
  const { user, gateway } = (await (await request("me")).json()) as { user: string; gateway: string };
  // The sidebar and the open conversation of every tab all share one connection.
  const client = createClient({ gateway, token: async () => (await request("token")).text(), shareTabs: true });
  root.render(
    <StrictMode>
      <App client={client} user={user} />
    </StrictMode>,
  );
} catch (error) {
  root.render(<p className="banner">The chat could not start. {String(error)}</p>);
}
