"""Which rows of a table make up each bag, and a column's value for each bag."""

import re
from collections.abc import Mapping

import numpy as np

from milbench.toolkit import Array, Ints
from milbench_plugins.formats.tables.cell_types import as_written
from milbench_plugins.formats.tables.coded import Coded
from milbench_plugins.formats.tables.table import Table

_TOTALS = re.compile(r"(grand )?totals?:?|sum|average|mean", re.IGNORECASE)


class Grouping:
    """Bags are numbered in order of first appearance. `columns` holds those that are no features."""

    def __init__(self, table: Table, roles: Mapping[str, int], columns: Mapping[int, Coded]) -> None:
        self.table, self.roles, self.columns = table, roles, columns
        refuse_totals(
            table, {roles[role]: columns[roles[role]] for role in ("bag", "label") if role in roles}
        )
        ids = columns[roles["bag"]]
        if "" in ids.values:  # "NA" may be a name.
            problem = "the bag is missing. Every row needs one: fill it in, or remove the row."
            raise table.error(ids.first_row(""), roles["bag"], problem)
        self.owners: Ints = ids.codes if table.owners is None else table.owners
        self.first_rows = np.flatnonzero(np.diff(np.maximum.accumulate(self.owners), prepend=-1))
        self.order = np.argsort(self.owners, kind="stable")
        self.ids = [str(ids.values[code]) for code in ids.codes[self.first_rows].tolist()]

    def stray_row(self, cells: Coded) -> int | None:
        """The first row whose value is not that of its bag's first row."""
        differs = cells.codes != cells.codes[self.first_rows][self.owners]
        return int(differs.argmax()) if differs.any() else None

    def per_bag(self, cells: Coded, column: int, verb: str, way_out: str) -> Array:
        """A value for each bag, as it is written. `verb` and `way_out` word the error for a bag with two."""
        if (row := self.stray_row(cells)) is not None:
            bag = self.owners[row]
            earlier = int(self.first_rows[bag])
            raise self.table.error(
                row,
                column,
                f'bag "{self.ids[bag]}" {verb} "{cells[row]}" here and "{cells[earlier]}" on '
                f"{self.table.place(earlier)}. {way_out}",
            )
        return as_written(cells.values)[cells.codes[self.first_rows]]

    def with_plain_numbers(self, column: int) -> Coded:
        """The column, in which a number such as 5,2 or 1,234 is read as the table's features are."""
        cells, reader = self.columns[column], self.table.reader
        values = []
        for value in cells.values:
            try:
                values.append(reader.respelt(value) if isinstance(value, str) else value)
            except ValueError as error:
                raise self.table.error(cells.first_row(value), column, str(error)) from None
        return Coded(cells.codes, values)


def refuse_totals(table: Table, columns: Mapping[int, Coded]) -> None:
    """A last row of sums would pass for one more instance. `columns` are those that would name it."""
    if all(cells[-1] == "" or (cells.codes == cells.codes[-1]).sum() == 1 for cells in columns.values()):
        for column, cells in columns.items():
            if _TOTALS.fullmatch(str(cells[-1])):
                problem = f'"{cells[-1]}" looks like a row of totals, and no instance. Remove the row.'
                raise table.error(len(cells.codes) - 1, column, problem)
