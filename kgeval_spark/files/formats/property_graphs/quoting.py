"""Early versions of GraphRAG and LightRAG kept the quotes that their prompt put around each value."""

from collections.abc import Callable, Collection


def unquoter(names: Collection[str]) -> Callable[[str], str]:
    """Return what cleans a value, in a graph whose entities have these names."""
    quoted = sum(name.startswith('"') for name in names)
    return _unquoted if 2 * quoted > len(names) else str.strip


def _unquoted(text: str) -> str:
    """A model sometimes leaves out the closing one."""
    text = text.strip()
    return (text[1:].removesuffix('"').strip() or text) if text.startswith('"') else text
