"""Whether a term has one of XML Schema's datatypes. A table's text has those that it is written as."""

import calendar
import re
from decimal import Decimal, InvalidOperation
from math import inf

from kgeval_spark.files.rdf import RDF, XSD, is_node, literal_of

_INTEGERS = {
    "integer": (-inf, inf),
    "nonNegativeInteger": (0, inf),
    "positiveInteger": (1, inf),
    "nonPositiveInteger": (-inf, 0),
    "negativeInteger": (-inf, -1),
    **{
        n: (-(2 ** (b - 1)), 2 ** (b - 1) - 1)
        for n, b in {"long": 64, "int": 32, "short": 16, "byte": 8}.items()
    },
    **{f"unsigned{n}": (0, 2**b - 1) for n, b in {"Long": 64, "Int": 32, "Short": 16, "Byte": 8}.items()},
}
_NUMBERS = {*_INTEGERS, "decimal", "float", "double"}
_DECIMAL = r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?"
_ZONE = r"(Z|[+-][0-9]{2}:[0-9]{2})?"
_YEAR, _MONTH = r"(?P<year>-?[0-9]{4,12})", r"(?P<month>0[1-9]|1[0-2])"
_DATE = rf"{_YEAR}-{_MONTH}-(?P<day>0[1-9]|[12][0-9]|3[01])"
_TIME = r"(([01][0-9]|2[0-3]):[0-5][0-9]:[0-5][0-9](\.[0-9]+)?|24:00:00)"
_FORMS = {
    "boolean": "(?i:true|false)|[01]",
    "decimal": _DECIMAL,
    **dict.fromkeys(("float", "double"), f"{_DECIMAL}|[+-]?INF|NaN"),
    "date": _DATE + _ZONE,
    **dict.fromkeys(("dateTime", "dateTimeStamp"), f"{_DATE}[T ]{_TIME}{_ZONE}"),
    "time": _TIME + _ZONE,
    "gYear": _YEAR + _ZONE,
    "gYearMonth": f"{_YEAR}-{_MONTH}{_ZONE}",
    "duration": r"-?P(?=.)([0-9]+Y)?([0-9]+M)?([0-9]+D)?(T(?=.)([0-9]+H)?([0-9]+M)?([0-9.]+S)?)?",
    "anyURI": r"\S+",
}


def is_literal(term: str) -> bool:
    """Whether it has a datatype or a language. Quotes alone may be a part of a name."""
    return any(literal_of(term)[1:])


def has_datatype(term: str, iri: str) -> bool | None:
    text, language, declared = literal_of(term)
    declared = RDF + "langString" if language else re.sub("^xsd:", XSD, declared)
    name = iri.removeprefix(XSD)
    if declared and declared != iri and not {name, declared.removeprefix(XSD)} <= _NUMBERS:
        return False
    if name in _INTEGERS:
        number, (least, most) = number_in(text), _INTEGERS[name]
        return number is not None and number == number.to_integral_value() and least <= number <= most
    if name in _FORMS:
        return bool((found := re.fullmatch(_FORMS[name], text)) and _is_a_day(found.groupdict()))
    return True if declared or (name == "string" and not is_node(term)) else None


def number_in(text: str) -> Decimal | None:
    try:
        return Decimal(text) if re.fullmatch(_DECIMAL, text) else None
    except InvalidOperation:  # its exponent is beyond all bounds
        return None


def _is_a_day(parts: dict[str, str]) -> bool:
    if "day" not in parts:
        return True
    # The calendar repeats after 400 years, and Python's has no year before 1.
    return int(parts["day"]) <= calendar.monthrange(2000 + int(parts["year"]) % 400, int(parts["month"]))[1]
