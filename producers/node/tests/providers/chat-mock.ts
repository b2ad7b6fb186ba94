// A server of Chat Completions. Servers differ in the field that carries reasoning, so here the model's name is that field.
import { chatFaults, REASONING_FIELDS } from "./chat-rules.js";
import { canonical, type Json, objectOf, objectsOf, partsOf, stringOf } from "./json.js";
import { callLine, type Mock, newId, newSecret } from "./mock.js";
import { fault, type Faults } from "./rules.js";
import { deltas, type Reply } from "./script.js";

/** A message has its reasoning, but for a signature in `extra_content`, which is on its first call if it has one. */
function reasoningIn(message: Json, field: string): unknown {
  return message[field] ?? objectsOf(message.tool_calls)[0]?.[field];
}

export class ChatMock implements Mock {
  /** Each reasoning that was issued whole, and the thought behind it. */
  private readonly thoughts = new Map<string, string>();
  private readonly reasoningOfCall = new Map<unknown, string>();

  *faults(body: Json): Faults {
    const messages = objectsOf(body.messages);
    yield* chatFaults(messages);
    for (const message of messages) {
      for (const field of REASONING_FIELDS.filter((field) => reasoningIn(message, field) != null)) {
        if (field !== body.model) yield fault("reasoning is in a field that this model does not take", field);
        else if (!this.thoughts.has(canonical(reasoningIn(message, field)))) {
          yield fault("reasoning was never issued", reasoningIn(message, field));
        }
      }
      for (const { id } of objectsOf(message.tool_calls)) {
        const issued = this.reasoningOfCall.get(id);
        if (issued && issued !== canonical(reasoningIn(message, stringOf(body.model)))) {
          yield fault("a call has lost its reasoning", id);
        }
      }
    }
  }

  transcript(body: Json): string[] {
    return objectsOf(body.messages).flatMap((message) => {
      const thought = this.thoughts.get(canonical(reasoningIn(message, stringOf(body.model))));
      const speaker = message.role === "tool" ? "result" : stringOf(message.role);
      return [
        ...(thought ? [`thought: ${thought}`] : []),
        ...partsOf(message.content || []).map(({ image_url, text }) =>
          image_url ? `image: ${stringOf(objectOf(image_url).url)}` : `${speaker}: ${stringOf(text)}`,
        ),
        ...objectsOf(message.tool_calls)
          .map((call) => objectOf(call.function))
          .map((call) => callLine(stringOf(call.name), stringOf(call.arguments))),
      ];
    });
  }

  *respond(body: Json, { thought, text, calls = [], stallsIn }: Reply): Generator<Json, Json> {
    const field = stringOf(body.model);
    const completion = { id: newId("chatcmpl-"), created: 1_800_000_000, model: field };
    const chunkOf = (fields: Json): Json => ({ ...completion, object: "chat.completion.chunk", ...fields });
    const chunk = (delta: Json, finish_reason: string | null = null): Json =>
      chunkOf({ choices: [{ index: 0, delta, finish_reason }] });

    yield chunk({ role: "assistant", content: "" });
    let reasoning: unknown = thought;
    const pieces = deltas(thought, stallsIn === "thought");
    if (field === "reasoning_details") {
      const [detail, signature] = [{ type: "reasoning.text", format: "anthropic-claude-v1", index: 0 }, newSecret()];
      for (const piece of pieces) yield chunk({ [field]: [{ ...detail, text: piece }] });
      yield chunk({ [field]: [{ ...detail, signature }] });
      reasoning = [{ ...detail, text: thought, signature }];
    } else if (field === "extra_content") {
      reasoning = { google: { thought_signature: newSecret() } };
      if (!calls.length) yield chunk({ [field]: reasoning });
    } else {
      for (const piece of pieces) yield chunk({ [field]: piece });
    }
    this.thoughts.set(canonical(reasoning), thought);
    if (text) for (const content of deltas(text, stallsIn === "text")) yield chunk({ content });

    const isOnCall = field === "extra_content" && calls.length > 0;
    const tool_calls: Json[] = [];
    for (const [index, { name, input }] of calls.entries()) {
      // Some servers name calls like this, and Anthropic takes no such id.
      const id = `functions.${name}:${this.reasoningOfCall.size}`;
      const call = { id, type: "function", ...(isOnCall && index === 0 && { [field]: reasoning }) };
      const json = JSON.stringify(input);
      this.reasoningOfCall.set(id, canonical(reasoning));
      yield chunk({ tool_calls: [{ index, ...call, function: { name, arguments: "" } }] });
      for (const piece of deltas(json, stallsIn === "call")) {
        yield chunk({ tool_calls: [{ index, function: { arguments: piece } }] });
      }
      tool_calls.push({ ...call, function: { name, arguments: json } });
    }
    const finish_reason = calls.length ? "tool_calls" : "stop";
    const usage = { prompt_tokens: 25, completion_tokens: 40, total_tokens: 65 };
    yield chunk({}, finish_reason);
    yield chunkOf({ choices: [], usage });
    const message = {
      role: "assistant",
      content: text ?? null,
      ...(!isOnCall && { [field]: reasoning }),
      ...(calls.length > 0 && { tool_calls }),
    };
    return { ...completion, object: "chat.completion", choices: [{ index: 0, message, finish_reason }], usage };
  }
}
