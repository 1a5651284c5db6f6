"""Spark's settings as people write them, in a TOML file or a dictionary."""

from collections.abc import Mapping
from typing import Any

_HADOOP = ("fs.", "dfs.", "hive.", "mapreduce.", "parquet.")
"""A session passes these on to Hadoop under their own names."""


def spark_settings(given: Mapping[str, Any]) -> dict[str, str]:
    """A name may be nested, and may lack its `spark.`."""
    flat = _flattened(given, "")
    return {name if name.startswith(("spark.", *_HADOOP)) else f"spark.{name}": flat[name] for name in flat}


def _flattened(given: Mapping[str, Any], above: str) -> dict[str, str]:
    flat: dict[str, str] = {}
    for key, value in given.items():
        name = key if str(key).startswith("spark.") else f"{above}{key}"
        if isinstance(value, Mapping):
            flat |= _flattened(value, f"{name}.")
        elif isinstance(value, list | tuple):
            flat[name] = ",".join(map(str, value))
        elif value is not None:
            flat[name] = str(value).lower() if isinstance(value, bool) else str(value)
    return flat
