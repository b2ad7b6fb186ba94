// `useChat` keeps the identity of its functions and of unchanged messages, so with `memo` a token renders one of these.
import type { ChatHelpers, ChatMessage } from "@foldgate/client/ai-sdk";
import { isToolUIPart } from "ai";
import { memo, type ReactNode, useState } from "react";
import Markdown from "react-markdown";
import { Composer } from "./composer.js";
import { ToolCall } from "./tool-call.js";

interface Props extends Pick<ChatHelpers, "switchTo"> {
  message: ChatMessage;
  canAct: boolean;
}

/** Brings a prompt that was just sent into sight, even if the reader had scrolled away. */
function reveal(element: HTMLElement | null): void {
  element?.scrollIntoView();
}

/** Goes to the other edits of a prompt, or the other answers to one. */
function Versions({ message, canAct, switchTo }: Props): ReactNode {
  const { versions } = message.metadata!.foldgate;
  if (!versions) return null;
  const { ids, shown } = versions;
  const button = (label: string, arrow: string, id?: string): ReactNode => (
    <button className="quiet" aria-label={label} disabled={!canAct || !id} onClick={() => void switchTo(id!)}>
      {arrow}
    </button>
  );
  return (
    <span>
      {button("Previous version", "‹", ids[shown - 1])}
      {shown + 1} / {ids.length}
      {button("Next version", "›", ids[shown + 1])}
    </span>
  );
}

export const Prompt = memo(function Prompt(props: Props & Pick<ChatHelpers, "sendMessage">): ReactNode {
  const { message, canAct, sendMessage } = props;
  const [isEditing, setEditing] = useState(false);
  const text = message.parts.map((part) => (part.type === "text" ? part.text : "")).join("");
  const delivery = message.metadata?.foldgate.delivery;

  function save(edited: string): void {
    setEditing(false);
    void sendMessage({ text: edited, messageId: message.id });
  }

  if (isEditing) {
    return (
      <Composer label="Edited message" action="Save" initialText={text} isBlocked={!canAct} onSubmit={save}>
        <button type="button" onClick={() => setEditing(false)}>
          Cancel
        </button>
      </Composer>
    );
  }
  return (
    <article className="prompt" data-delivery={delivery} ref={delivery && reveal}>
      <p>{text}</p>
      <div className="actions">
        {delivery === "failed" && <span className="bad">Not sent</span>}
        <Versions {...props} />
        <button className="quiet" disabled={!canAct} onClick={() => setEditing(true)}>
          Edit
        </button>
      </div>
    </article>
  );
});

type AnswerProps = Props & Pick<ChatHelpers, "regenerate"> & { respond: ChatHelpers["addToolApprovalResponse"] };

export const Answer = memo(function Answer(props: AnswerProps): ReactNode {
  const { message, canAct, regenerate, respond } = props;
  const { outcome, nodes } = message.metadata!.foldgate;

  function draw(part: ChatMessage["parts"][number], index: number): ReactNode {
    // A run may go on after it has asked, and an answer would cut it off.
    if (isToolUIPart(part)) return <ToolCall key={index} part={part} canAct={canAct && !!outcome} respond={respond} />;
    switch (part.type) {
      case "text":
        // An image's address could carry the conversation to another host.
        return (
          <Markdown key={index} disallowedElements={["img"]}>
            {part.text}
          </Markdown>
        );
      case "reasoning":
        return (
          <details key={index}>
            <summary>Reasoning</summary>
            <p>{part.text}</p>
          </details>
        );
      case "data-foldgate-notice":
        return (
          <p key={index} className="bad">
            {part.data.text}
          </p>
        );
    }
  }

  return (
    <article className="answer">
      {message.parts.map(draw)}
      {nodes.some((node) => node.truncated) && <p className="waiting">Only the start of a long value is shown.</p>}
      <div className="actions">
        {(outcome === "aborted" || outcome === "interrupted") && <span>Stopped</span>}
        <Versions {...props} />
        <button className="quiet" disabled={!canAct} onClick={() => void regenerate({ messageId: message.id })}>
          Regenerate
        </button>
      </div>
    </article>
  );
});
