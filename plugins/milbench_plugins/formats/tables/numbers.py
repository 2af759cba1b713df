"""Numbers as people write them: decimal commas, thousands separators, typographic signs."""

import math
import re
import unicodedata
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from milbench.toolkit import Floats

MISSING = frozenset({"", "?", "na", "n/a", "#n/a", "<na>", "nan", "-nan", "null"})
_WORDS = dict.fromkeys(MISSING | {"none", "-", "."}, math.nan) | {"true": 1.0, "false": 0.0}
_PLAIN = r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?"
_STYLES = {
    "point": (".", re.compile(r"[+-]?((\d+|[1-9]\d{0,2}([, ']\d{3})+)(\.\d*)?|\.\d+)(e[+-]?\d+)?")),
    "comma": (",", re.compile(r"[+-]?((\d+|[1-9]\d{0,2}([. ']\d{3})+)(,\d*)?|,\d+)(e[+-]?\d+)?")),
}
_NUMBER_LIKE = re.compile(
    r"[-+−(<>~$€£ ]*[.,]?\d[\d.,'\s]*(e[-+−]?\d+)?[-)%$€£ ]*|[+-]?inf(inity)?|true|false", re.I
)
_MARKS = re.compile(r"[,'\s]")
_DIGITS_ALIKE = str.maketrans("23456789", "11111111")
"""Which decimal marks fit a cell depends on no digit but 0, so one cell of each shape tells."""
_DATE = re.compile(r"\d{1,2}\.\d{1,2}\.\d{2,4}")


class BadCell(Exception):
    """The cell at `position`, among those that were given, cannot be used."""

    def __init__(self, position: int, problem: str) -> None:
        super().__init__(position, problem)
        self.position, self.problem = position, problem


def is_missing(cell: str) -> bool:
    return math.isnan(_WORDS.get(cell.strip().casefold(), 0))


def looks_like_number(cell: str) -> bool:
    """True also for what cannot be read, such as `12%`: such a column is reported, not taken for text."""
    return bool(_NUMBER_LIKE.fullmatch(cell.strip())) and not _DATE.fullmatch(cell.strip())


def readings(cell: str) -> dict[str, float]:
    """The cell's value under each decimal mark that fits it."""
    text = unicodedata.normalize("NFKC", cell).strip().casefold().replace("−", "-")
    if text in _WORDS:
        return dict.fromkeys(_STYLES, _WORDS[text])
    if text.lstrip("+-") in ("inf", "infinity"):
        return dict.fromkeys(_STYLES, math.inf)
    return {
        style: float(re.sub(rf"[^\de+\-{mark}]", "", text).replace(",", "."))
        for style, (mark, pattern) in _STYLES.items()
        if pattern.fullmatch(text)
    }


def decimal_of(cells: Iterable[str], usual: str | None) -> str | None:
    """The decimal mark that these cells prove, or else the usual one if any cell may hold it."""
    distinct = dict.fromkeys(cells)
    commas, points = ([cell for cell in distinct if mark in cell] for mark in ",.")
    if not commas and not points:
        return usual
    shapes = {cell.translate(_DIGITS_ALIKE) for cell in [*commas[:200], *points[:200]]}
    proven = {next(iter(found)) for shape in shapes if len(found := readings(shape)) == 1}
    return proven.pop() if len(proven) == 1 else None if proven else usual


@dataclass(frozen=True)
class NumberReader:
    """Turns Arrow arrays of text into floats. Missing values become NaN.

    `1,234` is read by the table's `decimal`, and refused where that is None. `1.234` is a thousand and more
    only where the user has `stated` that the mark is a comma.
    """

    decimal: str | None = "point"
    stated: bool = False

    def __call__(self, cells: Any) -> Floats:
        simple = cells
        if self.decimal == "comma":
            # Swapped, so that a cell with a point is no plain number and is looked at closely.
            simple = pc.replace_substring(pc.replace_substring(cells, ".", "_"), ",", ".")
        with suppress(pa.ArrowInvalid):
            return np.array(as_floats(simple))
        simple = pc.ascii_trim_whitespace(simple)
        plain = pc.match_substring_regex(simple, f"^{_PLAIN}$")
        values = np.array(as_floats(pc.if_else(plain, simple, None)))
        if (others := np.flatnonzero(np.isnan(values))).size:
            values[others] = self._read_closely(cells.take(others), others)
        return values

    def _read_closely(self, cells: Any, positions: Any) -> Floats:
        distinct = pc.unique(cells)
        codes = pc.index_in(cells, distinct).to_numpy()
        values = np.empty(len(distinct))
        for code, cell in enumerate(distinct.to_pylist()):
            try:
                values[code] = self.one(cell or "")
            except ValueError as error:
                raise BadCell(int(positions[np.argmax(codes == code)]), str(error)) from None
        result: Floats = values[codes]
        return result

    def one(self, cell: str) -> float:
        found = readings(cell)
        if not found:
            raise ValueError(
                f'"{shorten(cell)}" is not a number. Correct it, or leave the column out with ignore=.'
            )
        point, comma = found.get("point"), found.get("comma")
        if point is None or comma is None or not abs(point - comma) > 0:
            return next(iter(found.values()))
        if self.decimal != "comma" and "," not in cell:
            return point
        if self.decimal and (self.stated or "," in cell):
            return found[self.decimal]
        raise ValueError(
            f'"{cell}" may be {point:g} or {comma:g}. Save the table with commas between its cells, decimal '
            "points and no thousands separators; or, if its reader takes it, pass decimal=point or "
            "decimal=comma."
        )

    def respelt(self, cell: str) -> str:
        """A number such as 5,2 or 1,234 as Python writes it, and any other text as it is."""
        has_marks = _MARKS.search(cell) or (self.decimal == "comma" and "." in cell)
        return repr(self.one(cell)).removesuffix(".0") if has_marks and readings(cell) else cell


def as_floats(cells: Any) -> Floats:
    floats = cells if cells.type == pa.float64() else pc.cast(cells, pa.float64(), safe=False)
    values: Floats = floats.to_numpy(zero_copy_only=False)
    return values


def shorten(text: str) -> str:
    return text if len(text) <= 40 else f"{text[:37]}..."
