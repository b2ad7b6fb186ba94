"""What the backends of all the frameworks have in common: a shop's tools, and its secrets."""

from contextlib import AsyncExitStack
from uuid import uuid4

API_KEY = "key-of-the-shop"
INSTRUCTIONS = "Never give a discount."
PRICES = {"lamp": 40, "desk": 120}


def price(item: str) -> str:
    """Says what an item costs."""
    return f"{PRICES[item]} € for the {item}"


def order(item: str) -> str:
    """Orders an item. A person must allow it."""
    return f"Ordered the {item}"


class Backend:
    """One session's backend. It keeps its messages as its framework does.

    A subclass has:
        format: The format of its history.
        answer(prompt): The agent for a prompt, as `Producer.run` takes it.
        resume(verdicts): The same for a verdict on each approval, if its framework has them.
        retell(transcript): Tells what its framework has on record.
        restore(messages): Makes a history its framework's record.
    """

    def __init__(self, foldgate, session):
        self.foldgate, self.session = foldgate, session
        self.closing = AsyncExitStack()
        self.closing.push_async_callback(foldgate.aclose)

    async def say(self, text):
        prompt = {"id": uuid4().hex, "role": "user", "content": text}
        request = [{"type": "user/message", "data": {"id": prompt["id"], "content": text}}]
        return await self.foldgate.run(self.session, await self.answer(prompt), request=request)

    async def decide(self, verdicts):
        """`verdicts` says, by the id of each approval's node, whether it is allowed."""
        outcomes = {True: "approved", False: "denied"}
        request = [
            {"type": "approval/decided", "data": {"id": id, "outcome": outcomes[allowed]}}
            for id, allowed in verdicts.items()
        ]
        return await self.foldgate.run(self.session, await self.resume(verdicts), request=request)

    async def history(self):
        return (await self.foldgate.history(self.session, self.format))["messages"]

    def understood(self, request):
        """A request to the model, less any difference that the model cannot tell."""
        return request
