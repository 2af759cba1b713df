"""Makes one table of several: those with the same columns are stacked, and the others joined on an id."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

from milbench import InputError
from milbench.toolkit import label_key, listed
from milbench_plugins.formats.folders.bag_names import BagNames
from milbench_plugins.formats.folders.small_tables import Column, SmallTable
from milbench_plugins.formats.tables.numbers import NumberReader
from milbench_plugins.formats.usual_names import bare_name, is_id_name

_ID_ENDING = re.compile(r".*(file(name|path)?|path|barcode)")


def stacked(tables: Sequence[SmallTable]) -> list[SmallTable]:
    """One table for each set of column names."""
    alike = defaultdict(list)
    for table in tables:
        alike[tuple(sorted(map(bare_name, table.names)))].append(table)
    return [_one_below_another(same) for same in alike.values()]


def _one_below_another(tables: Sequence[SmallTable]) -> SmallTable:
    order = list(map(bare_name, tables[0].names))
    if len(tables) == 1:
        return tables[0]
    aligned = [sorted(table.columns, key=lambda c: order.index(bare_name(c.name))) for table in tables]
    columns = [
        Column(
            parts[0].name,
            [cell for part in parts for cell in part.cells],
            [line for part in parts for line in part.lines],
            parts[0].reader if len({part.reader for part in parts}) == 1 else NumberReader(None),
        )
        for parts in zip(*aligned, strict=True)
    ]
    return SmallTable(listed(table.title for table in tables), columns)


def could_hold_ids(column: Column) -> bool:
    """By its name; or it is text, and few of its cells are the same."""
    if column.is_key or is_id_name(column.name) or _ID_ENDING.fullmatch(bare_name(column.name)):
        return True
    return 2 * len(set(column.cells)) > len(column.cells) and not _is_numeric(column)


def _is_numeric(column: Column) -> bool:
    return all(isinstance(label_key(cell), float) for cell in column.cells if cell)


@dataclass(frozen=True)
class _Link:
    """Two columns on which two tables could be joined."""

    ours: Column
    theirs: Column
    matches: int

    @property
    def has_one_name(self) -> bool:
        return bare_name(self.ours.name) == bare_name(self.theirs.name) != ""

    @property
    def is_sure(self) -> bool:
        """Numbers match by chance: patient 7 is not slide 7, nor the seventh row."""
        return self.has_one_name or not _is_numeric(self.theirs)

    def rank(self) -> tuple[int, ...]:
        if self.is_sure:
            return 2, self.matches, self.has_one_name
        return (int(bool(self.ours.name) and bool(self.theirs.name)),)


def _link(main: SmallTable, other: SmallTable) -> _Link | None:
    links = []
    keys = [column for column in other.columns if could_hold_ids(column)] or other.columns[:1]
    candidates = [column for column in main.columns if could_hold_ids(column) or not _is_numeric(column)]
    for theirs in keys:
        names = BagNames(theirs.cells, theirs.name)
        if 4 * len(names.ids) < len(theirs.cells) and len(keys) > 1:
            continue  # A study's "group", with a handful of values, names no row.
        namesakes = [column for column in main.columns if column.name == theirs.name]
        links += [
            _Link(ours, theirs, names.count_in(ours.cells)) for ours in dict.fromkeys(candidates + namesakes)
        ]
    links = [link for link in links if link.matches]
    if not links:
        return None
    best = max(links, key=_Link.rank)
    if not best.is_sure and len(rivals := [link for link in links if link.rank() == best.rank()]) > 1:
        pairs = listed((f'"{link.ours.name}" with "{link.theirs.name}"' for link in rivals), joint="or")
        raise InputError(
            f"It is not clear how to join {other.title} to {main.title}: {pairs}. "
            "Give the column that they share the same name in both."
        )
    return best


def joined(main: SmallTable, others: Sequence[SmallTable]) -> tuple[SmallTable, list[str]]:
    """Every row of `main` with the others' columns, which are empty where those lack a row; and notes."""
    notes, waiting = [], list(others)
    while waiting:
        # A table may link only to another that has yet to be joined.
        links = ((other, link) for other in waiting if (link := _link(main, other)))
        if (found := next(links, None)) is None:
            raise InputError(
                f"No column of {waiting[0].title} names the bags, or holds the ids of {main.title}. "
                f"Add one. Its first row is: {', '.join(c.cells[0] for c in waiting[0].columns[:6])}."
            )
        other, link = found
        waiting.remove(other)
        main = _joined_on(main, other, link)
        notes.append(f'Joined {other.title} on its column "{link.theirs.name}".')
        if unused := len(set(link.theirs.cells) - {""}) - link.matches:
            notes[-1] += f" Ids in it that belong to no bag: {unused:,}."
    return main, notes


def _joined_on(main: SmallTable, other: SmallTable, link: _Link) -> SmallTable:
    names = BagNames(link.theirs.cells, link.theirs.name)
    rows_of: dict[str | None, list[int | None]] = defaultdict(list)
    for row, cell in enumerate(link.theirs.cells):
        rows_of[cell].append(row)
    pairs = [
        (row, partner)
        for row, cell in enumerate(link.ours.cells)
        for partner in rows_of.get(names.find(cell), [None])
    ]
    ours = [replace(column, is_key=True) if column is link.ours else column for column in main.columns]
    theirs = [column for column in other.columns if column is not link.theirs]
    if not link.has_one_name:
        theirs.append(replace(link.theirs, is_key=True))
    left = SmallTable(main.title, ours).taken([row for row, _ in pairs])
    right = SmallTable(other.title, theirs).taken([partner for _, partner in pairs])
    return SmallTable(f"{main.title} with {other.title}", left.columns + right.columns)
