import { connect, createServer, type Socket } from "node:net";
import { onTestFinished } from "vitest";
import { listen } from "./ports.js";

export interface BlackHoleProxy {
  url: string;
  /** From now on, the connections that are open carry nothing and are never closed. New ones work. */
  swallow: () => void;
}

export async function startBlackHoleProxy(upstreamPort: number): Promise<BlackHoleProxy> {
  const sockets: Socket[] = [];
  const server = createServer((client) => {
    const upstream = connect(upstreamPort, "127.0.0.1");
    for (const socket of [client, upstream]) sockets.push(socket.on("error", () => socket.destroy()));
    client.pipe(upstream).pipe(client);
  });
  const address = await listen(server);
  onTestFinished(() => {
    server.close();
    sockets.forEach((socket) => socket.destroy());
  });
  return {
    url: address,
    swallow: () => sockets.forEach((socket) => socket.unpipe()),
  };
}
