"""Paths as the description writes them, and as patterns for the hub's router."""

import re

API = "/api/hubslice"
_PATTERNS = {"user": "([^/]+)", "id": "([0-9]{1,9})", "run": "([0-9a-zA-Z-]{1,64})"}


def pattern_of(path: str) -> str:
    """From a path such as `/users/{user}/quota`."""
    return re.sub(r"{(\w+)}", lambda found: _PATTERNS[found[1]], path.replace(".", r"\."))
