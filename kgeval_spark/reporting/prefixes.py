"""Write IRIs with prefixes, so that the part which names a thing has room."""

import re
from collections.abc import Iterable
from itertools import count

from kgeval_spark.rules.names import KNOWN_PREFIXES

_KNOWN = {namespace: prefix for prefix, namespace in KNOWN_PREFIXES.items()}
_NAMESPACE = re.compile(r"https?://(?:www\.)?([^/#\s]+)(\S*)[/#](?=[^/#\s]+\Z)")
_MOST = 200


class Prefixes:
    """Only well-known namespaces and those of predicates get one, since another address may be a value."""

    def __init__(self, predicates: Iterable[str]) -> None:
        self._prefixes = dict(_KNOWN)
        self.used: dict[str, str] = {}
        """The namespaces that `shorten` has replaced, by prefix."""
        for found in filter(None, map(_NAMESPACE.match, predicates)):
            known = found[0] in self._prefixes or found[0].startswith(tuple(_KNOWN))
            if not known and len(self._prefixes) < _MOST:
                self._prefixes[found[0]] = self._new_prefix(*found.groups())
        longest_first = "|".join(map(re.escape, sorted(self._prefixes, key=len, reverse=True)))
        self._pattern = re.compile(rf"(?<![\w/=])(?:{longest_first})(?=\S)")

    def shorten(self, text: str) -> str:
        return self._pattern.sub(self._replace, text)

    def _replace(self, found: re.Match[str]) -> str:
        prefix = self._prefixes[found[0]]
        self.used[prefix] = found[0]
        return f"{prefix}:"

    def _new_prefix(self, host: str, path: str) -> str:
        stem = ["ns", *re.findall("[a-z]{2,}", f"{host.partition('.')[0]} {path}".lower())][-1][:12]
        names = (stem + str(number) * (number > 1) for number in count(1))
        return next(name for name in names if name not in self._prefixes.values())
