"""The number that a cell's text spells."""

import re
from decimal import Decimal, InvalidOperation

_NUMBER = re.compile(r"[+-]?([0-9]+[.,]?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?")
_THOUSANDS = re.compile(r"[+-]?[1-9][0-9]{0,2},[0-9]{3}")
"""Such a comma may as well part thousands as decimals."""


def number_of(text: str) -> Decimal | None:
    try:
        readable = _NUMBER.fullmatch(text) and not _THOUSANDS.fullmatch(text)
        return Decimal(text.replace(",", ".")) if readable else None
    except InvalidOperation:  # its exponent is beyond all bounds
        return None
