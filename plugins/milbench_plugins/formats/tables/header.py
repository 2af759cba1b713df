"""Finds the header, if there is one, among the first rows of a text file or a sheet."""

import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice, pairwise
from typing import NamedTuple

from milbench import InputError
from milbench.toolkit import unguard
from milbench_plugins.formats.tables.numbers import is_missing, looks_like_number
from milbench_plugins.formats.usual_names import bare_name, is_bag_name, is_usual_name

SEARCHED_ROWS = 60
"""The header is looked for among this many rows that are not blank."""

_END_COLUMNS = 25
"""... and among this many columns at either end of a wide table."""


class Record(NamedTuple):
    """A row that is not blank, with the line on which it starts."""

    line: int
    cells: list[str]


@dataclass(frozen=True)
class Heading:
    """The columns' names, and how many records come before the data."""

    names: list[str]
    skipped: int
    has_header: bool
    notes: list[str]


def clean(cell: str) -> str:
    """Text without the differences that cannot be seen."""
    return unguard(unicodedata.normalize("NFC", cell).strip().strip("\0"))


def not_blank(records: Iterable[Record]) -> Iterator[Record]:
    return (record for record in records if any(map(str.strip, record.cells)))


def usual_width(records: Iterable[Record]) -> int:
    """The commonest number of cells; of two that are as common, the larger."""
    counts = Counter(len(record.cells) for record in records)
    return max(counts, key=lambda width: (counts[width], width))


def find_heading(
    source: str, unit: str, records: Iterable[Record], header: bool | int | None, names: Iterable[str] = ()
) -> Heading:
    """`header` is the user's word: a line number, true or false. `names` are columns that they named."""
    head = list(islice(records, SEARCHED_ROWS))
    if not head:
        raise InputError(f"{source} is empty.")
    rows = [cells[:_END_COLUMNS] + cells[_END_COLUMNS:][-_END_COLUMNS:] for _, cells in head]
    if header is None or isinstance(header, bool):
        position, has_header = _first_row(rows, {bare_name(name) for name in names}, header)
    elif header in (lines := [record.line for record in head]):
        position, has_header = lines.index(header), True
    else:
        raise InputError(
            f"{source}: header={header}, but {unit} {header} is blank or too far down. Count from 1."
        )
    line, cells = head[position]
    data = head[position + has_header :]
    if not data:
        raise InputError(f"{source} has no rows below {unit} {line}, which was taken for its header.")
    notes = [f"The table starts on {unit} {line}; the text above it was skipped."] if position else []
    if not has_header:
        usual = usual_width(data)
        width = max(_filled_width(row) for _, row in data if len(row) == usual)
        return Heading([str(number + 1) for number in range(width)], position, False, notes)
    found = _column_names(cells, data)
    # What pandas writes for a frame without column names says nothing about the columns.
    numbered = [name for name in found if name]
    return Heading(found, position + 1, numbered != [str(n) for n in range(len(numbered))], notes)


def _filled_width(cells: list[str]) -> int:
    return next((width for width in range(len(cells), 0, -1) if cells[width - 1].strip()), 0)


def _column_names(cells: list[str], data: list[Record]) -> list[str]:
    names = [clean(cell) for cell in cells]
    if names[0] == "#" and usual_width(data) == len(names) - 1:
        return names[1:]  # NumPy writes the header as a comment.
    if all(len(row) == len(cells) + 1 and row[0] == str(n) and row[-1] for n, (_, row) in enumerate(data, 1)):
        return ["", *names]  # R writes no name above its row numbers.
    return names[: max(_filled_width(row) for row in [cells, *(row for _, row in data)])]


def _first_row(rows: list[list[str]], given: set[str], header: bool | None) -> tuple[int, bool]:
    """The position of the table's first row, and whether that is a header."""
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
    numbers = [sum(map(_stands_for_number, row)) for row in rows]
    usually_filled, usual_numbers = sorted(filled)[len(rows) // 2], sorted(numbers)[len(rows) * 2 // 3]
    wide = [row for row in range(len(rows)) if 2 * filled[row] > usually_filled]  # A title is narrower.
    if header is False:
        return wide[0], False
    first_data = next((row for row in wide if 2 * numbers[row] > usual_numbers > 0), len(rows))
    candidates = [row for row in wide if row < first_data and 2 * numbers[row] < filled[row]]
    if first_data < len(rows) and _names_numbers(rows[first_data:], _known_names(rows[first_data:], given)):
        candidates.append(first_data)
    if candidates:
        return max(candidates[:20], key=lambda row: (_known_names(rows[row:], given) > 0, filled[row])), True
    if header:
        return wide[0], True

    def is_damaged_data(row: int) -> bool:
        """A row that is mostly numbers, or has some and the table's width, is no title."""
        has_full_width = len(rows[row]) == len(rows[wide[0]])
        return numbers[row] > 0 if has_full_width else 2 * numbers[row] > filled[row]

    return next(filter(is_damaged_data, range(wide[0])), wide[0]), False


def _stands_for_number(cell: str) -> bool:
    return looks_like_number(cell) or (is_missing(cell) and bool(cell.strip()))


def _known_names(rows: list[list[str]], given: set[str]) -> int:
    """Points for the usual names in the first row: two for the bag's, or for one that the user has given."""
    first, *below = rows
    points = 0
    for column, cell in enumerate(first):
        # A label such as "active" is a usual name too, but it comes again further down.
        if (
            cell.strip()
            and not looks_like_number(cell)
            and all([cell] != row[column : column + 1] for row in below)
        ):
            points += 2 if is_bag_name(cell) or bare_name(cell) in given else is_usual_name(cell)
    return points


def _names_numbers(rows: list[list[str]], known_names: int) -> bool:
    """Whether the first row is a header though it holds numbers, such as `bag,label,0,1,2`."""
    first = [cell for cell in rows[0] if cell.strip()]
    if len(first) > 2 and first[:20] == [str(number) for number in range(len(first))][:20]:
        return True
    words_above_numbers = sum(
        not (looks_like_number(cell) or is_missing(cell)) and all(map(looks_like_number, below))
        for cell, *below in zip(*rows[:6], strict=False)
    )
    digits = [int(cell) for cell in first if cell.isdecimal()]
    counting = len(digits) > 2 and all(b == a + 1 for a, b in pairwise(digits[:20]))
    return known_names > 1 or (words_above_numbers > 0 and (known_names > 0 or counting))
