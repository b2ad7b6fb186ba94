// Another worker, which asks for a stop: `stop.ts REDIS_URL SESSION [WRITER]`.
import { createClient } from "redis";
import { createProducer } from "../src/index.js";

const redis = await createClient({ url: process.argv[2] }).connect();
await createProducer({ redis }).stop(process.argv[3]!, { writer: process.argv[4] });
await redis.close();
