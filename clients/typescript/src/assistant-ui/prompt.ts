// What assistant-ui's composer gives, as the parts of a prompt.
import type { AppendMessage } from "@assistant-ui/react";
import type { Part } from "../ai-sdk/types.js";

type Content = AppendMessage["content"][number];

export function promptParts({ role, content, attachments = [] }: AppendMessage): Part[] {
  if (role !== "user") throw new Error(`Only a prompt can be sent, and this message's role is ${role}.`);
  return [
    ...attachments.flatMap(({ content, name, contentType }) => content.map((part) => partOf(part, name, contentType))),
    ...content.map((part) => partOf(part)),
  ];
}

function partOf(part: Content, filename?: string, mediaType = "image/*"): Part {
  switch (part.type) {
    case "text":
      return { type: "text", text: part.text };
    case "image":
      return { type: "file", url: part.image, mediaType, filename: part.filename ?? filename };
    case "file": {
      // It is an address or bare Base64, which has no colon.
      const url = part.data.includes(":") ? part.data : `data:${part.mimeType};base64,${part.data}`;
      return { type: "file", url, mediaType: part.mimeType, filename: part.filename ?? filename };
    }
    case "data":
      return { type: `data-${part.name}`, data: part.data as unknown };
    default:
      throw new Error(`A prompt can't have a part of the type ${part.type}.`);
  }
}
