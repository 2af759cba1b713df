"""A table whose rows belong to bags, and what its columns say of each bag."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from milbench.toolkit import is_unknown, label_key
from milbench_plugins.formats.folders.small_tables import Column, SmallTable
from milbench_plugins.formats.tables.cell_types import as_bag_data


@dataclass(frozen=True)
class BagRows:
    table: SmallTable
    bag_of_row: list[str]
    ids: list[str]
    """The bags, in the data set's order."""
    id_columns: Sequence[Column]
    """Those that name the bags or their files, and so say nothing else of them."""

    @property
    def other_columns(self) -> list[Column]:
        return [column for column in self.table.columns if column.name and column not in self.id_columns]

    def per_bag(self, column: Column, what: str) -> Column:
        """The column with a row for each bag. The rows of one bag must agree."""
        first = self._first_rows(column)
        if (row := self._first_conflict(column, first)) is not None:
            bag = self.bag_of_row[row]
            line = column.lines[first[bag]].removeprefix(column.lines[row].rpartition(", ")[0] + ", ")
            raise column.error(
                row,
                f'bag "{bag}" has the {what} "{column.cells[row]}" here and "{column.cells[first[bag]]}" on '
                f"{line}. Keep one.",
            )
        return column.taken([first[bag] for bag in self.ids])

    @cached_property
    def _last_rows(self) -> dict[str, int]:
        return {bag: row for row, bag in enumerate(self.bag_of_row)}

    def _first_rows(self, column: Column) -> dict[str, int]:
        """For each bag, its first row that is filled in."""
        if len(self._last_rows) == len(self.bag_of_row):
            return self._last_rows
        first: dict[str, int] = {}
        for row, bag in enumerate(self.bag_of_row):
            if bag not in first or (column.cells[row] and not column.cells[first[bag]]):
                first[bag] = row
        return first

    def _first_conflict(self, column: Column, first: dict[str, int]) -> int | None:
        if len(first) == len(self.bag_of_row):
            return None
        for row, (bag, cell) in enumerate(zip(self.bag_of_row, column.cells, strict=True)):
            earlier = column.cells[first[bag]]
            if cell and cell != earlier and label_key(cell) != label_key(earlier):
                return row
        return None

    def bag_data(self, columns: Sequence[Column]) -> pd.DataFrame:
        """Those of the columns that have one value for each bag."""
        found = {}
        for column in columns:
            first = self._first_rows(column)
            if column.name not in found and self._first_conflict(column, first) is None:
                cells = np.array([column.cells[first[bag]] for bag in self.ids], dtype=object)
                codes, distinct = pd.factorize(cells)
                values = ["" if is_unknown(cell) else cell for cell in distinct]
                found[column.name] = as_bag_data(values, column.reader)[codes]
        return pd.DataFrame(found, index=range(len(self.ids)))
