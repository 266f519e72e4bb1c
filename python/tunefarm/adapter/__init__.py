"""Serves a Python function over tunefarm's JSON-lines protocol.

This folder needs only NumPy, so that it can travel to workers that lack the package.
"""

from .calls import named_by
from .serving import serve

__all__ = ["named_by", "serve"]
