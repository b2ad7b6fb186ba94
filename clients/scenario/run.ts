// Runs a command, and tells it the story over HTTP, so that a test in any language can follow it. See README.md.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:http";
import { listen } from "../typescript/tests/support/ports.js";
import { beginStory, type Story } from "./story.js";

const [command, ...args] = process.argv.slice(2);
if (!command) throw new Error("Give the command that runs a client's tests.");
let story: Story | undefined;

async function answer({ pathname, searchParams }: URL): Promise<string> {
  if (pathname === "/start") {
    await story?.stop();
    story = await beginStory();
    return JSON.stringify(story.start);
  }
  if (!story) throw new Error("POST /start first.");
  if (pathname === "/token") return story.token(searchParams.get("refresh") === "true");
  if (pathname === "/next") return JSON.stringify(await story.next());
  throw new Error(`There is no ${pathname}.`);
}

const server = createServer((request, response) => {
  answer(new URL(request.url!, "http://localhost")).then(
    (body) => response.end(body),
    (error: unknown) => {
      console.error(error);
      response.writeHead(500).end(String(error));
    },
  );
});
const address = await listen(server);
const env = { ...process.env, FOLDGATE_SCENARIO: address };
const tests = spawn(command, args, { env, stdio: "inherit" });
for (const signal of ["SIGINT", "SIGTERM"] as const) process.on(signal, () => tests.kill(signal));
try {
  const [status] = (await once(tests, "exit")) as [number | null];
  process.exitCode = status ?? 1;
} finally {
  await story?.stop();
  server.close().closeAllConnections();
}
