import type { ChatHelpers } from "@foldgate/client/ai-sdk";
import { type DynamicToolUIPart, getToolName, type ToolUIPart } from "ai";
import type { ReactNode } from "react";

type Part = ToolUIPart | DynamicToolUIPart;

const BADGES: Record<Part["state"], [text: string, tone: string]> = {
  "input-streaming": ["Preparing", "busy"],
  "input-available": ["Running", "busy"],
  "approval-requested": ["Needs approval", "waiting"],
  "approval-responded": ["Answered", "busy"],
  "output-available": ["Done", "good"],
  "output-error": ["Not done", "bad"],
  "output-denied": ["Denied", "bad"],
};

interface Props {
  part: Part;
  canAct: boolean;
  respond: ChatHelpers["addToolApprovalResponse"];
}

export function ToolCall({ part, canAct, respond }: Props): ReactNode {
  const [text, tone] = BADGES[part.state];
  const question = part.state === "approval-requested" ? part.approval : undefined;
  return (
    <section className="tool">
      <details open={!!question}>
        <summary>
          <code>{getToolName(part)}</code>
          <span className={`badge ${tone}`}>{text}</span>
        </summary>
        <pre>{JSON.stringify(part.input, null, 2)}</pre>
        {part.state === "output-available" && <pre>{JSON.stringify(part.output, null, 2)}</pre>}
        {part.state === "output-error" && <pre>{part.errorText}</pre>}
      </details>
      {question && (
        <fieldset disabled={!canAct}>
          <button className="primary" onClick={() => void respond({ id: question.id, approved: true })}>
            Approve
          </button>
          <button onClick={() => void respond({ id: question.id, approved: false })}>Deny</button>
        </fieldset>
      )}
    </section>
  );
}
