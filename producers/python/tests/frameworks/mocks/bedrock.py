"""Bedrock's `ConverseStream`, with reasoning that is signed or redacted."""

import json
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


def deltas_of(block):
    match block:
        case {"text": text}:
            return [{"text": word} for word in words_of(text)]
        case {"toolUse": {"input": input}}:
            return [{"toolUse": {"input": word}} for word in words_of(json.dumps(input))]
        case {"reasoningContent": {"reasoningText": {"text": text, "signature": signature}}}:
            pieces = [*({"text": word} for word in words_of(text)), {"signature": signature}]
            return [{"reasoningContent": piece} for piece in pieces]
    return [block]


class Bedrock:
    content_type = "application/vnd.amazon.eventstream"

    def __init__(self):
        # The content of each reply, as it must come back.
        self._issued = []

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
            require(message["role"] == "user" or blocks in self._issued, f"{blocks} has changed")
            calls = each("toolUse", blocks)
            require("toolConfig" in body or not calls, "a call needs `toolConfig`")
        return reply_to(prompt, bool(results))

    def refusal(self, reason):
        headers = {"x-amzn-errortype": "ValidationException"}
        return web.json_response({"message": reason}, status=400, headers=headers)

    def frames(self, reply):
        thought = {"text": reply.thought, "signature": new_seal()}
        content = [{"reasoningContent": {"reasoningText": thought}}]
        if len(reply.calls) > 1:
            content.append({"reasoningContent": {"redactedContent": new_seal()}})
        if reply.text:
            content.append({"text": "".join(words_of(reply.text, reply.stalls))})
        for name, input in reply.calls:
            content.append({"toolUse": {"toolUseId": uuid4().hex, "name": name, "input": input}})
        self._issued.append(content)

        yield frame("messageStart", role="assistant")
        for index, block in enumerate(content):
            if call := block.get("toolUse"):
                start = {"toolUse": {"toolUseId": call["toolUseId"], "name": call["name"]}}
                yield frame("contentBlockStart", contentBlockIndex=index, start=start)
            for delta in deltas_of(block):
                yield frame("contentBlockDelta", contentBlockIndex=index, delta=delta)
            if reply.stalls and "text" in block:
                return
            yield frame("contentBlockStop", contentBlockIndex=index)
        yield frame("messageStop", stopReason="tool_use" if reply.calls else "end_turn")
        usage = {"inputTokens": INPUT_TOKENS, "outputTokens": OUTPUT_TOKENS}
        usage["totalTokens"] = INPUT_TOKENS + OUTPUT_TOKENS
        yield frame("metadata", usage=usage, metrics={"latencyMs": 1})
