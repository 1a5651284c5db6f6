"""The results of a SPARQL query, with terms spelled as they are in the RDF that they came from.

Results in CSV have lost their languages and datatypes, and are read as any table is.
"""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from pyoxigraph import Literal, QueryResultsFormat, QuerySolutions, parse_query_results

from kgeval_spark.errors import InputError
from kgeval_spark.files.columns import NAMED, TRIPLE, USUAL, Columns, Wanted, typed_names
from kgeval_spark.files.formats.base import Reader, TextReader, whole_file
from kgeval_spark.files.formats.json_documents import document_keys, read_documents
from kgeval_spark.files.formats.rdf.grammar import parse_term
from kgeval_spark.files.formats.xml_documents import root_of
from kgeval_spark.files.rdf import reason_of, term_of
from kgeval_spark.files.text import BadRow, Record, decoded, fault_in
from kgeval_spark.identity import PADDING

_HEADER = re.compile(r"\s*[?$]\w+ *(?:\t *[?$]\w+ *)+\t*[\r\n]\s*")
_NOT_RESULTS = "these are not the results of a SELECT query."
Solutions = tuple[list[str], Iterable[list[str]]]
"""The variables, and each solution's terms in Turtle's syntax, where an unbound one is empty."""


@dataclass(frozen=True)
class SparqlTsv(TextReader):
    variables: tuple[str, ...]

    def scan(self, source: str, lines: Iterable[bytes], at_start: bool = True) -> Iterator[Record | BadRow]:
        for number, line in enumerate(decoded(source, lines), 1):
            if not line.strip():
                continue
            if not line.lstrip().startswith(("?", "$")):
                yield _row(number, self.columns, [cell.strip() for cell in line.split("\t")])
            elif _variables_in(line) != self.variables:  # pages of results that were joined repeat theirs
                raise InputError(source, "the header is repeated with other variables. Split it.", number)


@dataclass(frozen=True)
class SparqlDocument(Reader):
    solutions: Callable[[str], Solutions]

    def records(self, path: str) -> Iterator[Record | BadRow]:
        return (_row(None, self.columns, terms) for terms in self.solutions(path)[1])


def tsv_reader(source: str, lines: Iterable[str], wanted: Wanted, given: Columns) -> SparqlTsv:
    header = next((line for line in lines if line.strip()), "")
    if not header.lstrip().startswith(("?", "$")):
        raise InputError(source, "SPARQL's results start with their variables, such as ?s.", 1)
    return SparqlTsv(_columns(source, variables := _variables_in(header), wanted, given), variables)


def json_reader(source: str, lines: Iterable[str], wanted: Wanted, given: Columns) -> SparqlDocument:
    return SparqlDocument(_columns(source, _from_json(source)[0], wanted, given), _from_json)


def xml_reader(source: str, lines: Iterable[str], wanted: Wanted, given: Columns) -> SparqlDocument:
    return SparqlDocument(_columns(source, _from_xml(source)[0], wanted, given), _from_xml)


def is_tsv(start: str) -> bool:
    """Some tools put such a header over plain text."""
    header = _HEADER.match(start)
    return bool(header and re.match(r'(?:[^\r\n]*\t)?(?:[<"]|_:)', start[header.end() :]))


def is_json(start: str) -> bool:
    return bool(document_keys(start) & {"head", "results"} and re.search(r'"(vars|bindings)"\s*:', start))


def is_xml(start: str) -> bool:
    return root_of(start) == "sparql"


def _variables_in(header: str) -> tuple[str, ...]:
    return tuple(name[1:] for name in header.split())


def _columns(source: str, variables: Sequence[str], wanted: Wanted, given: Columns) -> tuple[str, ...]:
    if list(wanted) == [NAMED] and len(variables) == len(NAMED) and given == USUAL:
        is_reversed = re.search("(?i)(name|label|title)$", variables[0])
        return NAMED[::-1] if is_reversed else NAMED
    if given.triple:
        given = Columns(triple=tuple(name.lstrip("?") for name in given.triple))
    return typed_names(source, variables, wanted, given)


def _row(line: int | None, columns: Sequence[str], terms: Sequence[str]) -> Record | BadRow:
    text, width = "\t".join(terms), len(columns)
    if fault := fault_in(text):
        return BadRow(line, fault, text)
    if len(terms) < width or any(terms[width:]):
        return BadRow(line, f"the row has {len(terms)} fields and the header has {width}.", text)
    try:
        return Record(line, list(map(_cell, columns, terms)))
    except SyntaxError as error:
        return BadRow(line, f"a value is not an RDF term ({reason_of(error)}).", text)


def _cell(column: str, text: str) -> str:
    """Outside the triple a literal is its text alone, so that a number can be a signal."""
    if not text or text.startswith("_:"):  # Virtuoso's labels are not Turtle's
        return text
    term = parse_term(text)
    is_value = isinstance(term, Literal) and column not in (*TRIPLE, *NAMED)
    return term.value.strip(PADDING) if is_value else term_of(term)


def _from_json(path: str) -> Solutions:
    """Oxigraph's parser for this format refuses the file for one term such as `"x"@zh-classical`."""
    pages = [page for _, page in read_documents(path)]
    try:
        variables = [str(name) for name in pages[0]["head"]["vars"]]
        if any(set(page["head"]["vars"]) != set(variables) for page in pages):
            raise InputError(path, "its results are of queries with different variables. Split it.")
        solutions = (solution for page in pages for solution in page["results"]["bindings"])
        return variables, [[_as_turtle(one.get(name)) for name in variables] for one in solutions]
    except (LookupError, TypeError, AttributeError):
        raise InputError(path, _NOT_RESULTS) from None


def _as_turtle(term: dict[str, Any] | None) -> str:
    if term is None:
        return ""
    kind, value = term["type"], term["value"]
    if kind == "triple":
        return f"<<( {' '.join(_as_turtle(value[part]) for part in TRIPLE)} )>>"
    if kind in ("uri", "bnode"):
        return f"<{value}>" if kind == "uri" else f"_:{value}"
    text = json.dumps(value, ensure_ascii=False)  # JSON's escapes are Turtle's too
    if language := term.get("xml:lang"):
        return f"{text}@{language}" + (f"--{term['its:dir']}" if "its:dir" in term else "")
    return f"{text}^^<{term['datatype']}>" if "datatype" in term else text


def _from_xml(path: str) -> Solutions:
    try:
        results = parse_query_results(whole_file(path), QueryResultsFormat.XML)
        if not isinstance(results, QuerySolutions):
            raise InputError(path, _NOT_RESULTS)
        variables = [variable.value for variable in results.variables]
        return variables, [["" if term is None else str(term) for term in one] for one in results]
    except SyntaxError as error:
        raise InputError(path, f"these are not SPARQL's results in XML ({reason_of(error)}).") from None
