// A card and its approval, as the SDK's one part for a call.
import type { DynamicToolUIPart, ToolUIPart } from "ai";
import { parse as parsePartial } from "partial-json";
import type { ApprovalData, Node as ViewNode, ToolData } from "../schema.js";
import type { Part } from "./types.js";

export type ToolPart = ToolUIPart | DynamicToolUIPart;

/** A part's state, with the fields that go with it. */
type State = { state: ToolPart["state"] } & Record<string, unknown>;

export function isToolPart(part: Part): part is ToolPart {
  return part.type === "dynamic-tool" || part.type.startsWith("tool-");
}

export function toolPart(card: ViewNode, approval?: ViewNode): ToolPart {
  const call = card.data as ToolData;
  const { key, truncated } = card;
  const by = (approval?.data as ApprovalData | undefined)?.by;
  return {
    ...(call.name ? { type: `tool-${call.name}` } : { type: "dynamic-tool", toolName: "" }),
    toolCallId: call.callId,
    ...(call.title && { title: call.title }),
    toolMetadata: { foldgate: { key, status: call.status, ...(truncated && { truncated }), ...(by && { by }) } },
    input: inputOf(call, !!truncated?.["/data/arguments"]),
    ...stateOf(call, approval),
  } as ToolPart;
}

/** The SDK can only ask about a call, so a question that has no card is given one while it waits. */
export function questionPart(approval: ViewNode): ToolPart {
  const { toolName, details } = approval.data as ApprovalData;
  return {
    type: "dynamic-tool",
    toolName: toolName ?? "approval",
    toolCallId: approval.key,
    toolMetadata: { foldgate: { key: approval.key, status: "awaiting-approval" } },
    input: details ?? {},
    state: "approval-requested",
    approval: requestOf(approval),
  };
}

function stateOf(call: ToolData, question?: ViewNode): State {
  const { status: answer, answer: reason } = (question?.data ?? {}) as Partial<ApprovalData>;
  const request = question ? { ...requestOf(question), ...(reason && { reason }) } : { id: call.callId };
  const approved = answer === "approved";
  const decided = (approved || answer === "denied") && { approval: { ...request, approved } };
  const denied: State = { state: "output-denied", approval: { ...request, approved: false } };
  // Some vocabularies report a refusal as a result or an error, which the SDK allows only after a yes.
  const ended = (fields: State): State => (answer === "denied" ? denied : { ...fields, ...decided });
  const failed = (errorText: string): State => ended({ state: "output-error", errorText });
  switch (call.status) {
    case "preparing":
      return { state: "input-streaming", rawInput: call.arguments };
    case "completed":
      return ended({ state: "output-available", output: outputOf(call) });
    case "failed":
      return failed(call.error ?? call.result?.text ?? "");
    case "denied":
      return denied;
    // A model refuses a history in which a call has no outcome, and a UI would spin for ever.
    case "interrupted":
      return failed("The call was interrupted.");
    case "abandoned":
      return failed("The call was never made.");
  }
  if (answer === "pending") return { state: "approval-requested", approval: request };
  if (answer === "cancelled") return failed("The call was never made.");
  if (call.result) return ended({ state: "output-available", output: outputOf(call), preliminary: true });
  return decided ? { state: "approval-responded", ...decided } : { state: "input-available" };
}

function requestOf(approval: ViewNode): { id: string } {
  const { reason, details } = approval.data as ApprovalData;
  return { id: approval.id, ...(reason && { requestReason: reason }), ...(details != null && { descriptor: details }) };
}

function inputOf({ arguments: text, status }: ToolData, isCut: boolean): unknown {
  if (!text.trim()) return status === "preparing" ? undefined : {};
  const isPartial = isCut || status === "preparing" || status === "abandoned";
  try {
    return isPartial ? parsePartial(text) : JSON.parse(text);
  } catch {
    return text;
  }
}

/** A card has its result as text. It was a JSON value if it is written as one is, and otherwise a string. */
function outputOf({ result }: ToolData): unknown {
  if (!result) return null;
  const { text } = result;
  try {
    const value: unknown = JSON.parse(text);
    if (value && typeof value === "object") return text.includes("\n") ? text : value;
    return typeof value !== "string" && JSON.stringify(value) === text ? value : text;
  } catch {
    return text;
  }
}
