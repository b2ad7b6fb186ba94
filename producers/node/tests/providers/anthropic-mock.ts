// Anthropic's Messages API, with thinking whose signatures are bound to all that precedes them.
import { anthropicFaults, isPrompt, turnsOf } from "./anthropic-rules.js";
import { canonical, type Json, objectOf, objectsOf, partsOf, stringOf } from "./json.js";
import { callLine, type Mock, newId, newSecret } from "./mock.js";
import { fault, type Faults } from "./rules.js";
import { deltas, type Reply } from "./script.js";

const isSealed = ({ type }: Json): boolean => type === "thinking" || type === "redacted_thinking";

/** Each block with its role, in one spelling, so that only what a model could tell apart differs. */
function blocksOf(body: Json): Json[] {
  return turnsOf(objectsOf(body.messages)).flatMap(({ role, blocks }) =>
    blocks.map((block) => ({
      ...block,
      role,
      cache_control: null,
      ...(block.type === "tool_result" && { content: partsOf(block.content), is_error: Boolean(block.is_error) }),
    })),
  );
}

export class AnthropicMock implements Mock {
  /** By its signature or data, each sealed block as it was issued, after all that preceded it. */
  private readonly sealed = new Map<unknown, Json[]>();
  /** By a call's id, the seals of the blocks that led to it. */
  private readonly sealsOfCall = new Map<unknown, string[]>();

  *faults(body: Json): Faults {
    yield* anthropicFaults(objectsOf(body.messages));
    const blocks = blocksOf(body);
    const seals = new Set<unknown>();
    for (const [index, block] of blocks.entries()) {
      if (this.sealsOfCall.get(block.id)?.some((seal) => !seals.has(seal))) {
        yield fault("a call has lost its thinking", block.id);
      }
      if (!isSealed(block)) continue;
      seals.add(block.signature ?? block.data);
      yield* this.sealFaults(blocks.slice(0, index + 1));
    }
    const turns = turnsOf(objectsOf(body.messages));
    const opening = turns[turns.findLastIndex(isPrompt) + 1]?.blocks[0];
    if (objectOf(body.thinking).type === "enabled" && opening && !isSealed(opening)) {
      yield "the current turn does not open with thinking";
    }
  }

  private *sealFaults(upToSeal: Json[]): Faults {
    const block = upToSeal.at(-1)!;
    const issued = this.sealed.get(block.signature ?? block.data);
    if (!issued) return yield fault("a signature or redacted block was never issued", block);
    if (canonical(block) !== canonical(issued.at(-1))) return yield fault("thinking has changed", block);
    const at = upToSeal.findIndex((each, index) => canonical(each) !== canonical(issued[index]));
    if (at >= 0) yield `${fault("what precedes a signature has changed", upToSeal[at])} was ${canonical(issued[at])}`;
  }

  transcript(body: Json): string[] {
    return blocksOf(body).map(({ type, role, text, thinking, source, name, input, content }) => {
      const { media_type, data } = objectOf(source);
      if (type === "text") return `${stringOf(role)}: ${stringOf(text)}`;
      if (type === "image") return `image: data:${stringOf(media_type)};base64,${stringOf(data)}`;
      if (type === "thinking") return `thought: ${stringOf(thinking)}`;
      if (type === "tool_use") return callLine(stringOf(name), JSON.stringify(input));
      if (type === "tool_result")
        return `result: ${objectsOf(content)
          .map((part) => stringOf(part.text))
          .join("")}`;
      return stringOf(type);
    });
  }

  *respond(body: Json, { thought, text, calls = [], stallsIn }: Reply): Generator<Json, Json> {
    const usage = { input_tokens: 25, output_tokens: 40 };
    const message = { id: newId("msg_"), type: "message", role: "assistant", model: body.model, usage };
    const content: Json[] = [];
    const seals: string[] = [];
    const start = (content_block: Json): Json => ({
      type: "content_block_start",
      index: content.length,
      content_block,
    });
    const delta = (delta: Json): Json => ({ type: "content_block_delta", index: content.length, delta });
    const stop = (block: Json, seal?: string): Json => {
      content.push(block);
      if (seal) {
        seals.push(seal);
        this.sealed.set(seal, blocksOf({ messages: [...objectsOf(body.messages), { role: "assistant", content }] }));
      }
      return { type: "content_block_stop", index: content.length - 1 };
    };

    yield { type: "message_start", message: { ...message, content: [], stop_reason: null, stop_sequence: null } };
    yield start({ type: "thinking", thinking: "", signature: "" });
    yield { type: "ping" };
    for (const thinking of deltas(thought, stallsIn === "thought")) yield delta({ type: "thinking_delta", thinking });
    const signature = newSecret();
    yield delta({ type: "signature_delta", signature });
    yield stop({ type: "thinking", thinking: thought, signature }, signature);
    if (calls.length > 1) {
      const redacted = { type: "redacted_thinking", data: newSecret() };
      yield start(redacted);
      yield stop(redacted, redacted.data);
    }
    if (text) {
      yield start({ type: "text", text: "" });
      for (const piece of deltas(text, stallsIn === "text")) yield delta({ type: "text_delta", text: piece });
      yield stop({ type: "text", text });
    }
    for (const { name, input } of calls) {
      const call = { type: "tool_use", id: newId("toolu_"), name };
      this.sealsOfCall.set(call.id, seals);
      yield start({ ...call, input: {} });
      // The API streams no JSON at all for a call without arguments.
      const json = Object.keys(input).length ? JSON.stringify(input) : "";
      for (const partial_json of deltas(json, stallsIn === "call")) {
        yield delta({ type: "input_json_delta", partial_json });
      }
      yield stop({ ...call, input });
    }
    const ending = { stop_reason: calls.length ? "tool_use" : "end_turn", stop_sequence: null };
    yield { type: "message_delta", delta: ending, usage };
    yield { type: "message_stop" };
    return { ...message, content, ...ending };
  }
}
