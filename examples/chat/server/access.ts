// Who a request is from, and what that person may reach. A conversation's id begins with its owner's and a colon.
import { randomUUID } from "node:crypto";
import { getSignedCookie, setSignedCookie } from "hono/cookie";
import { createMiddleware } from "hono/factory";
import { HTTPException } from "hono/http-exception";
import { sign } from "hono/jwt";
import { settings } from "./settings.js";

const SECRET = settings.FOLDGATE_AUTH_SECRET;
const TOKEN_SECONDS = 600;
const YEAR_SECONDS = 365 * 24 * 3600;

/** Makes each browser a user of its own. Put your sign-in here. */
export const signIn = createMiddleware<{ Variables: { user: string } }>(async (c, next) => {
  let user = await getSignedCookie(c, SECRET, "user");
  if (!user) {
    user = randomUUID();
    await setSignedCookie(c, "user", user, SECRET, { httpOnly: true, sameSite: "Lax", maxAge: YEAR_SECONDS });
  }
  c.set("user", user);
  await next();
});

/** Gives the id back if it is of one of this user's conversations. */
export function owned(user: string, id: string): string {
  const isOwned = id.startsWith(`${user}:`) && /^[\w-]{1,64}$/.test(id.slice(user.length + 1));
  if (!isOwned) throw new HTTPException(403, { message: "This conversation is not yours." });
  return id;
}

/** Lets a browser read its user's conversations. */
export function viewerToken(user: string): Promise<string> {
  return token({ sessions: [`${user}:*`] });
}

/** Lets a worker write and erase one conversation. `publish` also gives it the model's history. */
export function workerToken(id: string): Promise<string> {
  return token({ sessions: [id], publish: true, erase: true });
}

function token(claims: object): Promise<string> {
  // Tabs share a connection if they have the same token, so the expiry moves in steps.
  const exp = (Math.floor(Date.now() / 1000 / TOKEN_SECONDS) + 2) * TOKEN_SECONDS;
  return sign({ ...claims, exp }, SECRET);
}
