"""Tables whose writes stay in memory, so that a dry run can take the very steps of a real one."""

from collections import defaultdict
from collections.abc import Callable, Sequence

import pyarrow as pa
import pyarrow.compute as pc

from kgeval_spark.store.inventory import Inventory
from kgeval_spark.store.tables import Tables, Where


class DryRunTables:
    def __init__(self, real: Tables) -> None:
        self._real = real
        self._added: dict[str, list[pa.Table]] = defaultdict(list)

    def read(self, table: str, where: Where, columns: Sequence[str] | None = None) -> pa.Table:
        parts = [self._real.read(table, where, columns)]
        for rows in self._added[table]:
            for column, values in where.items():
                rows = rows.filter(pc.is_in(rows[column], pa.array(values, rows[column].type)))
            parts.append(rows.select(parts[0].schema.names))
        return pa.concat_tables(parts)

    def inventory(self) -> Inventory:
        return self._real.inventory()

    def append(self, table: str, rows: pa.Table) -> None:
        self._added[table].append(rows)

    def claim_step(self, step: int, row: pa.Table) -> None:
        self.append("steps", row)

    def delete(self, table: str, predicate: str) -> None:
        """No reader trusts such rows, so they can stay."""

    def replace(self, table: str, as_of: int, rows: Callable[[], pa.Table]) -> None:
        """No command reads a view."""

    def compact(self, table: str, retain_hours: int) -> None:
        """It would change no row."""
