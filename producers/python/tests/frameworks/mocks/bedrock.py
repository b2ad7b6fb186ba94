"""Bedrock's `ConverseStream`, with reasoning that is signed or redacted."""

import json
import re
import struct
import zlib
from uuid import uuid4

from aiohttp import web

from .script import INPUT_TOKENS, OUTPUT_TOKENS, new_seal, reply_to, require, words_of


def each(key, blocks):
    return [block[key] for block in blocks if key in block]


def frame(event, **fields):
    """One message of AWS's binary event stream. botocore can read these, but not write them."""

    def with_checksum(data):
        return data + struct.pack(">I", zlib.crc32(data))

    named = {":message-type": "event", ":event-type": event, ":content-type": "application/json"}
    headers = b"".join(
        struct.pack(f">B{len(name)}sBH", len(name), name.encode(), 7, len(value)) + value.encode()
        for name, value in named.items()
    )
    payload = json.dumps(fields).encode()
    prelude = with_checksum(struct.pack(">II", 16 + len(headers) + len(payload), len(headers)))
    return with_checksum(prelude + headers + payload)


class Bedrock:
    content_type = "application/vnd.amazon.eventstream"

    def __init__(self):
        self._issued = []
        # By a call's id, the reasoning that led to it.
        self._reasoning_of = {}

    def reply_to(self, body):
        messages = body["messages"]
        roles = [message["role"] for message in messages]
        expected = ["user", "assistant"] * (len(roles) // 2) + ["user"]
        require(roles == expected, "the user must begin and end, and roles must alternate")
        prompt, calls, results = None, [], []
        for message in messages:
            blocks = message["content"]
            require(blocks, "a message is empty")
            results = each("toolResult", blocks)
            asked, answered = ({it["toolUseId"] for it in side} for side in (calls, results))
            require(asked == answered, f"the calls {asked} have the results {answered}")
            texts = each("text", blocks)
            require(not (results and texts), "a message has both results and text")
            in_results = [text for it in results for text in each("text", it["content"])]
            require(all(text.strip() for text in texts + in_results), "a text is blank")
            prompt = texts[-1] if texts and message["role"] == "user" else prompt
            reasoning, calls = each("reasoningContent", blocks), each("toolUse", blocks)
            require(all(it in self._issued for it in reasoning), "reasoning was never issued")
            for call in calls:
                require("toolConfig" in body, "a call needs `toolConfig`")
                require(re.fullmatch(r"[\w-]{1,64}", call["toolUseId"]), "an id is malformed")
                issued = self._reasoning_of.get(call["toolUseId"], reasoning)
                require(reasoning == issued, "a call has lost its reasoning")
        return reply_to(prompt, bool(results))

    def refusal(self, reason):
        headers = {"x-amzn-errortype": "ValidationException"}
        return web.json_response({"message": reason}, status=400, headers=headers)

    def frames(self, reply):
        signature = new_seal()
        reasoning = [{"reasoningText": {"text": reply.thought, "signature": signature}}]
        pieces = [*({"text": word} for word in words_of(reply.thought)), {"signature": signature}]
        blocks = [(None, [{"reasoningContent": piece} for piece in pieces])]
        if len(reply.calls) > 1:
            reasoning.append({"redactedContent": new_seal()})
            blocks.append((None, [{"reasoningContent": reasoning[-1]}]))
        if reply.text:
            blocks.append((None, [{"text": word} for word in words_of(reply.text, reply.stalls)]))
        for name, arguments in reply.calls:
            start = {"toolUseId": f"tooluse_{uuid4().hex}", "name": name}
            self._reasoning_of[start["toolUseId"]] = reasoning
            deltas = [{"toolUse": {"input": word}} for word in words_of(json.dumps(arguments))]
            blocks.append(({"toolUse": start}, deltas))
        self._issued += reasoning

        yield frame("messageStart", role="assistant")
        for index, (start, deltas) in enumerate(blocks):
            if start:
                yield frame("contentBlockStart", contentBlockIndex=index, start=start)
            for delta in deltas:
                yield frame("contentBlockDelta", contentBlockIndex=index, delta=delta)
            if reply.stalls and "text" in deltas[0]:
                return
            yield frame("contentBlockStop", contentBlockIndex=index)
        yield frame("messageStop", stopReason="tool_use" if reply.calls else "end_turn")
        usage = {"inputTokens": INPUT_TOKENS, "outputTokens": OUTPUT_TOKENS}
        usage["totalTokens"] = INPUT_TOKENS + OUTPUT_TOKENS
        yield frame("metadata", usage=usage, metrics={"latencyMs": 1})
