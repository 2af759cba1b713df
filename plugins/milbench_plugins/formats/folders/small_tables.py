"""Label tables and split files as columns of text. Each cell remembers its file and line."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from milbench import InputError
from milbench.toolkit import first_few, name_key, suggestion
from milbench_plugins.formats.folders.bag_names import BagNames
from milbench_plugins.formats.tables.numbers import NumberReader
from milbench_plugins.formats.usual_names import USUAL_NAMES, bare_name

_NO_KNOWN_MARK = NumberReader(None)


@dataclass(frozen=True, eq=False)
class Column:
    name: str
    cells: list[str]
    lines: list[str]
    """Where each cell is, such as "slides.csv, line 7"."""
    reader: NumberReader = _NO_KNOWN_MARK
    is_key: bool = False
    """Whether two tables were joined on it."""

    def place(self, row: int) -> str:
        return f'{self.lines[row]}, column "{self.name}"' if self.name else self.lines[row]

    def error(self, row: int, problem: str) -> InputError:
        return InputError(f"{self.place(row)}: {problem}")

    def taken(self, rows: Sequence[int | None], nowhere: str = "") -> "Column":
        """These rows. For None the cell is empty, and its place is `nowhere`."""
        cells = ["" if row is None else self.cells[row] for row in rows]
        return replace(self, cells=cells, lines=[nowhere if row is None else self.lines[row] for row in rows])

    def with_plain_numbers(self) -> "Column":
        """A number such as 5,2 or 1,234 is read by its table's decimal mark."""
        spelling = {}
        for cell in dict.fromkeys(self.cells):
            try:
                spelling[cell] = self.reader.respelt(cell)
            except ValueError as error:
                raise self.error(self.cells.index(cell), str(error)) from None
        return replace(self, cells=[spelling[cell] for cell in self.cells])

    def agrees_with(self, other: "Column") -> bool:
        pairs = zip(self.cells, other.cells, strict=True)
        return all(
            name_key(ours) == name_key(theirs) for ours, theirs in pairs if ours and theirs and ours != theirs
        )


@dataclass(frozen=True)
class SmallTable:
    title: str
    columns: list[Column]

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    def taken(self, rows: Sequence[int | None]) -> "SmallTable":
        return SmallTable(self.title, [column.taken(rows, self.title) for column in self.columns])

    def find(self, option: str, name: Any) -> Column | None:
        for key in (str, bare_name):
            if matches := [column for column in self.columns if key(column.name) == key(str(name))]:
                return self.only(option, matches)
        return None

    def named(self, option: str, name: Any) -> Column:
        if (column := self.find(option, name)) is None:
            hint = suggestion(str(name), filter(None, self.names))
            raise InputError(f'{self.title} has no column "{name}". {hint}')
        return column

    def usual(self, option: str, among: Sequence[Column]) -> Column | None:
        """The column that has a usual name for this role."""
        for tier in USUAL_NAMES[option]:
            if matches := [column for column in among if bare_name(column.name) in tier]:
                return self.only(option, matches)
        return None

    def only(self, option: str, candidates: Sequence[Column], or_else: str = "") -> Column:
        """The one candidate. Several that say the same count as one."""
        if candidates and all(column.agrees_with(candidates[0]) for column in candidates[1:]):
            return max(candidates, key=lambda column: sum(map(bool, column.cells)))
        names = dict.fromkeys(column.name for column in candidates or self.columns if column.name)
        ways = first_few((f"{option}={name}" for name in names), " or ", most=25)
        way_out = "Rename one" if len(names) < min(len(candidates), 2) else f"Pass {ways}{or_else}"
        raise InputError(f"{self.title}: it is not clear which column holds the {option}. {way_out}.")

    def column_naming(self, bags: BagNames) -> Column:
        """The column that names the most bags; of several, the one with a usual name."""
        counts = {column: bags.count_in(column.cells) for column in self.columns}
        most = max(counts.values())
        # A column of row numbers names every bag of a folder whose files are numbered.
        fitting = [column for column, count in counts.items() if 2 * count > most]
        best = [column for column in fitting if counts[column] == most]
        return self.usual("bag", fitting or self.columns) or self.only("bag", best)
