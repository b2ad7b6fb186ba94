import type { Attachment } from "./schema.js";

/** How a browser reaches a session's files. */
export interface FileOptions {
  /** The gateway's address, with no trailing slash. Default: the page's origin. */
  gateway?: string;
  /** It goes in the URL, since an `<img>` sends no header. Leave it out where the `foldgate_token` cookie is set. */
  token?: string;
}

/**
 * A URL for the `src` of an `<img>`, or for a link, of a file that the log itself holds. An attachment that is
 * elsewhere gets none: a model or a tool chose its `url`, so that should not be loaded unasked.
 */
export function fileUrl(
  { href, url }: Pick<Attachment, "href" | "url">,
  { gateway = "", token }: FileOptions = {},
): string | undefined {
  // Whatever object this is given, the token goes only to the gateway.
  if (href?.startsWith("/v1/sessions/")) return gateway + href + (token ? `?token=${encodeURIComponent(token)}` : "");
  return url?.startsWith("data:") ? url : undefined;
}
