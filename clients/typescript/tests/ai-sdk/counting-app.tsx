// A page on `useChat`. It writes each message's render to `window.renders`.
import { memo, type ReactNode, StrictMode } from "react";
import { createRoot } from "react-dom/client";
import { type ChatMessage, useChat } from "../../src/ai-sdk/index.js";
import { createSession } from "../../src/index.js";

const session = createSession({ id: "s" });
const count = (name: string): unknown => window.renders.push(name);

const Row = memo(function Row({ message }: { message: ChatMessage }): ReactNode {
  count(message.id);
  const text = message.parts.map((part) => (part.type === "text" ? part.text : ""));
  return <li className={message.metadata?.foldgate.delivery ?? "logged"}>{text}</li>;
});

function Chat(): ReactNode {
  const { messages, status, sendMessage } = useChat({ session, id: "s" });
  return (
    <>
      <p>{status}</p>
      <input
        type="file"
        onChange={({ target }) => void sendMessage({ id: "new", text: "Look", files: target.files! })}
      />
      {messages.map((message) => (
        <Row key={message.id} message={message} />
      ))}
    </>
  );
}

window.renders = [];
createRoot(document.querySelector("main")!).render(
  <StrictMode>
    <Chat />
  </StrictMode>,
);
