// The package as a user gets it.
import { readFileSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { endTurn, message, startTurn } from "./support/events.js";
import { type App, createApp } from "./support/outside.js";
import { startGateway } from "./support/servers.js";

const require = createRequire(import.meta.url);
const packer = createApp();
let tarball: string;
beforeAll(() => void (tarball = packer.pack(join(import.meta.dirname, ".."))));
afterAll(packer.remove);

function newApp(): App {
  const app = createApp();
  onTestFinished(app.remove);
  return app;
}

/** The version that the other tests use, which npm has in its cache. */
function tested(name: string): string {
  const lock = readFileSync(join(import.meta.dirname, "../../../package-lock.json"), "utf8");
  const { packages } = JSON.parse(lock) as { packages: Record<string, { version: string }> };
  return `${name}@${packages[`node_modules/${name}`]!.version}`;
}

/** Compiles a strict program against the package's types, and runs it on a session of one turn. */
async function compileAndRun(app: App, program: string, ...flags: string[]): Promise<string> {
  const gateway = await startGateway({ env: { FOLDGATE_NO_AUTH_ALL_ROUTES: "true" } });
  await gateway.append("s", ...startTurn("Hi"), message("Hello"), ...endTurn);
  writeFileSync(join(app.folder, "app.tsx"), `const gateway = "${gateway.url}", id = "s";\n${program}`);
  const tsc = require.resolve("typescript/bin/tsc");
  app.run(process.execPath, tsc, "--strict", "--module", "nodenext", "--jsx", "react-jsx", ...flags, "app.tsx");
  return app.run(process.execPath, "app.js");
}

test("the plain entry follows a session, with none of the peers installed", async () => {
  const app = newApp();
  app.install(tarball);
  expect(app.run("npm", "ls", "--all", "--parseable")).not.toMatch(/node_modules.(react|ai|@assistant-ui)/);
  expect(app.run("ls", "node_modules/@foldgate/client/vectors")).toContain("streaming.jsonl");
  const program = `
    import { createClient, createSession, type NodeData } from "@foldgate/client";
    for (const session of [createSession({ gateway, id }), createClient({ gateway }).session({ id })]) {
      const unsubscribe = session.subscribe(() => {
        const prompt = [...session.getSnapshot().nodes.values()].find(({ kind }) => kind === "user");
        if (!prompt) return;
        console.log((prompt.data as NodeData["user"]).text);
        unsubscribe();
      });
    }`;
  expect(await compileAndRun(app, program)).toBe("Hi\nHi");
});

test("it installs beside versions of its peers that are too old for the adapters", () => {
  const app = newApp();
  app.install("--package-lock-only", "ai@5", "@assistant-ui/react@0.11");
  expect(() => app.install("--package-lock-only", tarball)).not.toThrow();
});

test("each of the other entries gives the conversation", async () => {
  const app = newApp();
  const peers = ["react", "react-dom", "@types/react", "@types/react-dom", "ai", "@assistant-ui/react"];
  app.install(tarball, ...peers.map(tested));
  const program = `
    import { AssistantRuntimeProvider, MessagePrimitive, ThreadPrimitive } from "@assistant-ui/react";
    import { createSession, type View } from "@foldgate/client";
    import { type ChatMessage, useChat } from "@foldgate/client/ai-sdk";
    import { loadMessages } from "@foldgate/client/ai-sdk/server";
    import { useFoldgateRuntime } from "@foldgate/client/assistant-ui";
    import { useNodeData } from "@foldgate/client/react";
    import { renderToStaticMarkup } from "react-dom/server";

    const initial = (await (await fetch(gateway + "/v1/sessions/s/view")).json()) as View;
    const session = createSession({ gateway, id, initial });
    const textOf = (messages: ChatMessage[]) =>
      messages.flatMap(({ parts }) => parts.map((part) => (part.type === "text" ? part.text : ""))).join("");
    const State = () => useNodeData(session, "run")?.state;
    const Chat = () => textOf(useChat({ session, id }).messages);
    const Thread = () => (
      <AssistantRuntimeProvider runtime={useFoldgateRuntime({ session, id })}>
        <ThreadPrimitive.Messages>{() => <MessagePrimitive.Parts />}</ThreadPrimitive.Messages>
      </AssistantRuntimeProvider>
    );
    console.log(textOf(await loadMessages({ gateway, id })));
    for (const Page of [State, Chat, Thread]) console.log(renderToStaticMarkup(<Page />).replace(/<.*?>/g, ""));`;
  // The peers' own types are large, and not ours to check.
  const lines = (await compileAndRun(app, program, "--skipLibCheck")).split("\n");
  expect(lines).toEqual(["HiHello", "idle", "HiHello", "HiHello"]);
});
