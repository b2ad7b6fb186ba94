"""A conversation in words that are the same for a view and for each framework's own record."""

import json
from contextlib import suppress


class Transcript:
    def __init__(self):
        self.lines, self._waiting = [], []

    def say(self, speaker, text):
        """The speaker is `user`, `assistant` or `reasoning`. Pieces of one reply are joined."""
        if speaker != "user" and self.lines and self.lines[-1][0] == speaker:
            self.lines[-1][1] += text
        elif text:
            self.lines.append([speaker, text])

    def call(self, id, name, arguments):
        self.lines.append(["call", name, parsed(arguments)])
        self._waiting.append((id, self.lines[-1]))

    def result(self, id, output):
        """It joins the line of the earliest call that waits under this id."""
        index = [waiting for waiting, _ in self._waiting].index(id)
        self._waiting.pop(index)[1].append(parsed(output))


def parsed(value):
    with suppress(TypeError, ValueError):
        return json.loads(value)
    return value


def of_chat(viewer):
    told = Transcript()
    for node in viewer.nodes():
        match node["kind"], node["data"]:
            case "user", {"text": text}:
                told.say("user", text)
            case "assistant", {"blocks": blocks}:
                for block in blocks:
                    told.say(block["type"].replace("text", "assistant"), block["text"])
            case "tool", call:
                told.call(node["key"], call["name"], call["arguments"])
                if output := call.get("error") or call.get("result", {}).get("text"):
                    told.result(node["key"], output)
    return told.lines
