"""A client that follows one session's stream, with every target, and applies its frames."""

import asyncio
import json

from conftest import eventually, gist

TARGETS = "chat,status,tools,model,analytics,state"
QUERY = {"targets": TARGETS, "window": "all"}


class Viewer:
    def __init__(self, world):
        self.world, self.frames, self._nodes = world, [], {}

    async def follow(self, client):
        url = f"{self.world.gateway_url}/v1/sessions/s/stream"
        async with client.stream("GET", url, params=QUERY) as response:
            async for line in response.aiter_lines():
                if line.startswith("data: "):
                    self.frames.append(line)
                    self._take(json.loads(line.removeprefix("data: ")))

    def _take(self, frame):
        if "nodes" in frame:
            self._nodes = {node["key"]: node for node in frame["nodes"]}
        for op in frame.get("ops", []):
            if op["op"] == "put":
                self._nodes[op["node"]["key"]] = op["node"]
            elif op["op"] == "remove":
                self._nodes.pop(op["key"], None)
            else:
                change(self._nodes[op["key"]], op)

    async def catch_up(self):
        """Waits until the frames add up to all that has been logged."""
        logged = await asyncio.to_thread(self.world.view, **QUERY)
        await eventually(lambda: self.frames and self.nodes() == logged)

    def nodes(self, kind=None):
        nodes = sorted(self._nodes.values(), key=lambda node: (node["anchorSeq"], node["key"]))
        return [node for node in nodes if kind in (None, node["kind"])]

    def data(self, kind):
        return [node["data"] for node in self.nodes(kind)]

    def story(self):
        """The run's state, and the chat in brief, without its reasoning."""
        rows = [without_reasoning(it) for it in self.nodes() if it["target"] == "chat"]
        state = "".join(run["state"] for run in self.data("run"))
        return f"{state}: " + " | ".join(gist(it) for it in rows if it["data"].get("blocks") != [])


def without_reasoning(node):
    if node["kind"] != "assistant":
        return node
    blocks = [block for block in node["data"]["blocks"] if block["type"] != "reasoning"]
    return node | {"data": node["data"] | {"blocks": blocks}}


def change(holder, op):
    for step in op["path"].split("/")[1:]:
        parent = holder
        if isinstance(parent, list):
            key = int(step)
            if key == len(parent):
                parent.append(None)
        else:
            key = step.replace("~1", "/").replace("~0", "~")
            parent.setdefault(key, None)
        holder = parent[key]
    parent[key] = op["value"] if op["op"] == "set" else holder + op["text"]
