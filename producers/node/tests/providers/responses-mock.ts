// OpenAI's Responses API with `store: false`, so that reasoning comes back only as its encrypted content.
import { canonical, type Json, objectsOf, partsOf, stringOf } from "./json.js";
import { callLine, type Mock, newId, newSecret } from "./mock.js";
import { responsesFaults, typeOf } from "./responses-rules.js";
import { fault, type Faults } from "./rules.js";
import { deltas, type Reply } from "./script.js";

interface Reasoning {
  summary: Json[];
  /** The item's end and the response's each carry a ciphertext of their own, and either is good. */
  ciphertexts: unknown[];
  next?: Json;
}

/** A client may leave out an item's id, which leaves its `call_id` or its type to know it by. */
function isSameItem(sent: Json | undefined, issued: Json | undefined): boolean {
  if (!sent || !issued) return false;
  return sent.id ? sent.id === issued.id : typeOf(sent) === issued.type && sent.call_id === issued.call_id;
}

export class ResponsesMock implements Mock {
  private readonly reasonings = new Map<unknown, Reasoning>();
  /** By an item's id, that of the reasoning which led to it. */
  private readonly reasoningOf = new Map<unknown, string>();

  *faults(body: Json): Faults {
    const items = objectsOf(body.input);
    yield* responsesFaults(items);
    for (const [index, item] of items.entries()) {
      if (item.type === "item_reference") yield fault("no item is stored", item.id);
      if (item.type === "reasoning") yield* this.reasoningFaults(item, items[index + 1]);
      const needed = this.reasoningOf.get(item.id);
      if (needed && !items.slice(0, index).some(({ id }) => id === needed)) {
        yield fault("an item has lost its reasoning", item.id);
      }
    }
  }

  private *reasoningFaults({ id, encrypted_content, summary }: Json, next?: Json): Faults {
    const issued = this.reasonings.get(id);
    if (!encrypted_content) return yield fault("no item is stored", id);
    if (!issued?.ciphertexts.includes(encrypted_content)) return yield fault("encrypted content was never issued", id);
    if (canonical(summary) !== canonical(issued.summary)) yield fault("a summary has changed", id);
    if (!isSameItem(next, issued.next)) yield fault("reasoning has lost the item that followed it", id);
  }

  transcript(body: Json): string[] {
    const textOf = (parts: unknown): string =>
      partsOf(parts)
        .map(({ text }) => stringOf(text))
        .join("");
    return objectsOf(body.input).flatMap((item) => {
      if (item.type === "reasoning") return `thought: ${textOf(item.summary)}`;
      if (item.type === "function_call") return callLine(stringOf(item.name), stringOf(item.arguments));
      if (item.type === "function_call_output") return `result: ${textOf(item.output)}`;
      if (typeOf(item) !== "message") return typeOf(item);
      return partsOf(item.content).map(({ image_url, text }) =>
        image_url ? `image: ${stringOf(image_url)}` : `${stringOf(item.role)}: ${stringOf(text)}`,
      );
    });
  }

  *respond(body: Json, { thought, text, calls = [], stallsIn }: Reply): Generator<Json, Json> {
    const response = { id: newId("resp_"), object: "response", created_at: 1_800_000_000, model: body.model };
    const output: Json[] = [];
    const reasoningId = newId("rs_");
    const summary = { type: "summary_text", text: thought };
    const [atItemEnd, atResponseEnd] = [newSecret(), newSecret()];
    const reasoning: Reasoning = { summary: [summary], ciphertexts: [atItemEnd, atResponseEnd] };
    let sequence_number = 0;
    let item_id: unknown;
    const event = (type: string, fields: Json): Json => ({
      type: `response.${type}`,
      sequence_number: sequence_number++,
      ...fields,
    });
    const inItem = (type: string, fields: Json): Json =>
      event(type, { item_id, output_index: output.length, ...fields });
    const added = (item: Json): Json => {
      item_id = item.id;
      if (item.type !== "reasoning") {
        reasoning.next ??= item;
        this.reasoningOf.set(item.id, reasoningId);
      }
      return event("output_item.added", { output_index: output.length, item });
    };
    const done = (item: Json): Json => event("output_item.done", { output_index: output.push(item) - 1, item });

    yield event("created", { response: { ...response, status: "in_progress", output: [] } });
    // The ciphertext that opens the item is a stump, which the API does not take back.
    yield added({ id: reasoningId, type: "reasoning", summary: [], encrypted_content: atItemEnd.slice(0, 16) });
    yield inItem("reasoning_summary_part.added", { summary_index: 0, part: { ...summary, text: "" } });
    for (const delta of deltas(thought, stallsIn === "thought")) {
      yield inItem("reasoning_summary_text.delta", { summary_index: 0, delta });
    }
    yield inItem("reasoning_summary_text.done", { summary_index: 0, text: thought });
    yield inItem("reasoning_summary_part.done", { summary_index: 0, part: summary });
    this.reasonings.set(reasoningId, reasoning);
    yield done({ id: reasoningId, type: "reasoning", summary: [summary], encrypted_content: atItemEnd });
    if (text) {
      const phase = calls.length ? "commentary" : "final_answer";
      const message = { id: newId("msg_"), type: "message", role: "assistant", phase };
      const part = { type: "output_text", annotations: [], text };
      yield added({ ...message, status: "in_progress", content: [] });
      yield inItem("content_part.added", { content_index: 0, part: { ...part, text: "" } });
      for (const delta of deltas(text, stallsIn === "text"))
        yield inItem("output_text.delta", { content_index: 0, delta });
      yield inItem("output_text.done", { content_index: 0, text });
      yield inItem("content_part.done", { content_index: 0, part });
      yield done({ ...message, status: "completed", content: [part] });
    }
    for (const { name, input } of calls) {
      const call = { id: newId("fc_"), type: "function_call", call_id: newId("call_"), name };
      const json = JSON.stringify(input);
      yield added({ ...call, status: "in_progress", arguments: "" });
      for (const delta of deltas(json, stallsIn === "call")) yield inItem("function_call_arguments.delta", { delta });
      yield inItem("function_call_arguments.done", { arguments: json });
      yield done({ ...call, status: "completed", arguments: json });
    }
    const whole = {
      ...response,
      status: "completed",
      output: output.with(0, { ...output[0], encrypted_content: atResponseEnd }),
      usage: { input_tokens: 25, output_tokens: 40, total_tokens: 65 },
    };
    yield event("completed", { response: whole });
    return whole;
  }
}
