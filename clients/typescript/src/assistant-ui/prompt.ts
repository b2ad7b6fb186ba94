// What assistant-ui's composer gives, as a prompt.
import type { AppendMessage } from "@assistant-ui/react";
import type { Prompt } from "../ai-sdk/prompt.js";
import type { Message, Part } from "../ai-sdk/types.js";

type Content = AppendMessage["content"][number];

/** `edited` is the prompt that it replaces. */
export function promptOf({ role, content, attachments = [], metadata }: AppendMessage, edited?: Message): Prompt {
  if (role !== "user") throw new Error(`Only a prompt can be sent, and this message's role is ${role}.`);
  const parts = [
    ...attachments.flatMap(({ content, name, contentType }) => content.map((part) => partOf(part, name, contentType))),
    ...content.map((part) => partOf(part)),
  ];
  // Of the old prompt's metadata, the edit box holds only the quote.
  const kept = Object.entries(edited?.metadata ?? {}).filter(([name]) => name !== "quote");
  return { parts, metadata: { ...Object.fromEntries(kept), ...metadata.custom } };
}

function partOf(part: Content, filename?: string, mediaType = "image/*"): Part {
  switch (part.type) {
    case "text":
      return { type: "text", text: part.text };
    case "image":
      return { type: "file", url: part.image, mediaType, filename: part.filename ?? filename };
    case "file": {
      // It is an address or bare Base64, which has no colon. A link to a gateway on the page's origin may have none.
      const url = /:|^\/v1\/sessions\//.test(part.data) ? part.data : `data:${part.mimeType};base64,${part.data}`;
      return { type: "file", url, mediaType: part.mimeType, filename: part.filename ?? filename };
    }
    case "data":
      return { type: `data-${part.name}`, data: part.data as unknown };
    default:
      throw new Error(`A prompt can't have a part of the type ${part.type}.`);
  }
}
