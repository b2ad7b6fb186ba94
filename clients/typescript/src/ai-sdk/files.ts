// Large inline files, which a view has only as a path on the gateway. Their links may hold the viewer's token, so
// they are put in last, for showing, and are never posted.
import type { ConnectionOptions, Snapshot } from "../api.js";
import { type FileOptions, fileUrl } from "../files.js";
import { haveSameItems, withParts } from "./identity.js";
import { filePart } from "./parts.js";
import type { ChatData, Message, Part } from "./types.js";

const ASK_AGAIN_MS = 5000;
/** As many arguments as any engine takes in one call. */
const BYTES_PER_CALL = 8192;

/** Gives a message with a `file` part for each such file. One that has none stays the same object. */
export function createLinker(options: FileOptions): (message: Message) => Message {
  const linkedParts = remembered((part: Part): Part => {
    if (part.type === "data-foldgate-subagent") {
      const data = part.data as ChatData["foldgate-subagent"];
      const parts = data.parts.map(linkedParts);
      return haveSameItems(parts, data.parts) ? part : { ...part, data: { ...data, parts } };
    }
    const file = part.type === "data-foldgate-attachment" && (part.data as ChatData["foldgate-attachment"]);
    const url = file && file.href && fileUrl({ href: file.href }, options);
    return url ? filePart(file, url) : part;
  });
  return remembered((message: Message): Message => withParts(message, linkedParts));
}

function remembered<T extends object>(make: (from: T) => T): (from: T) => T {
  const made = new WeakMap<T, T>();
  return (from) => made.get(from) ?? made.set(from, make(from)).get(from)!;
}

/** The files of one live session. */
export class Files {
  /** It changes nothing until the token has come. */
  link: (message: Message) => Message;
  private bearer?: string;
  private askAt = 0;

  constructor(
    private readonly gateway: string | undefined,
    private readonly token: ConnectionOptions["token"],
    private readonly onChange: () => void,
  ) {
    this.link = token ? (message) => message : createLinker({ gateway });
  }

  /** A stream ends when its token does, so the links get a new one whenever the session has connected again. */
  follow({ connection }: Snapshot): void {
    if (connection !== "live") this.askAt = 0;
    else if (this.token && Date.now() >= this.askAt) this.renew().catch(() => (this.askAt = Date.now() + ASK_AGAIN_MS));
  }

  /** Whether the part only points at a file on the gateway, as those of an edited prompt may. */
  isLink(part: Part): boolean {
    return !!this.hrefOf(part);
  }

  /** The part with its file's bytes, since a model can't follow a link, and the old prompt's file goes with it. */
  async inline(part: Part): Promise<Part> {
    const href = this.hrefOf(part);
    if (!href) return part;
    const response = await fetch(fileUrl({ href }, { gateway: this.gateway, token: await this.token?.(false) })!);
    if (!response.ok) throw new Error(`The gateway answered ${response.status} for a file of the prompt.`);
    const file = part.type === "file" ? part : filePart((part as { data: ChatData["foldgate-attachment"] }).data, href);
    const type = file.mediaType.endsWith("/*") ? response.headers.get("content-type") : file.mediaType;
    return { ...file, url: `data:${type};base64,${base64Of(new Uint8Array(await response.arrayBuffer()))}` };
  }

  private hrefOf(part: Part): string | undefined {
    const { gateway = "" } = this;
    const href =
      part.type === "data-foldgate-attachment"
        ? (part.data as ChatData["foldgate-attachment"]).href
        : part.type === "file" && part.url.startsWith(gateway) && part.url.slice(gateway.length);
    return /^\/v1\/sessions\/[^/?]+\/files\/[^/?]+/.exec(href || "")?.[0];
  }

  private async renew(): Promise<void> {
    this.askAt = Infinity;
    const token = await this.token!(false);
    if (token && token === this.bearer) return;
    this.bearer = token;
    this.link = createLinker({ gateway: this.gateway, token });
    this.onChange();
  }
}

function base64Of(bytes: Uint8Array): string {
  let text = "";
  for (let at = 0; at < bytes.length; at += BYTES_PER_CALL) {
    text += String.fromCharCode(...bytes.subarray(at, at + BYTES_PER_CALL));
  }
  return btoa(text);
}
