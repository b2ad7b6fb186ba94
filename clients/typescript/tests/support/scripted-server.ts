import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import { expect, onTestFinished } from "vitest";
import { listen } from "./ports.js";

/** One request for a stream, which the test answers frame by frame. */
export class ScriptedStream {
  readonly url: URL;
  readonly authorization?: string;
  closed = false;

  constructor(
    request: IncomingMessage,
    private readonly response: ServerResponse,
  ) {
    this.url = new URL(request.url!, "http://localhost");
    this.authorization = request.headers.authorization;
    response.on("close", () => (this.closed = true));
  }

  /** Its parameters, but for `compress`, which every request has. */
  get query(): Record<string, string> {
    return Object.fromEntries([...this.url.searchParams].filter(([name]) => name !== "compress"));
  }

  write(bytes: string | Uint8Array): this {
    if (!this.response.headersSent) this.response.writeHead(200, { "content-type": "text/event-stream" });
    this.response.write(bytes);
    return this;
  }

  send(event: string, data: unknown, id?: string): this {
    return this.write(`event: ${event}\n${id ? `id: ${id}\n` : ""}data: ${JSON.stringify(data)}\n\n`);
  }

  snapshot(position: number, nodes: unknown[], hasEarlier = false): this {
    return this.send("snapshot", { position, reason: "open", hasEarlier, nodes }, `c${position}`);
  }

  patch(position: number, ...ops: unknown[]): this {
    return this.send("patch", { position, ops }, `c${position}`);
  }

  end(): void {
    this.response.end();
  }

  refuse(status: number, detail: string): void {
    this.response.writeHead(status, { "content-type": "application/problem+json" }).end(JSON.stringify({ detail }));
  }
}

export interface ScriptedServer {
  url: string;
  streams: ScriptedStream[];
  /** Waits for the next request for a stream. */
  next: () => Promise<ScriptedStream>;
}

const CONTENT_TYPES: Record<string, string> = { js: "text/javascript", css: "text/css" };

/** A stand-in for a gateway, for what a real one never sends. It also serves `files`, by path. */
export async function startScriptedServer(files: Record<string, string> = {}): Promise<ScriptedServer> {
  const streams: ScriptedStream[] = [];
  const server = createServer((request, response) => {
    const path = request.url!.split("?")[0]!;
    if (path.endsWith("/stream")) return void streams.push(new ScriptedStream(request, response));
    response.writeHead(path in files ? 200 : 404, {
      "content-type": CONTENT_TYPES[path.split(".")[1]!] ?? "text/html",
    });
    response.end(files[path]);
  });
  const address = await listen(server);
  onTestFinished(() => server.close().closeAllConnections());

  let taken = 0;
  return {
    url: address,
    streams,
    async next() {
      await expect.poll(() => streams.length).toBeGreaterThan(taken);
      return streams[taken++]!;
    },
  };
}
