"""Gemini's `streamGenerateContent`, with thought signatures and calls that have no ids."""

import json
from itertools import groupby
from uuid import uuid4

from aiohttp import web

from .script import INPUT_TOKENS, OUTPUT_TOKENS, new_seal, reply_to, require, words_of

FOREIGN = "skip_thought_signature_validator"
THOUGHT_TOKENS = 10


def each(key, parts):
    return [part[key] for part in parts if key in part]


def signature_of(part):
    """The API takes either alphabet of base64."""
    return part.get("thoughtSignature", "").replace("-", "+").replace("_", "/")


class Gemini:
    content_type = "text/event-stream"

    def __init__(self):
        # The call that each signature came with, if it came with one.
        self._signed = {signature_of({"thoughtSignature": FOREIGN}): None}

    def reply_to(self, body):
        # The SDK's chat sends each chunk back as a content of its own.
        turns = [
            (role, [part for content in contents for part in self._parts_of(content)])
            for role, contents in groupby(body["contents"], lambda it: it.get("role"))
        ]
        require(turns[0][0] == turns[-1][0] == "user", "the user must begin and end")
        prompt, has_results, unsigned, calls = None, False, False, []
        for role, parts in turns:
            results = each("functionResponse", parts)
            asked, answered = ([it["name"] for it in side] for side in (calls, results))
            require(asked == answered, f"the calls {asked} have the results {answered}")
            require(
                all(isinstance(it["response"], dict) for it in results), "a result is no object"
            )
            has_results |= bool(results)
            for text in each("text", parts) if role == "user" else []:
                # ADK retells what other agents did, in lines that begin with their names.
                if text.startswith(("For context:", "[")):
                    has_results |= "returned result" in text
                else:
                    prompt, has_results, unsigned = text, False, False
            calls = each("functionCall", parts)
            first = next((part for part in parts if "functionCall" in part), None)
            unsigned |= bool(first) and not signature_of(first)
        require(not unsigned, "a call of the current turn has lost its signature")
        return reply_to(prompt, has_results)

    def _parts_of(self, content):
        require(content.get("role") in ("user", "model"), "a role is unknown")
        require(content.get("parts"), "a content has no parts")
        for part in content["parts"]:
            if signature := signature_of(part):
                require(signature in self._signed, "a signature was never issued")
                call = self._signed[signature]
                sent = {key: part.get("functionCall", {}).get(key) for key in call or ()}
                require(sent == (call or {}), "a signature has left its call")
            else:
                require(part and part.get("text") != "", "a part is empty")
        return content["parts"]

    def refusal(self, reason):
        error = {"code": 400, "message": reason, "status": "INVALID_ARGUMENT"}
        return web.json_response({"error": error}, status=400)

    def frames(self, reply):
        response = {"responseId": uuid4().hex, "modelVersion": "mock"}

        def frame(parts, usage, **ending):
            candidate = {"content": {"role": "model", "parts": parts}, "index": 0, **ending}
            usage = {"promptTokenCount": INPUT_TOKENS, **usage}
            chunk = {"candidates": [candidate], "usageMetadata": usage, **response}
            return f"data: {json.dumps(chunk)}\r\n\r\n".encode()

        for word in words_of(reply.thought):
            yield frame([{"text": word, "thought": True}], {})
        for word in words_of(reply.text, reply.stalls):
            yield frame([{"text": word}], {})
        if reply.stalls:
            return
        calls = [{"functionCall": {"name": name, "args": args}} for name, args in reply.calls]
        first, *others = calls or [{"text": ""}]
        first["thoughtSignature"] = new_seal()
        self._signed[first["thoughtSignature"]] = first.get("functionCall")
        usage = {
            "candidatesTokenCount": OUTPUT_TOKENS - THOUGHT_TOKENS,
            "thoughtsTokenCount": THOUGHT_TOKENS,
            "totalTokenCount": INPUT_TOKENS + OUTPUT_TOKENS,
        }
        yield frame([first, *others], usage, finishReason="STOP")
