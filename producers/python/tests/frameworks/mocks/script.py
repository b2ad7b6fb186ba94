"""What the mocks of Gemini and Bedrock say. The Node library's mocks give the same replies."""

import base64
import os
import re
from dataclasses import dataclass

# Every response counts these tokens.
INPUT_TOKENS, OUTPUT_TOKENS = 25, 40
# Every signature begins with this word, in base64.
SEAL = "SEAL"


@dataclass
class Reply:
    thought: str
    text: str = ""
    calls: tuple = ()
    # The response goes silent halfway through its text, until its client hangs up.
    stalls: bool = False


class RefusalError(Exception):
    """Why a provider would not take a request."""


def both(tool):
    return (tool, {"item": "lamp"}), (tool, {"item": "desk"})


# For each prompt, the reply to it, and then the reply to the results of that one's calls.
SCRIPT = {
    "What do these cost?": [
        Reply("I see a lamp and a desk.", "Let me look.", both("price")),
        Reply("Add them up.", "160 € together."),
    ],
    "Order both.": [
        Reply("One order for each.", calls=both("order")),
        Reply("Only one went through.", "The lamp is on its way."),
    ],
    "Tell me a story.": [Reply("Keep it short.", "Once there was a lamp that flew.", stalls=True)],
    "Fetch the clerk.": [
        Reply("Hand it over.", calls=[("transfer_to_agent", {"agent_name": "clerk"})]),
        Reply("It is my turn.", "The clerk is here."),
    ],
    "Sum up.": [Reply("Little was bought.", "One blue lamp.")],
    "Thanks.": [Reply("We are done.", "Any time.")],
}


def require(condition, reason):
    if not condition:
        raise RefusalError(reason)


def reply_to(prompt, has_results):
    replies = SCRIPT.get(prompt, [])[has_results:]
    require(replies, "the script has no reply to this")
    return replies[0]


def words_of(text, stalls=False):
    return re.findall(r"\s*\S+\s*$|\s*\S+", text[: len(text) // 2] if stalls else text)


def new_seal():
    return SEAL + base64.b64encode(os.urandom(48)).decode()
