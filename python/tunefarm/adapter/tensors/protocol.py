"""Requests and replies, as lines of JSON."""

import faulthandler
import json
import sys
import traceback
from typing import Any, Protocol

from ..streams import take_standard_streams

Reply = dict[str, Any]
MAX_ERROR_CHARACTERS = 4000


class ProblemFault(Exception):
    """No configuration is to blame, and the campaign ends."""


class VariantFault(Exception):
    """A configuration has failed. `facts` join the reply."""

    def __init__(self, status: str, error: str, **facts: Any) -> None:
        super().__init__(error)
        self.reply = {"status": status, "error": error, **facts}


class Service(Protocol):
    """Has a method for each request, which takes the request's members as keywords."""

    def diagnose(self, error: Exception) -> Reply:
        """Returns the reply for an exception of a library or of the user's code."""


def text_of(error: BaseException) -> str:
    """Returns an exception's message, and those of its causes, where Triton puts the actual reason."""
    text = "".join(traceback.format_exception_only(error)).strip()
    cause = text_of(error.__cause__) if error.__cause__ else ""
    return (text if cause in text else f"{text}\n{cause}")[-MAX_ERROR_CHARACTERS:]


def _reply_to(service: Service, request: dict[str, Any]) -> Reply:
    try:
        return getattr(service, request.pop("do"))(**request) or {}
    except ProblemFault as error:
        return {"problem": str(error)}
    except VariantFault as error:
        return error.reply
    except Exception as error:
        return service.diagnose(error)


def answer_requests(service: Service) -> None:
    requests, replies = take_standard_streams()
    faulthandler.enable(all_threads=False)
    for line in requests:
        reply = _reply_to(service, json.loads(line))
        sys.stdout.flush()
        print(json.dumps(reply), file=replies, flush=True)
