// A person's approvals and the browser's results, from when they are given until the log has them.
import { withParts } from "./identity.js";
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
  return messages.map((message) => withParts(message, answered));
}

/** Whether nothing in the last step, or in any lane, still waits. An agent that is at work runs its own calls. */
export function isAnswered({ parts, metadata }: Message): boolean {
  const { lanes, outcome } = metadata.foldgate;
  const calls = parts
    .slice(lanes ? 0 : parts.findLastIndex(({ type }) => type === "step-start") + 1)
    .filter(isToolPart);
  return !calls.some(({ state }) => state === "approval-requested" || (outcome && state === "input-available"));
}

/** A backend reads answers from the last step, and another lane's steps may follow the one that asked. */
export function withAnswersInLastStep(message: Message): Message {
  const { parts, metadata } = message;
  const first = parts.findIndex((part) => isToolPart(part) && (part.state === "approval-responded" || !nodeKey(part)));
  if (!metadata.foldgate.lanes || first < 0) return message;
  return { ...message, parts: parts.filter(({ type }, index) => index < first || type !== "step-start") };
}
