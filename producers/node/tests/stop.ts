// Another worker, which asks for a stop: `stop.ts REDIS_URL SESSION`.
import { createClient } from "redis";
import { createProducer } from "../src/index.js";

const redis = await createClient({ url: process.argv[2] }).connect();
await createProducer({ redis }).stop(process.argv[3]!);
await redis.close();
