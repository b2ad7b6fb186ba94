// Which token to use. One that works is never given up for one that doesn't.
import { checkToken } from "../gateway.js";
import { forgetToken, keepToken, token } from "./token.js";

/** Takes the token if the gateway does, and otherwise throws the reason. */
export async function signIn(pasted: string): Promise<void> {
  // A JWT is unchanged by the encoding. Anything else must still fit in a header, to be refused by name.
  const offered = encodeURIComponent(pasted.trim().replace(/^bearer\s+/i, ""));
  if (!offered) throw new Error("it is empty");
  if (offered === token.get()) return;
  await checkToken(offered);
  keepToken(offered);
}

/** The gateway reads the cookie only where there is no token, so a refused token must make way for a good cookie. */
export async function tokenForConnection(wasRefused: boolean): Promise<string | undefined> {
  const held = token.get();
  if (wasRefused && held) {
    await checkToken(undefined).then(
      () => token.get() === held && forgetToken(),
      () => {},
    );
  }
  return held;
}
