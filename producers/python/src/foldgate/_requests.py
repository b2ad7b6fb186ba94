"""What a chat library's request says of the person: a prompt, an edit, a regenerate, an answer."""

import re
from collections.abc import Callable
from itertools import takewhile
from typing import Any

from ._events import AGAIN_FIELD, Event, Fields, fields_of, find
from ._request_key import Subject, with_key


def ai_sdk_request(
    body: Event, *, name: str | None = None, by: str | None = None, discard: bool = False
) -> list[Fields]:
    """The events for the body that the AI SDK's `useChat` posts.

    `name` and `by` say who wrote its prompt and who answered its approvals, as the backend knows
    it. A body could say anything. With `discard`, an edit or a regenerate keeps no version of
    what it replaces.
    """
    check_options(discard, name=name, by=by)
    request = fields_of(body)
    if not (messages := messages_of(request)):
        raise ValueError("the request has no messages")
    last = messages[-1]
    parts = records(last.get("parts"))
    regenerates = request.get("trigger") == "regenerate-message"
    if last.get("role") == "user":
        # A prompt that the client read from a view is in the log already, and its copy lacks data
        # parts and large files.
        if regenerates and find(last, ("metadata", "foldgate", "logged")) is True:
            return [{**it, AGAIN_FIELD: True} for it in rewind(request.get("messageId"), discard)]
        content = [part for part in parts if is_content(part)]
        # The prompt before this one may have several answers, side by side.
        answers = trailing(messages[:-1], lambda message: message.get("role") != "user")
        cancelled = [event for answer in answers for event in passed_over(answer, by)]
        return [*rewind(last.get("id"), discard), *cancelled, prompt(last, content, name)]
    if regenerates:
        return rewind(request.get("messageId"), discard)
    # Earlier steps were complete before the model was last asked.
    last_step = trailing(parts, lambda part: part.get("type") != "step-start")
    events = [event for part in last_step for event in answers_in(part, by)]
    subjects = [subject for part in last_step if (subject := subject_of(part))]
    history = ids_in(messages, last, calls_in_parts)
    return with_key(events, [["message", last.get("id")], *subjects], history)


def is_content(part: Fields) -> bool:
    """Foldgate's own data parts only describe a view."""
    kind = text_of(part.get("type")) or ""
    return kind in ("text", "file") or bool(re.match("data-(?!foldgate-)", kind))


def calls_in_parts(message: Fields) -> list[object]:
    ids = (part.get("toolCallId") for part in records(message.get("parts")))
    return [call_id for call_id in ids if call_id is not None]


def subject_of(part: Fields) -> Subject | None:
    """A result counts even if it is not logged again, since tabs differ in which they read."""
    match part:
        case {"state": "approval-responded", "approval": {**approval}}:
            return ["approval", approval.get("id"), part.get("toolCallId")]
        case {"state": "output-available" | "output-error"}:
            return ["result", part.get("toolCallId")]
    return None


def passed_over(message: Fields, by: str | None) -> list[Fields]:
    """A person who writes a prompt in place of an answer has moved on, so its questions go.

    That includes one whose answer the client held back for the others. An answer that the log has
    still stands.
    """
    return [
        decided(part["approval"].get("id"), "cancelled", by)
        for part in records(message.get("parts"))
        if part.get("state") in ("approval-requested", "approval-responded")
        and isinstance(part.get("approval"), dict)
    ]


def answers_in(part: Fields, by: str | None) -> list[Fields]:
    answer = []
    if isinstance(approval := part.get("approval"), dict):
        outcome = "approved" if approval.get("approved") else "denied"
        answer = [decided(approval.get("id"), outcome, by, approval.get("reason"))]
    if part.get("state") == "approval-responded":
        return answer
    if not (event := result_in(part)):
        return []
    # A client may approve a call and run it, all before it posts.
    return [*answer, event] if find(part, ("approval", "approved")) is True else [event]


def result_in(part: Fields) -> Fields | None:
    # The SDK's own client posts the server's results too, which must come back no poorer.
    metadata = given(providerMetadata=part.get("resultProviderMetadata"))
    call = {"toolCallId": part.get("toolCallId"), **metadata}
    match part:
        # A result that the client read from a view is in the log, and its copy may be cut short.
        case {"providerExecuted": True} | {"toolMetadata": {"foldgate": _}}:
            return None
        case {"state": "output-available"}:
            output = {"output": part.get("output"), **given(preliminary=part.get("preliminary"))}
            return {"type": "tool-output-available", **call, **output}
        case {"state": "output-error"}:
            return {"type": "tool-output-error", **call, "errorText": part.get("errorText")}
    return None


def ag_ui_request(
    run_input: Event, *, name: str | None = None, by: str | None = None, discard: bool = False
) -> list[Fields]:
    """The events for an AG-UI `RunAgentInput`.

    The options are as for `ai_sdk_request`. `name` replaces one that the prompt has itself.
    """
    check_options(discard, name=name, by=by)
    request = fields_of(run_input)
    messages = messages_of(request)
    resume = records(request.get("resume"))
    answers = [
        decided(it.get("interruptId"), outcome_of(it), by, find(it, ("payload", "reason")))
        for it in resume
    ]
    resumes = answers or find(request, ("forwardedProps", "command", "resume")) is not None
    last = messages[-1] if messages else {}
    has_prompt = last.get("role") == "user"
    results = client_results(messages[:-1] if has_prompt else messages, request.get("tools"))
    events = [*answers, *results]
    if has_prompt:
        # A request that answers an interrupt may end with the old prompt, and doesn't ask it again.
        edit = [] if resumes else rewind(last.get("id"), discard)
        asked = prompt(last, last.get("content"), name or last.get("name"))
        events = [*answers, *edit, *results, asked]
    # The same messages come again when a prompt is edited, or when `command.resume` answers the
    # next interrupt.
    if not answers and (has_prompt or resumes):
        return events
    return with_ag_ui_key(events, messages, resume)


def with_ag_ui_key(
    events: list[Fields], messages: list[Fields], answers: list[Fields]
) -> list[Fields]:
    def calls_of(message: Fields) -> list[object]:
        return [call.get("id") for call in records(message.get("toolCalls"))]

    # Each tab makes up its own ids for results, so the message that counts is the one before them.
    spoken = [message for message in messages if message.get("role") in ("user", "assistant")]
    message = (spoken or messages or [{}])[-1]
    subjects: list[Subject] = [
        ["message", message.get("id"), *calls_of(message)],
        *(["approval", it.get("interruptId")] for it in answers),
        *(["result", it.get("toolCallId")] for it in trailing_results(messages)),
    ]
    return with_key(events, subjects, ids_in(messages, message, calls_of))


def without_own_rewind(request: list[Event]) -> list[Event]:
    """The request of a run that goes beside others.

    A rewind from its own prompt, or from the answer to that, would end them, and remove their
    answers. The prompt alone does nothing if it shows already, and is an edit if it has changed.
    """

    def field(event: Event, kind: str, name: str) -> object:
        return find(event, ("data", name)) if find(event, ("type",)) == kind else None

    prompts = [it for event in request if (it := field(event, "user/message", "id")) is not None]
    return [
        event
        for event in request
        if not find(event, (AGAIN_FIELD,)) and field(event, "chat/rewind", "from") not in prompts
    ]


def client_results(messages: list[Fields], tools: Any) -> list[Fields]:
    """The results that end the list, less those of the server's tools, which the log has."""
    names = [tool.get("name") for tool in records(tools)]
    calls = [call for message in messages for call in records(message.get("toolCalls"))]
    servers = [call.get("id") for call in calls if find(call, ("function", "name")) not in names]
    results = trailing_results(messages)
    return [result(message) for message in results if message.get("toolCallId") not in servers]


def trailing_results(messages: list[Fields]) -> list[Fields]:
    return trailing(messages, lambda message: message.get("role") == "tool")


def ids_in(
    messages: list[Fields], message: Fields, calls_of: Callable[[Fields], list[object]]
) -> list[object]:
    """The ids of the messages that share this one's, and those of their calls."""
    own = message.get("id") or ""
    namesakes = (each for each in messages if (each.get("id") or "") == own)
    return [it for each in namesakes for it in (own, *calls_of(each))]


def outcome_of(answer: Fields) -> str:
    match answer:
        case {"status": "cancelled"}:
            return "cancelled"
        case {"payload": {"approved": bool(approved)}}:
            return "approved" if approved else "denied"
    return "resolved"


def result(message: Fields) -> Fields:
    data = {"id": message.get("id"), "callId": message.get("toolCallId")}
    failure = {"isError": True, "error": message["error"]} if message.get("error") else {}
    return {"type": "tool/result", "data": {**data, "content": message.get("content"), **failure}}


def messages_of(request: Fields) -> list[Fields]:
    if not isinstance(request.get("messages"), list):
        raise ValueError("the request has no list of `messages`; pass its whole body")
    return records(request["messages"])


def records(items: Any) -> list[Fields]:
    return [item for item in items if isinstance(item, dict)] if isinstance(items, list) else []


def trailing(items: list[Fields], fits: Callable[[Fields], bool]) -> list[Fields]:
    return list(takewhile(fits, reversed(items)))[::-1]


def rewind(message_id: object, discard: bool) -> list[Fields]:
    """It sets the old answer aside on an edit or a regenerate. A new prompt has none."""
    data = {"from": message_id} | ({"discard": True} if discard else {})
    return [{"type": "chat/rewind", "data": data}] if isinstance(message_id, str) else []


def prompt(message: Fields, content: object, name: object) -> Fields:
    more = given(name=text_of(name), metadata=own_of(message.get("metadata")))
    return {"type": "user/message", "data": {"id": message.get("id"), "content": content, **more}}


def own_of(metadata: object) -> object:
    """A message's metadata, without what Foldgate's client keeps there for itself."""
    if not isinstance(metadata, dict) or "foldgate" not in metadata:
        return metadata
    return {name: value for name, value in metadata.items() if name != "foldgate"} or None


def decided(approval_id: object, outcome: str, by: str | None, reason: object = None) -> Fields:
    more = given(by=by, answer=text_of(reason))
    return {"type": "approval/decided", "data": {"id": approval_id, "outcome": outcome, **more}}


def text_of(value: object) -> str | None:
    """Anything but text in such a field would make the whole event a bad one."""
    return value if isinstance(value, str) and value else None


def given(**fields: object) -> Fields:
    return {name: value for name, value in fields.items() if value is not None}


def check_options(discard: object, **sender: object) -> None:
    if not isinstance(discard, bool):
        raise ValueError("`discard` must be True or False")
    for field, value in sender.items():
        if value is not None and not text_of(value):
            raise ValueError(f"`{field}` must be a text that is not empty")
