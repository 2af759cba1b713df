"""The user's own splits, from files that list the parts or give each bag's part or fold."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from milbench import InputError
from milbench.toolkit import NEGATIVE_WORDS, POSITIVE_WORDS, label_key
from milbench_plugins.formats.folders.bag_names import BagNames
from milbench_plugins.formats.folders.bag_rows import BagRows
from milbench_plugins.formats.folders.joining import could_hold_ids, stacked
from milbench_plugins.formats.folders.small_tables import Column, SmallTable
from milbench_plugins.formats.folders.table_sources import read_small_table
from milbench_plugins.formats.split_columns import PARTS, Parts, is_split_name, splits_in_column
from milbench_plugins.formats.usual_names import bare_name

_PART = "|".join(sorted(PARTS, key=len, reverse=True))
_LIST_NAME = re.compile(rf"({_PART})(set|ids?|(patient|case|slide|bag)s?(ids?)?)?")
_PART_IN_NAME = re.compile(rf"(?<![a-z])({_PART})(?![a-z])")


def part_of_file(path: Path) -> str | None:
    """ "train" for train.csv and fold0_train.csv."""
    words = _PART_IN_NAME.findall(path.stem.lower())
    return PARTS[words[0]] if len(words) == 1 else None


def sets_of_part_files(files: Iterable[Any]) -> list[list[Path]]:
    """Files such as train.csv, val.csv and test.csv, whose names differ only in the part."""
    sets = defaultdict(list)
    for file in files:
        if isinstance(file, Path) and part_of_file(file):
            sets[file.parent, _PART_IN_NAME.sub("", file.stem.lower())].append(file)
    return [files for files in sets.values() if len(files) > 1]


def part_lists(table: SmallTable) -> dict[Column, str]:
    """The columns that each list a part, such as `train` and `test_patients`."""
    matches = {column: _LIST_NAME.fullmatch(bare_name(column.name)) for column in table.columns}
    return {column: PARTS[match[1]] for column, match in matches.items() if match}


def labels_beside_lists(table: SmallTable) -> SmallTable | None:
    """TransMIL's fold file, whose `train` has a `train_label` beside it, as a row for each bag."""
    pieces = []
    for ids in part_lists(table):
        if (labels := table.find("label", f"{ids.name}_label")) is None:
            return None
        columns = [replace(ids, name="bag"), replace(labels, name="label")]
        pieces.append(SmallTable(table.title, columns).taken([n for n, id_ in enumerate(ids.cells) if id_]))
    return SmallTable(table.title, stacked(pieces)[0].columns) if pieces else None


@dataclass(frozen=True)
class _Key:
    """One way in which a split may name bags: by their ids, their slides or their patients."""

    name: str
    names: BagNames
    bags: dict[str, list[str]]


class SplitReader:
    def __init__(self, rows: BagRows, whole: SmallTable | None = None) -> None:
        """`whole` is the label table before any row was left out. A split may still name those rows."""
        self.rows, self._whole = rows, whole

    @cached_property
    def keys(self) -> list[_Key]:
        columns = [Column("", self.rows.bag_of_row, []), *self.rows.id_columns]
        columns += [column for column in self.rows.table.columns if column.name and could_hold_ids(column)]
        return [self._key(column) for column in dict.fromkeys(columns)]

    @cached_property
    def left_out(self) -> BagNames:
        columns = filter(could_hold_ids, self._whole.columns) if self._whole else ()
        return BagNames(cell for column in columns for cell in column.cells)

    def _key(self, column: Column) -> _Key:
        bags, spelling = defaultdict(list), dict[str, str]()
        is_exact = not column.name or column in self.rows.id_columns
        for cell, bag in zip(column.cells, self.rows.bag_of_row, strict=True):
            bags[cell if is_exact else spelling.setdefault(cell.casefold(), cell)].append(bag)  # P1 is p1
        return _Key(column.name, BagNames(bags, column.name), dict(bags))

    def in_files(self, files: Sequence[Any]) -> list[tuple[str, Parts]]:
        """Each split, with the name of its source."""
        sets = {members[0]: members for members in sets_of_part_files(files)}
        in_sets = {file for members in sets.values() for file in members}
        found = []
        for file in files:
            if isinstance(file, Path) and file in in_sets:
                if members := sets.get(file):
                    found.append((", ".join(f.name for f in members), self._in_part_files(members)))
            else:
                table = read_small_table(file, PARTS)
                found += [(Path(table.title).name, parts) for parts in self._in_table(table)]
        return found

    def in_label_columns(self, taken: Sequence[Column]) -> list[tuple[str, Parts]]:
        """From the label table's `split` and `fold` columns, if they are not `taken` for something else."""
        found = []
        for column in self.rows.table.columns:
            if is_split_name(column.name) and column not in taken:
                if not _by_row(column, optional=True):
                    continue
                per_bag = self.rows.per_bag(column, "part")
                for parts in _by_row(per_bag, optional=True):
                    named = {self.rows.ids[row]: part for row, part in parts.items()}
                    found.append((f'the column "{column.name}"', named))
        return found

    def _in_part_files(self, files: Sequence[Path]) -> Parts:
        lists = {}
        for file in files:
            column = self._id_column(read_small_table(file))
            if any(key.names.find(column.name) for key in self.keys) and not column.name.isdecimal():
                first = f"{file}, line 1"  # A plain list of ids has no header.
                column = Column("", [column.name, *column.cells], [first, *column.lines])
            lists[column] = str(part_of_file(file))
        return self._parts([(column, row, part) for column, part in lists.items() for row in _filled(column)])

    def _in_table(self, table: SmallTable) -> list[Parts]:
        lists = part_lists(table)
        marks = {label_key(cell) for column in lists for cell in column.cells}
        if lists and not marks <= {"", *POSITIVE_WORDS, *NEGATIVE_WORDS}:
            return [self._parts([(ids, row, part) for ids, part in lists.items() for row in _filled(ids)])]
        ids = self._id_column(table)
        if lists:  # CLAM's splits_0_bool.csv
            marked = [
                (ids, row, part)
                for column, part in lists.items()
                for row, cell in enumerate(column.cells)
                if label_key(cell) in POSITIVE_WORDS
            ]
            return [self._parts(marked)]
        splits = [
            parts for c in table.columns if is_split_name(c.name) for parts in _by_row(c, optional=False)
        ]
        if not splits:
            raise InputError(
                f"{table.title} needs the columns train and test, or a column called split or fold. "
                "If it is no split file, pass splits=false."
            )
        return [self._parts([(ids, row, part) for row, part in parts.items()]) for parts in splits]

    def _id_column(self, table: SmallTable) -> Column:
        for key in self.keys:
            if key.name and (column := table.find("bag", key.name)):
                return column
        counts = [max(key.names.count_in(column.cells) for column in table.columns) for key in self.keys]
        return table.column_naming(self.keys[counts.index(max(counts))].names)

    def _key_of(self, entries: Sequence[tuple[Column, int, str]]) -> _Key:
        """Where patients and slides are both numbered, a split of the patients names all of those."""
        cells = {column.cells[row] for column, row, _ in entries}

        def fit(key: _Key) -> tuple[bool, int, bool]:
            count = key.names.count_in(cells)
            return bool(count and key.name == entries[0][0].name != ""), count, count == len(key.names.ids)

        return max(self.keys, key=fit)

    def _parts(self, entries: Sequence[tuple[Column, int, str]]) -> Parts:
        """From a cell and its part, for each bag, slide or patient that the split names."""
        key, parts = self._key_of(entries), Parts()
        for column, row, part in entries:
            cell = column.cells[row]
            if (name := key.names.find(cell)) is None:
                if self.left_out.find(cell):
                    continue
                problem = f'"{cell}" is no bag of the label table. Add it there, or remove it here.'
                raise column.error(row, problem)
            for bag in key.bags[name]:
                if parts.setdefault(bag, part) != part:
                    raise column.error(
                        row, f'bag "{bag}" is in both {parts[bag]} and {part}. Keep it in one.'
                    )
        return parts


def _filled(column: Column) -> list[int]:
    return [row for row, cell in enumerate(column.cells) if cell]


def _by_row(column: Column, optional: bool) -> list[dict[int, str]]:
    """The splits that a `split` or `fold` column gives its rows."""
    cells = {str(row): cell for row, cell in enumerate(column.cells)}
    splits = splits_in_column(column.name, cells, lambda row: column.place(int(row)), optional)
    return [{int(row): part for row, part in parts.items()} for parts in splits]
