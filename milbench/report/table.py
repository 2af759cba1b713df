"""A table of text, which pages, terminals and exports each draw in their own way."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

Tone = Literal["", "best", "good", "bad", "muted"]
MISSING = "–"


@dataclass(frozen=True, slots=True)
class Cell:
    """`value` makes the cell a number, and sorts it. `hint` shows when the pointer rests on it."""

    text: str
    value: float | None = None
    tone: Tone = ""
    hint: str = ""


class Table:
    """Rows of cells under headings. Plain text may stand for a cell. `note` is printed below."""

    def __init__(self, headings: Sequence[str], rows: Iterable[Sequence[Cell | str]], note: str = "") -> None:
        self.headings, self.note = list(headings), note
        self.rows = [[cell if isinstance(cell, Cell) else Cell(cell) for cell in row] for row in rows]

    def transposed(self, corner: str) -> "Table":
        """The first column becomes the headings. `corner` names the former headings."""
        names, *columns = zip(*self.rows, strict=True)
        rows = ([heading, *column] for heading, column in zip(self.headings[1:], columns, strict=True))
        return Table([corner, *(cell.text for cell in names)], rows, self.note)

    @property
    def numeric(self) -> list[bool]:
        """For each column, whether it holds numbers, which are set to the right."""
        return [any(row[i].value is not None for row in self.rows) for i in range(len(self.headings))]


def number(value: float, style: str = ".3f", tone: Tone = "", hint: str = "") -> Cell:
    """A cell for a number in this format, or a dash for NaN."""
    if math.isnan(value):
        return Cell(MISSING, math.nan, "muted", hint)
    return Cell(format(value, style), float(value), tone, hint)


def one_line(text: str) -> str:
    """With a space for each line break, control character or stray half of a character."""
    return text if text.isprintable() else "".join(letter if letter.isprintable() else " " for letter in text)
