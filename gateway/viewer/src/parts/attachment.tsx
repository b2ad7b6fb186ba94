import type { Attachment } from "@foldgate/client";
import { type ReactNode, useState } from "react";
import { Icon } from "./icon.js";
import { ExternalLink } from "./link.js";

const INLINE_IMAGE = /^data:image\/(png|jpeg|gif|webp);base64,/;

/** Only an image that the log itself holds is drawn. Anything elsewhere is a link. */
export function AttachmentView({ attachment: { type, url, name, mediaType } }: { attachment: Attachment }): ReactNode {
  const [brokenUrl, setBrokenUrl] = useState<string>();
  const label = type === "unknown" ? `Unknown block: ${name}` : (name ?? (type === "source" ? url : mediaType) ?? type);
  if (url && url !== brokenUrl && INLINE_IMAGE.test(url))
    return <img className="attachment" src={url} alt={label} onError={() => setBrokenUrl(url)} />;
  return (
    <span className="attachment chip">
      <Icon name="fold" />
      <ExternalLink href={url?.startsWith("data:") ? undefined : url}>{label}</ExternalLink>
    </span>
  );
}

export function Attachments({ attachments }: { attachments?: Attachment[] }): ReactNode {
  return attachments?.map((attachment, index) => <AttachmentView key={index} attachment={attachment} />);
}
