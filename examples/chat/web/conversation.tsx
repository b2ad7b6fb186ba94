import type { Session } from "@foldgate/client";
import { useChat } from "@foldgate/client/ai-sdk";
import { useSelector } from "@foldgate/client/react";
import type { ReactNode } from "react";
import { Composer } from "./composer.js";
import { Answer, Prompt } from "./message.js";
import { Trouble } from "./trouble.js";

const SUGGESTIONS = ["What is the weather in Bergen?", "Email the team about the release", "Count to 1000"];

export function Conversation({ id, session }: { id: string; session: Session }): ReactNode {
  const chat = useChat({ session, id });
  const { messages, status, sendMessage, regenerate, stop, switchTo, addToolApprovalResponse } = chat;
  const isLoaded = useSelector(session, ({ position }) => position !== undefined);
  const hasEarlier = useSelector(session, (snapshot) => snapshot.hasEarlier);
  // A view that is cut off may show a question that another device has answered since.
  const isCutOff = useSelector(session, ({ failure, refusal }) => !!(failure ?? refusal));
  const isBusy = status === "submitted" || status === "streaming";
  const canAct = !isBusy && !isCutOff;

  return (
    <main>
      <div className="scroller">
        <div className="messages" role="log" aria-busy={isBusy}>
          {hasEarlier && (
            <button className="quiet" onClick={() => session.loadEarlier()}>
              Show earlier messages
            </button>
          )}
          {isLoaded && !messages.length && (
            <section className="welcome">
              <h2>What can I do for you?</h2>
              {SUGGESTIONS.map((text) => (
                <button key={text} onClick={() => void sendMessage({ text })}>
                  {text}
                </button>
              ))}
            </section>
          )}
          {messages.map((message) =>
            message.role === "user" ? (
              <Prompt
                key={message.id}
                message={message}
                canAct={canAct}
                sendMessage={sendMessage}
                switchTo={switchTo}
              />
            ) : (
              <Answer
                key={message.id}
                message={message}
                canAct={canAct}
                regenerate={regenerate}
                switchTo={switchTo}
                respond={addToolApprovalResponse}
              />
            ),
          )}
          {status === "submitted" && <p className="thinking">Thinking…</p>}
        </div>
      </div>
      <footer>
        <Trouble session={session} chat={chat} />
        <Composer label="Message" action="Send" onSubmit={(text) => void sendMessage({ text })} isBlocked={isBusy}>
          {isBusy && (
            <button type="button" onClick={() => void stop()}>
              Stop
            </button>
          )}
        </Composer>
      </footer>
    </main>
  );
}
