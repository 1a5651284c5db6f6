"""Know an XML document by its first element."""

import re

_ROOT = re.compile(
    r"(?:\s|<\?.*?\?>|<!--.*?-->|<!DOCTYPE[^>\[]*(?:\[.*?\]\s*)?>)*+<(?:[\w.-]+:)?([\w.-]+)[\s>]", re.DOTALL
)


def root_of(start: str) -> str | None:
    """Return its name without a prefix."""
    return match[1] if (match := _ROOT.match(start)) else None
