// A sidebar with a search box. It writes the titles of each render to `window.renders`.
import { type ReactNode, StrictMode, useState } from "react";
import { createRoot } from "react-dom/client";
import { createClient, type NodeData } from "../../src/index.js";
import { useList, useSelector } from "../../src/react.js";

const client = createClient({ gateway: new URLSearchParams(location.search).get("gateway")! });

function Sidebar(): ReactNode {
  const [q, setQ] = useState("");
  const [user, setUser] = useState("ann");
  const list = useList(client, { prefix: `${user}:`, label: ["-archived"], q });
  const titles = useSelector(list, ({ nodes }) =>
    [...nodes.values()]
      .map(({ data }) => (data as NodeData["summary"]).title)
      .sort()
      .join(),
  );
  window.renders.push(`${user}: ${titles}`);
  return (
    <>
      <input value={q} onChange={({ target }) => setQ(target.value)} />
      <button onClick={() => setUser("bob")} />
      <p>{titles}</p>
    </>
  );
}

window.renders = [];
createRoot(document.querySelector("main")!).render(
  <StrictMode>
    <Sidebar />
  </StrictMode>,
);
