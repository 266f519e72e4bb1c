"""A hash of a script's functions and data, so that no verdict of an earlier version of them is reused."""

import hashlib
import secrets
from collections.abc import Callable, Iterable
from typing import Any

import cloudpickle

from .._packing import packed


def fingerprint_of(functions: Iterable[Callable[..., Any]], data: Any) -> str:
    """Covers what would travel with each function, and all that its pickle holds. What has no pickle is never equal."""
    hasher = hashlib.sha256()
    try:
        for function in functions:
            target, files = packed(function, {})
            hasher.update(cloudpickle.dumps((target, files, function)))
        hasher.update(cloudpickle.dumps(data))
    except Exception:
        return unique_fingerprint()
    return hasher.hexdigest()


def unique_fingerprint() -> str:
    return secrets.token_hex()
