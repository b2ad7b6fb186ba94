// A page on `useChat` that draws pictures. Its gateway has another origin, and its token comes from `/token`.
import type { ReactNode } from "react";
import { createRoot } from "react-dom/client";
import { useChat } from "../../src/ai-sdk/index.js";
import { createSession } from "../../src/index.js";

const connection = {
  gateway: new URLSearchParams(location.search).get("gateway")!,
  token: async () => (await fetch("/token")).text(),
};
const session = createSession({ id: "s", ...connection });

function Chat(): ReactNode {
  const { messages, sendMessage } = useChat({ session, id: "s", api: "/chat", ...connection });
  const [first] = messages;
  return (
    <>
      {messages
        .flatMap(({ parts }) => parts)
        .map((part, at) => part.type === "file" && <img key={at} src={part.url} />)}
      <button onClick={session.reconnect}>Reconnect</button>
      <button onClick={() => void sendMessage({ text: "More" })}>Send</button>
      <button onClick={() => void sendMessage({ parts: first?.parts, messageId: first?.id })}>Edit</button>
    </>
  );
}

createRoot(document.querySelector("main")!).render(<Chat />);
