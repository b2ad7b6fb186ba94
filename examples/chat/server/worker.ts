// One worker: the backend's routes, and the built front end.
import { fileURLToPath } from "node:url";
import { serve } from "@hono/node-server";
import { serveStatic } from "@hono/node-server/serve-static";
import { type Context, Hono } from "hono";
import { bodyLimit } from "hono/body-limit";
import { HTTPException } from "hono/http-exception";
import { z } from "zod";
import { owned, signIn, viewerToken } from "./access.js";
import { begin, erase, stop, switchTo } from "./conversations.js";
import { settings } from "./settings.js";

const part = z.looseObject({ type: z.string() });
const stopBody = z.object({ id: z.string() });
const switchBody = stopBody.extend({ version: z.string().min(1) });
const chatBody = stopBody.extend({
  messages: z.array(z.looseObject({ id: z.string(), role: z.string(), parts: z.array(part) })).min(1),
  trigger: z.string().optional(),
  messageId: z.string().optional(),
});

async function read<T>(c: Context, schema: z.ZodType<T>): Promise<T> {
  const parsed = schema.safeParse(await c.req.json().catch(() => undefined));
  if (parsed.success) return parsed.data;
  throw new HTTPException(400, { message: z.prettifyError(parsed.error) });
}

const api = new Hono()
  .use(bodyLimit({ maxSize: 10 << 20 }))
  .use(signIn)
  .get("/me", (c) => c.json({ user: c.var.user, gateway: settings.GATEWAY_URL }))
  .get("/token", async (c) => c.text(await viewerToken(c.var.user), 200, { "cache-control": "no-store" }))
  .post("/chat", async (c) => {
    const body = await read(c, chatBody);
    begin(owned(c.var.user, body.id), body);
    return c.body(null, 202);
  })
  .post("/chat/stop", async (c) => {
    const { id } = await read(c, stopBody);
    await stop(owned(c.var.user, id));
    return c.body(null, 204);
  })
  .post("/chat/switch", async (c) => {
    const { id, version } = await read(c, switchBody);
    await switchTo(owned(c.var.user, id), version);
    return c.body(null, 204);
  })
  .delete("/chat/:id", async (c) => {
    await erase(owned(c.var.user, c.req.param("id")));
    return c.body(null, 204);
  });

const root = fileURLToPath(new URL("../web/dist", import.meta.url));
const app = new Hono().route("/api", api).use(serveStatic({ root }));
serve({ fetch: app.fetch, port: settings.PORT, hostname: "127.0.0.1" });
