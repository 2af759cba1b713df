"""A table of text, which pages, terminals and exports each draw in their own way."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

from rich.cells import cell_len

Tone = Literal["", "best", "good", "bad", "muted"]
MISSING = "–"
GAP = 2


@dataclass(frozen=True, slots=True)
class Cell:
    """`value` makes the cell a number, and sorts it. `hint` shows when the pointer rests on it."""

    text: str
    value: float | None = None
    tone: Tone = ""
    hint: str = ""

    def or_dash(self) -> "Cell":
        """A dash in place of a number that is NaN."""
        is_missing = self.value is not None and math.isnan(self.value)
        return Cell(MISSING, math.nan, "muted", self.hint) if is_missing else self


class Table:
    """Rows of cells under headings. Plain text may stand for a cell. The first `keys` columns name a row."""

    def __init__(
        self, headings: Sequence[str], rows: Iterable[Sequence[Cell | str]], note: str = "", keys: int = 1
    ) -> None:
        self.headings, self.note, self.keys = list(headings), note, keys
        self.rows = [[cell if isinstance(cell, Cell) else Cell(cell) for cell in row] for row in rows]

    @property
    def widths(self) -> list[int]:
        """Of each column, in characters."""
        texts = [self.headings, *([cell.text for cell in row] for row in self.rows)]
        return [max(cell_len(one_line(text)) for text in column) for column in zip(*texts, strict=True)]

    def folded(self, room: float, wrap_at: float = math.inf) -> list["Table"]:
        """Parts that are at most `room` characters wide, and that each repeat the rows' names."""
        widths = [min(width, wrap_at) + GAP for width in self.widths]
        parts = [list(range(self.keys))]
        for column in range(self.keys, len(widths)):
            if len(parts[-1]) > self.keys and sum(widths[i] for i in [*parts[-1], column]) > room + GAP:
                parts.append(list(range(self.keys)))
            parts[-1].append(column)
        return [
            Table([self.headings[i] for i in part], ([row[i] for i in part] for row in self.rows))
            for part in parts
        ]

    def transposed(self, corner: str) -> "Table":
        """The first column becomes the headings. `corner` names the former headings."""
        names, *columns = zip(*self.rows, strict=True)
        rows = ([heading, *column] for heading, column in zip(self.headings[1:], columns, strict=True))
        return Table([corner, *(cell.text for cell in names)], rows, self.note)

    @property
    def numeric(self) -> list[bool]:
        """For each column, whether it holds numbers, which are set to the right."""
        return [any(row[i].value is not None for row in self.rows) for i in range(len(self.headings))]


def number(value: float, style: str = ".3f", tone: Tone = "") -> Cell:
    """A cell for a number in this format, or a dash for NaN."""
    return Cell("" if math.isnan(value) else format(value, style), float(value), tone).or_dash()


def one_line(text: str) -> str:
    """With a space for each line break, control character or stray half of a character."""
    return text if text.isprintable() else "".join(letter if letter.isprintable() else " " for letter in text)
