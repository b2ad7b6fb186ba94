import { once } from "node:events";
import { type AddressInfo, connect, createServer, type Socket } from "node:net";
import { onTestFinished } from "vitest";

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
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => {
    server.close();
    sockets.forEach((socket) => socket.destroy());
  });
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    swallow: () => sockets.forEach((socket) => socket.unpipe()),
  };
}
