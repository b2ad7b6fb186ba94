"""Writes an agent's runs to Foldgate's logs, through Redis or a gateway."""

from ._history import History, HistoryFormat
from ._lanes import Pipe
from ._log import WriteError
from ._producer import Producer
from ._pydantic_ai import pydantic_ai_events
from ._requests import ag_ui_request, ai_sdk_request
from ._run import Write

__all__ = [
    "History",
    "HistoryFormat",
    "Pipe",
    "Producer",
    "Write",
    "WriteError",
    "ag_ui_request",
    "ai_sdk_request",
    "pydantic_ai_events",
]
