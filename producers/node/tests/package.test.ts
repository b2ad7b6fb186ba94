// The package as a user gets it.
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { createApp } from "../../../clients/typescript/tests/support/outside.js";
import { startGateway } from "../../../clients/typescript/tests/support/servers.js";

test("the packed library installs outside the checkout, and logs a run", async () => {
  const { url, view } = await startGateway();
  const app = createApp();
  onTestFinished(app.remove);
  app.install(app.pack(join(import.meta.dirname, "..")));
  const program = `
    import { createProducer } from "@foldgate/producer";
    console.log(await createProducer({ url: process.argv[1] }).run("s", [{ type: "text-delta", id: "0", delta: "Hi" }]));`;
  expect(app.run(process.execPath, "--input-type=module", "--eval", program, url)).toBe("completed");
  expect((await view("s")).find(({ kind }) => kind === "assistant")?.data).toMatchObject({ blocks: [{ text: "Hi" }] });
});
