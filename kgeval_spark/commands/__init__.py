"""What each command does, from opening the store to its result. `api` declares them.

Each module loads when it is first used, so that `--help` and `status` do not wait for the others.
Start at `next_batch` and `submit`, which are one round of an audit.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from . import (  # noqa: F401
        build,
        check,
        cluster,
        compact,
        compare,
        cycle,
        explain,
        judge,
        keep,
        mine,
        next_batch,
        report,
        run,
        score,
        simulate,
        status,
        submit,
        undo,
    )
else:

    def __getattr__(name: str) -> object:
        if name.startswith("_"):
            raise AttributeError(name)
        return import_module(f"{__name__}.{name}")
