// A page for the React tests. It writes each render to `window.renders`.
import { memo, type ReactNode } from "react";
import { createRoot } from "react-dom/client";
import { createSession } from "../../src/index.js";
import { useNode, useNodeData, useNodeKeys } from "../../src/react.js";

declare global {
  interface Window {
    renders: string[];
    unmount: () => void;
  }
}

const session = createSession({ id: "s" });
const count = (name: string): unknown => window.renders.push(name);

const Row = memo(function Row({ nodeKey }: { nodeKey: string }): ReactNode {
  count(nodeKey);
  return <li>{(useNode(session, nodeKey)?.data as { text: string } | undefined)?.text}</li>;
});

function List(): ReactNode {
  count("list");
  return useNodeKeys(session).map((key) => <Row key={key} nodeKey={key} />);
}

function RunState(): ReactNode {
  count("run");
  return <p>{useNodeData(session, "run")?.state}</p>;
}

const root = createRoot(document.querySelector("main")!);
window.renders = [];
window.unmount = () => root.unmount();
root.render(
  <>
    <RunState />
    <List />
  </>,
);
