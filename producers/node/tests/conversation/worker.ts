// A worker that answers one prompt: `worker.ts BACKEND PROVIDERS_URL GATEWAY_URL ID TEXT`.
import { createProducer } from "../../src/index.js";
import { SESSION } from "./backend.js";
import { type BackendName, BACKENDS } from "./backends.js";

const [name, providersUrl, url, id, text] = process.argv.slice(2) as [BackendName, string, string, string, string];
const foldgate = createProducer({ url });
const backend = BACKENDS[name](providersUrl);
await foldgate.run(SESSION, backend.agent(foldgate), { request: backend.prompt(id, text) });
