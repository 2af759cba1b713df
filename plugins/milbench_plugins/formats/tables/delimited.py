"""Cuts delimited text into cells: regular rows with Arrow's CSV reader, and any others with Python's."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from milbench.toolkit import Floats
from milbench_plugins.formats.tables.batched import Batch
from milbench_plugins.formats.tables.numbers import MISSING, BadCell, NumberReader

_USUALLY_MISSING = sorted({spelling for word in MISSING | {"-", "."} for spelling in (word, word.upper())})


@dataclass(frozen=True)
class Dialect:
    separator: str
    quote: str = '"'

    def without_padding(self, text: str) -> str:
        """A parser takes each space for a separator, and a quote that follows a space for text."""
        if self.separator == " ":
            return "\n".join(" ".join(line.split()) for line in text.split("\n"))
        quote, separator = self.quote, re.escape(self.separator)
        if quote not in text or (f" {quote}" not in text and f"{quote} " not in text):
            return text
        padded_cell = rf"(?<![^{separator}\n]) *((?:{quote}[^{quote}]*{quote})+) *(?![^{separator}\n])"
        return re.sub(padded_cell, r"\1", text)

    def without_blank_rows(self, text: str) -> str:
        """Spreadsheets write an empty row as a line of separators."""
        return re.sub(rf"(?m)^[{re.escape(self.separator)} ]+$", "", text)

    def without_trailing_separators(self, text: str) -> str:
        ends = f"{self.separator} "
        return "\n".join(line.rstrip(ends) for line in text.split("\n"))

    def rows(self, text: str) -> Iterator[list[str]]:
        """Each row's cells, however many it has. A blank line is a row with none."""
        csv.field_size_limit(max(csv.field_size_limit(), len(text)))  # A cell may hold a whole document.
        return csv.reader(io.StringIO(text), delimiter=self.separator, quotechar=self.quote)

    def batch(
        self, text: str, width: int, numbers: Sequence[int], texts: Sequence[int], reader: NumberReader
    ) -> Batch | None:
        """These columns, where each line is one row of `width` cells and every number can be read.

        Otherwise None: the text then has to be looked at row by row, with `rows`.
        """
        decimal = "," if reader.decimal == "comma" else "."
        # Arrow converts plain numbers itself, and leaves such as 1,234.5 and TRUE to the reader.
        for number_type in (pa.float64(), pa.string()):
            types = {str(n): number_type for n in numbers} | {str(n): pa.string() for n in texts}
            with suppress(pa.ArrowInvalid, BadCell):
                table = self._read(text, width, types, decimal)
                if not table.num_rows or not self._has_a_row_per_line(text, table.num_rows):
                    return None
                (columns,) = table.combine_chunks().to_batches()
                features = _as_matrix(columns.select(range(len(numbers))), reader)
                batch = Batch(features, [columns.column(str(column)) for column in texts])
                return None if _may_have_blank_rows(batch) else batch
        return None

    def _has_a_row_per_line(self, text: str, rows: int) -> bool:
        """A quote that is left open swallows the lines below it."""
        if self.quote not in text:
            return True
        return text.count(self.quote) % 2 == 0 and rows == sum(map(bool, text.split("\n")))

    def _read(self, text: str, width: int, types: dict[str, Any], decimal: str) -> Any:
        """The columns that have `types`."""
        content, names = text.encode(), list(map(str, range(width)))
        return arrow_csv.read_csv(
            pa.BufferReader(content),
            arrow_csv.ReadOptions(column_names=names, use_threads=False, block_size=len(content) + 1),
            arrow_csv.ParseOptions(delimiter=self.separator, quote_char=self.quote, newlines_in_values=True),
            arrow_csv.ConvertOptions(
                column_types=types,
                include_columns=list(types),
                null_values=_USUALLY_MISSING,
                decimal_point=decimal,
                check_utf8=False,
            ),
        )


def _as_matrix(columns: Any, reader: NumberReader) -> Floats:
    if not columns.num_columns:
        return np.empty((columns.num_rows, 0))
    if columns.column(0).type == pa.string():
        return np.column_stack([reader(cells) for cells in columns.columns])
    return np.asarray(columns.to_tensor(null_to_nan=True).to_numpy())


def is_blank(cells: Any) -> Any:
    """True for each cell of an Arrow array that holds only spaces, or nothing."""
    return pc.equal(pc.utf8_trim_whitespace(cells), "").to_numpy(zero_copy_only=False)


def _may_have_blank_rows(batch: Batch) -> bool:
    rows = np.flatnonzero(np.isnan(batch.features[:, :1]).all(axis=1))
    rows = rows[np.isnan(batch.features[rows]).all(axis=1)]
    for cells in batch.others:
        rows = rows[is_blank(cells.take(rows))]
    return bool(rows.size)
