// Checks the AI SDK adapter against a folder of recorded logs, which has a folder for each vocabulary.
// Usage: tsx ai-sdk-conformance.ts CASES. `FOLDGATE_BIN` names the gateway.
import { deepStrictEqual } from "node:assert";
import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { validateUIMessages as validateAs6 } from "ai";
import {
  isToolUIPart,
  getToolName,
  readUIMessageStream,
  type UIMessage,
  type UIMessageChunk,
  validateUIMessages,
} from "ai-7";
import { toUIMessages } from "../src/ai-sdk/server.js";
import type { ViewNode } from "../src/index.js";

const FOLDGATE = resolve(import.meta.dirname, "../../..", process.env.FOLDGATE_BIN ?? "target/debug/foldgate");

/** What is compared of a text, reasoning or tool part. */
interface Row {
  type: string;
  state?: string;
  text?: string;
  toolCallId?: string;
  title?: string;
  input?: unknown;
  output?: unknown;
  preliminary?: boolean;
  errorText?: string;
  approval?: { id: string; approved?: boolean; requestReason?: string; descriptor?: unknown };
}

type Difference = (theirs: Row, ours: Row, hasEnded: boolean) => Row | false;

/** The differences that docs/chat-ui.md lists. Each gives the SDK's row as the adapter should have it, if it applies. */
const DIFFERENCES: Record<string, Difference> = {
  "text is done when its run has ended": (theirs, _, hasEnded) =>
    hasEnded && theirs.state === "streaming" && { ...theirs, state: "done" },
  "only the last text of a growing reply is streaming": (theirs, { state }, hasEnded) =>
    !hasEnded && theirs.text !== undefined && theirs.state !== state && { ...theirs, state },
  "a call that was cut off is an error": (
    { type, state = "", toolCallId, input = {}, preliminary, approval },
    { errorText },
  ) =>
    (preliminary === true || /^(input|approval)-/.test(state)) &&
    /^The call was (interrupted|never made)\.$/.test(errorText ?? "") && {
      type,
      state: "output-error",
      toolCallId,
      input,
      errorText,
      ...(approval?.approved && { approval }),
    },
  "an outcome settles its approval": ({ approval, ...theirs }) =>
    !!approval &&
    approval.approved === undefined &&
    !!theirs.state?.startsWith("output-") && {
      ...theirs,
      ...(theirs.state !== "output-error" && {
        approval: { ...approval, approved: theirs.state === "output-available" },
      }),
    },
  "a string that holds JSON is read as that value": (theirs, { output }) =>
    typeof theirs.output === "string" &&
    typeof output !== "string" && { ...theirs, output: JSON.parse(theirs.output) as unknown },
};

function rowsOf(messages: UIMessage[]): Row[] {
  const rows = messages.flatMap(({ role, parts }) =>
    parts.flatMap((part): Row[] => {
      // A reply has no node until it holds more than whitespace.
      if (role !== "assistant" || ("text" in part && !part.text.trim())) return [];
      if (part.type === "text" || part.type === "reasoning")
        return [{ type: part.type, text: part.text, state: part.state }];
      if (!isToolUIPart(part)) return [];
      const { state, toolCallId, title, input, output, preliminary, errorText, approval: given } = part as Row;
      const { id = "", approved, requestReason, descriptor } = given ?? {};
      const approval = given && { id, approved, requestReason, descriptor };
      const type = `tool-${getToolName(part)}`;
      return [{ type, state, toolCallId, title, input, output, preliminary, errorText, approval }];
    }),
  );
  // This drops the fields that are undefined.
  return JSON.parse(JSON.stringify(rows)) as Row[];
}

/** The last version of each message that the SDK's own reader gives. */
async function readWithSdk(log: string): Promise<UIMessage[]> {
  const lines = readFileSync(log, "utf8").split("\n").filter(Boolean);
  const stream = new ReadableStream<UIMessageChunk>({
    start(controller) {
      for (const line of lines) controller.enqueue(JSON.parse(line) as UIMessageChunk);
      controller.close();
    },
  });
  const messages: UIMessage[] = [];
  for await (const message of readUIMessageStream({ stream })) {
    if (messages.at(-1)?.id === message.id) messages.pop();
    messages.push(message);
  }
  return messages;
}

const used = new Map<string, number>();

async function check(log: string, isAiSdk: boolean): Promise<void> {
  const view = execFileSync(FOLDGATE, ["project", log], { maxBuffer: 1 << 30, stdio: "pipe" }).toString();
  const { nodes } = JSON.parse(view) as { nodes: ViewNode[] };
  const messages = toUIMessages(nodes) as UIMessage[];
  // The SDK refuses an empty list, which is right for an empty chat.
  if (nodes.some(({ target }) => target === "chat")) {
    await validateUIMessages({ messages });
    await validateAs6({ messages });
  }
  deepStrictEqual(new Set(messages.map(({ id }) => id)).size, messages.length, "Two messages have one id.");
  if (!isAiSdk) return;
  const ours = rowsOf(messages);
  const hasEnded = nodes.findLast(({ target }) => target === "chat")?.kind === "turn";
  const expected = rowsOf(await readWithSdk(log)).map((row, index) =>
    Object.entries(DIFFERENCES).reduce((theirs, [name, apply]) => {
      const changed = apply(theirs, ours[index] ?? theirs, hasEnded);
      if (changed) used.set(name, (used.get(name) ?? 0) + 1);
      return changed || theirs;
    }, row),
  );
  deepStrictEqual(ours, expected);
}

const cases = process.argv[2];
if (!cases) throw new Error("Name the folder of cases.");
const logs = readdirSync(cases, { recursive: true, encoding: "utf8" }).filter((name) => name.endsWith(".jsonl"));
const isAiSdk = (name: string): boolean => dirname(name) === "ai-sdk";
const compared = logs.filter(isAiSdk).length;
if (!compared) throw new Error(`${cases} has no logs in ai-sdk/.`);
let failures = 0;
for (const name of logs.sort()) {
  await check(join(cases, name), isAiSdk(name)).catch((error: unknown) => {
    failures++;
    console.error(`${name}: ${String(error)}\n`);
  });
}
for (const [name, count] of used) console.log(`${count} parts differ because ${name}`);
console.log(`${logs.length - failures} of ${logs.length} logs pass; ${compared} were compared with the SDK's reader`);
process.exitCode = failures ? 1 : 0;
