import { type Attachment, fileUrl } from "@foldgate/client";
import { type ReactNode, useState } from "react";
import { token } from "../access/token.js";
import { formatBytes } from "../format.js";
import { GATEWAY } from "../gateway.js";
import { useStore } from "../store.js";
import { Icon } from "./icon.js";
import { ExternalLink } from "./link.js";

/** Even a `url` that was cut has this much. */
const INLINE_IMAGE = /^data:image\/(png|jpeg|gif|webp|avif);base64,/;

/** Only an image that the log itself holds is drawn. Another large file there is a download, and anything elsewhere a link. */
export function AttachmentView({ attachment }: { attachment: Attachment }): ReactNode {
  const { type, url, href, size, name, mediaType } = attachment;
  const source = fileUrl(attachment, { gateway: GATEWAY, token: useStore(token) });
  const [broken, setBroken] = useState<string>();
  const label = type === "unknown" ? `Unknown block: ${name}` : (name ?? (type === "source" ? url : mediaType) ?? type);
  if (source !== broken && INLINE_IMAGE.test(url ?? ""))
    return <img className="attachment" loading="lazy" src={source} alt={label} onError={() => setBroken(source)} />;
  return (
    <span className="attachment chip">
      <Icon name="fold" />
      {href ? (
        <a href={source} download>
          {label} ({formatBytes(size ?? 0)})
        </a>
      ) : (
        <ExternalLink href={url?.startsWith("data:") ? undefined : url}>{label}</ExternalLink>
      )}
    </span>
  );
}

export function Attachments({ attachments }: { attachments?: Attachment[] }): ReactNode {
  return attachments?.map((attachment, index) => <AttachmentView key={index} attachment={attachment} />);
}
