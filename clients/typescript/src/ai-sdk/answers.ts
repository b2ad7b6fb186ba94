// A person's approvals and the browser's results, from when they are given until the log has them.
import { isToolPart, type ToolPart } from "./tool-part.js";
import type { Message, Part } from "./types.js";

/** Each answer is the part as it will be, under the `waitingKey` of the part that waits for it. */
export type Answers = ReadonlyMap<string, ToolPart>;

/** Names a part that waits for an approval or a result. It differs for each thing that a call waits for. */
export function waitingKey(part: Part): string | undefined {
  if (!isToolPart(part)) return undefined;
  if (part.state === "approval-requested") return `${nodeKey(part)} ${part.approval.id}`;
  return part.state === "input-available" || part.state === "approval-responded" ? nodeKey(part) : undefined;
}

function nodeKey({ toolMetadata }: ToolPart): string | undefined {
  return (toolMetadata?.foldgate as { key: string } | undefined)?.key;
}

export function withAnswers(messages: Message[], answers: Answers): Message[] {
  if (!answers.size) return messages;
  const answered = (part: Part): Part => {
    const answer = answers.get(waitingKey(part) ?? "");
    // A call that the browser runs may be approved first, and then get its result.
    return answer ? answered(answer) : part;
  };
  return messages.map((message) => {
    const parts = message.parts.map(answered);
    return parts.some((part, index) => part !== message.parts[index]) ? { ...message, parts } : message;
  });
}

/** Whether nothing in the last step still waits. An agent that is at work runs its own calls. */
export function isAnswered({ parts, metadata }: Message): boolean {
  const step = parts.slice(parts.findLastIndex(({ type }) => type === "step-start") + 1).filter(isToolPart);
  const hasEnded = metadata.foldgate.outcome !== undefined;
  return !step.some(({ state }) => state === "approval-requested" || (hasEnded && state === "input-available"));
}
