"""How an option is declared: once, for Python and for the command line.

An option is a parameter of a function in `api`, or a field of a spec. Its type is `Annotated` with a `Flag`.
A spec is a frozen dataclass of options that belong together. Callers give its fields as keywords, and the
function gets the spec.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, is_dataclass
from functools import wraps
from inspect import Parameter, signature
from typing import Any, TypeVar

from kgeval_spark.errors import KgevalError

_Result = TypeVar("_Result")


@dataclass(frozen=True)
class Flag:
    help: str
    metavar: str | None = None
    repeatable: bool = False
    argument: bool = False  # given by its place, and not by its name
    required: bool = False  # on the command line, though Python has a default
    convert: Callable[[Any], Any] | None = None  # from what a caller may give to the declared type
    parse: Callable[[Any], Any] | None = None  # from the command line's text to what a caller may give
    name: str | None = None  # on the command line, if not the option's own
    panel: str | None = None  # its heading in --help, if not its spec's TITLE


def flag_name(option: str) -> str:
    return "--" + option.replace("_", "-")


def flag_of(option: Parameter) -> Flag | None:
    found = getattr(option.annotation, "__metadata__", ())
    return next((one for one in reversed(found) if isinstance(one, Flag)), None)


def options_of(declared: Callable[..., Any]) -> Iterator[tuple[Parameter, str | None]]:
    """Yield the options of a function or a spec, each with the title of its spec."""
    for option in signature(declared).parameters.values():
        if _is_spec(option):
            for inner, title in options_of(option.annotation):
                yield inner.replace(kind=Parameter.KEYWORD_ONLY), title
        else:
            yield option, getattr(declared, "TITLE", None)


def with_keywords(function: Callable[..., _Result]) -> Callable[..., _Result]:
    """Let callers give the fields of a function's specs as its keywords."""
    flat = signature(function).replace(parameters=[option for option, _ in options_of(function)])

    @wraps(function)
    def called(*arguments: Any, **keywords: Any) -> _Result:
        try:
            given = flat.bind(*arguments, **keywords).arguments
        except TypeError as error:
            raise TypeError(f"{function.__name__}() {error}") from None
        return _filled(function, given)

    called.__signature__ = flat  # type: ignore[attr-defined]
    return called


def _filled(declared: Callable[..., _Result], given: dict[str, Any]) -> _Result:
    values = {}
    for name, option in signature(declared).parameters.items():
        if _is_spec(option):
            values[name] = _filled(option.annotation, given)
        elif option.kind is Parameter.VAR_KEYWORD:
            if stray := given.get(name, {}).keys() & values.keys():
                raise KgevalError(f"There is no option {min(stray)}.")
            values |= given.get(name, {})
        elif name in given:
            flag = flag_of(option)
            values[name] = flag.convert(given[name]) if flag and flag.convert else given[name]
    return declared(**values)


def _is_spec(option: Parameter) -> bool:
    return isinstance(option.annotation, type) and is_dataclass(option.annotation)
