// The package as a user gets it.
import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { startGateway } from "../../../clients/typescript/tests/support/servers.js";

test("the packed library installs outside the checkout, and logs a run", async () => {
  const { url, view } = await startGateway();
  const app = mkdtempSync(join(tmpdir(), "foldgate-"));
  onTestFinished(() => rmSync(app, { recursive: true }));
  // Under `npm test`, these would point npm back at the checkout.
  const env = { ...process.env, npm_config_local_prefix: undefined };
  const run = (cwd: string, command: string, ...args: string[]) =>
    execFileSync(command, args, { cwd, env }).toString().trim();
  const tarball = run(join(import.meta.dirname, ".."), "npm", "pack", "--silent", "--pack-destination", app);
  writeFileSync(join(app, "package.json"), "{}");
  run(app, "npm", "install", "--no-audit", "--no-fund", "--prefer-offline", `./${tarball}`);
  const program = `
    import { createProducer } from "@foldgate/producer";
    console.log(await createProducer({ url: process.argv[1] }).run("s", [{ type: "text-delta", id: "0", delta: "Hi" }]));`;
  expect(run(app, process.execPath, "--input-type=module", "--eval", program, url)).toBe("completed");
  expect((await view("s")).find(({ kind }) => kind === "assistant")?.data).toMatchObject({ blocks: [{ text: "Hi" }] });
});
