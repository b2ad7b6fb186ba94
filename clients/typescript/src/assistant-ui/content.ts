// The AI SDK's parts, as assistant-ui's.
import type { CompleteAttachment, ThreadMessageLike, ToolCallMessagePart } from "@assistant-ui/react";
import { isToolPart, type ToolPart } from "../ai-sdk/tool-part.js";
import type { Lane, Part } from "../ai-sdk/types.js";

type Content = Exclude<ThreadMessageLike["content"], string>[number];

/** A part of a lane has the lane's name as its `parentId`, by which assistant-ui can group parts. */
export function contentOf(parts: readonly Part[], lanes: readonly Lane[] = []): Content[] {
  const latest = new Map(parts.filter(isToolPart).map((call) => [call.toolCallId, call]));
  // Producers reuse ids, and assistant-ui needs them to differ. The latest call, which may wait, keeps its own.
  const idOf = (call: ToolPart, index: number): string =>
    latest.get(call.toolCallId) === call ? call.toolCallId : `${call.toolCallId}#${index}`;
  const names = lanes.flatMap(({ name, parts }) => parts.map(() => name));
  return parts.flatMap((part, index) => {
    const content = isToolPart(part) ? callOf(part, idOf(part, index)) : otherOf(part);
    const parentId = names[index];
    return content ? { ...content, ...(parentId && { parentId }) } : [];
  });
}

function otherOf(part: Exclude<Part, ToolPart>): Content | undefined {
  switch (part.type) {
    case "step-start":
      return undefined;
    case "text":
    case "reasoning":
      return { type: part.type, text: part.text };
    case "file":
      return { type: "file", data: part.url, mimeType: part.mediaType, filename: part.filename };
    case "source-url":
      return { type: "source", sourceType: "url", id: part.sourceId, url: part.url, title: part.title };
    case "source-document":
      return {
        type: "source",
        sourceType: "document",
        id: part.sourceId,
        title: part.title,
        mediaType: part.mediaType,
      };
    default:
      return part;
  }
}

function callOf(call: ToolPart, toolCallId: string): ToolCallMessagePart {
  const { input, approval } = call;
  const isObject = typeof input === "object" && input !== null && !Array.isArray(input);
  const { rawInput = isObject ? undefined : input } = call as { rawInput?: unknown };
  const { requestReason } = (approval ?? {}) as { requestReason?: string };
  return {
    type: "tool-call",
    toolCallId,
    toolName: call.type === "dynamic-tool" ? call.toolName : call.type.slice("tool-".length),
    args: isObject ? (input as ToolCallMessagePart["args"]) : {},
    argsText: typeof rawInput === "string" ? rawInput : (JSON.stringify(input) ?? ""),
    artifact: call.toolMetadata,
    approval: approval && {
      id: approval.id,
      approved: approval.approved,
      reason: approval.reason,
      prompt: requestReason,
    },
    ...(call.state === "output-available" && { result: call.output, isPreliminary: call.preliminary }),
    ...(call.state === "output-error" && { result: call.errorText, isError: true }),
    ...(call.state === "output-denied" && { result: "The call was denied.", isError: true }),
  };
}

/** A prompt's files, where assistant-ui's components and its edit box look for them. */
export function attachmentsOf(parts: readonly Part[]): CompleteAttachment[] {
  return parts
    .filter((part) => part.type === "file")
    .map(({ url, mediaType, filename }, index) => {
      const isImage = mediaType.startsWith("image/");
      return {
        id: String(index),
        type: isImage ? "image" : "file",
        name: filename ?? "",
        contentType: mediaType,
        status: { type: "complete" },
        content: [isImage ? { type: "image", image: url } : { type: "file", data: url, mimeType: mediaType }],
      };
    });
}
