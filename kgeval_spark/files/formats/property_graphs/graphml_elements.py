"""The nodes and edges of a GraphML file, with their data as text.

NetworkX's reader would respell numbers, lose nested graphs and expand entities, so this one is on Expat.
"""

from dataclasses import dataclass, field
from typing import NamedTuple
from xml.parsers import expat

from kgeval_spark.errors import InputError
from kgeval_spark.files.formats.base import whole_file

_NEEDS = {"key": ("id",), "node": ("id",), "edge": ("source", "target"), "data": ("key",)}
_DRAWN_LABELS = ("NodeLabel", "EdgeLabel", "Label.Text")  # yEd's, among the markup of a shape


class Element(NamedTuple):
    line: int
    attributes: dict[str, str]
    data: dict[str, str]

    @property
    def ends(self) -> tuple[str, str]:
        return self.attributes["source"], self.attributes["target"]


@dataclass
class GraphmlElements:
    nodes: list[Element] = field(default_factory=list)
    edges: list[Element] = field(default_factory=list)
    hyperedges: list[int] = field(default_factory=list)  # their lines


def read_elements(path: str) -> GraphmlElements:
    handler = _GraphmlHandler(path)
    try:
        handler.parser.Parse(whole_file(path), True)
    except (expat.ExpatError, LookupError, ValueError) as error:  # the last two are for an odd encoding
        cause = f"this is not GraphML ({str(error).partition(': line')[0]}). Mend it, or export it again."
        raise InputError(path, cause, handler.parser.CurrentLineNumber) from None
    return handler.found


class _GraphmlHandler:
    def __init__(self, path: str) -> None:
        self.found, self._path = GraphmlElements(), path
        self._open: list[tuple[str, Element]] = []
        self._text: list[str] = []
        self._keys: list[Element] = []
        self._names: dict[tuple[str, str], str] = {}
        self.parser = expat.ParserCreate(namespace_separator=" ")
        self.parser.StartElementHandler, self.parser.EndElementHandler = self._start, self._end
        self.parser.CharacterDataHandler = self._text.append
        self.parser.EntityDeclHandler = self.parser.SkippedEntityHandler = self._entity

    def _entity(self, name: str, *_: object) -> None:
        raise self._refusal(f"it has the XML entity {name[:60]}, and those are not resolved. Write it out.")

    def _refusal(self, cause: str) -> InputError:
        return InputError(self._path, cause, self.parser.CurrentLineNumber)

    def _start(self, name: str, attributes: dict[str, str]) -> None:
        tag, element = name.rpartition(" ")[2], Element(self.parser.CurrentLineNumber, attributes, {})
        if not self._open and tag != "graphml":
            raise self._refusal(f"this is not GraphML, since it starts with <{tag[:60]}>.")
        if self._open and self._open[-1][0] in ("data", "default", ""):
            # Markup within a value is not GraphML's own.
            self._open.append(("", element))
        else:
            if lacking := [one for one in _NEEDS.get(tag, ()) if one not in attributes]:
                raise self._refusal(f"a <{tag}> has no {lacking[0]}. Add it.")
            self._open.append((tag, element))
            self._text.clear()
        if tag in _DRAWN_LABELS:
            self._text.clear()

    def _end(self, name: str) -> None:
        (tag, element), text = self._open.pop(), "".join(self._text).strip()
        if tag in ("node", "edge"):
            for key in self._keys:
                if (named := self._names.get((tag, key.attributes["id"]))) and "default" in key.data:
                    element.data.setdefault(named, key.data["default"])
            (self.found.nodes if tag == "node" else self.found.edges).append(element)
        elif tag == "hyperedge":
            self.found.hyperedges.append(element.line)
        elif tag == "key":
            self._declare(element)
        elif tag in ("default", "desc"):
            self._open[-1][1].data.setdefault("description" if tag == "desc" else tag, text)
        elif tag == "data":
            (kind, owner), id = self._open[-1], element.attributes["key"]
            if text and (named := self._names.get((kind, id), id)):
                owner.data[named] = text
        elif text and name.rpartition(" ")[2] in _DRAWN_LABELS:
            for owner in [one for kind, one in self._open if kind in ("node", "edge")][-1:]:
                owner.data.setdefault("label", text)

    def _declare(self, key: Element) -> None:
        """A drawing's key gets no name, so that its markup is left out."""
        id, scope = key.attributes["id"], key.attributes.get("for", "all")
        name = "" if "yfiles.type" in key.attributes else key.attributes.get("attr.name", id)
        self._names |= {(kind, id): name for kind in ("node", "edge") if scope in (kind, "all")}
        if "default" in key.data:
            self._keys.append(key)
