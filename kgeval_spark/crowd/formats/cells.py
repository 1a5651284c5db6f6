"""How answers, names and times are spelled in a cell."""

import re
from datetime import UTC, datetime
from unicodedata import category

from kgeval_spark.crowd.votes import Word
from kgeval_spark.files.table import FALSE_WORDS, TRUE_WORDS

MAX_NAME_CHARS = 200
_JOINERS = "\u200c\u200d"
"""Persian and Indic names have these, which Python calls unprintable."""
_UNSURE_WORDS = (
    *("unsure", "?", "??", "???", "u", "unknown", "not sure", "uncertain", "unclear", "maybe", "idk"),
    *("dont know", "do not know", "i dont know", "i do not know", "cant tell", "cannot tell"),
    *("cant say", "cannot say", "not known", "not certain", "undecided"),
)
_WORDS: dict[str, Word] = {
    **dict.fromkeys(TRUE_WORDS, "true"),
    **dict.fromkeys((*FALSE_WORDS, "not true", "not correct"), "false"),
    **dict.fromkeys(_UNSURE_WORDS, "unsure"),
    "withdrawn": "withdrawn",
}
# U+FE0F follows a tick that was picked as an emoji.
_PLAIN = str.maketrans("_", " ", "'\u2019\ufe0f")
_FORMULA = re.compile(r"[=@\t\r\n]|[+-](?!\d+(\.\d+)?\Z)")
# Three digits after a comma may be thousands.
_SECONDS = re.compile(r"[0-9]{1,9}(\.[0-9]+|,(?![0-9]{3}\Z)[0-9]+)?")


def word_of(text: str) -> Word | None:
    word = " ".join(text.lower().translate(_PLAIN).split()).rstrip(".!")
    return _WORDS.get(word[0] if re.fullmatch(r"[01][.,]0+", word) else word)


def guarded(cell: str) -> str:
    """Keep a spreadsheet from running a cell of a CSV as a formula."""
    return f"'{cell}" if _FORMULA.match(cell) else cell


def worker_name(text: str) -> str:
    """Undo `guarded`, and drop invisible marks. Another apostrophe is part of the name, as in 't Hart."""
    visible = "".join(char for char in text if category(char) != "Cf" or char in _JOINERS)
    return " ".join(re.sub(r"\A'(?=[=@+\-\s])", "", visible.strip()).split())


def name_fault(name: str) -> str | None:
    if len(name) <= MAX_NAME_CHARS and re.sub(f"[{_JOINERS}]", "", name).isprintable():
        return None
    return f"the worker is {name[:60]!r}. Give a name of at most {MAX_NAME_CHARS} printable characters."


def time_of(text: str) -> datetime | None:
    """A time with no zone could be a day out, so it is no time."""
    try:
        time = datetime.fromisoformat(text)
        return time.astimezone(UTC) if time.tzinfo else None
    except (ValueError, OverflowError):
        return None


def seconds_of(text: str) -> float | None:
    return float(text.replace(",", ".")) if _SECONDS.fullmatch(text) else None
