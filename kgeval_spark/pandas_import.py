"""Keep Arrow from importing pandas in a command that has no use for it, which saves a fifth of its time.

Arrow looks for pandas once, when it first makes an array, and again only if it is asked for a DataFrame.
"""

import sys

import pyarrow as pa


class _NoPandas:
    @staticmethod
    def find_spec(name: str, *_: object) -> None:
        if name == "pandas":
            raise ModuleNotFoundError(name)


def put_off_pandas() -> None:
    """Only for a process of our own: until `load_pandas`, Arrow takes a Series for a plain sequence."""
    sys.meta_path.insert(0, _NoPandas)
    try:
        pa.array([])
    finally:
        sys.meta_path.remove(_NoPandas)


def load_pandas() -> None:
    """Spark passes data through pandas, so call this before it starts."""
    pa.table({}).to_pandas()
