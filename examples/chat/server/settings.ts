import { z } from "zod";

const schema = z.object({
  PORT: z.coerce.number().int(),
  /** Workers and browsers both reach the gateway here. */
  GATEWAY_URL: z.url().transform((url) => url.replace(/\/$/, "")),
  /** The gateway's `auth-secret`. */
  FOLDGATE_AUTH_SECRET: z.string().min(32),
  /** With it, workers write to Redis themselves, and not through the gateway. */
  REDIS_URL: z.url().optional(),
  /** A model on Vercel's AI Gateway, as `provider/name`. */
  MODEL: z.string().optional(),
});

const { data, error } = schema.safeParse(process.env);
if (!data) {
  console.error(z.prettifyError(error));
  process.exit(1);
}

export const settings = data;
