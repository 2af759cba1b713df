"""Tables whose columns have types: DataFrames and Parquet files."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from milbench import InputError
from milbench_plugins.formats.tables.batched import BATCH_CELLS, HEAD_ROWS, Batch, BatchTable
from milbench_plugins.formats.tables.header import Heading, clean
from milbench_plugins.formats.tables.limits import check_declared
from milbench_plugins.formats.tables.numbers import BadCell, as_floats
from milbench_plugins.formats.tables.table import Kind

SMALL_VALUES = 1 << 22
"""A Parquet file may hold this many values however small it is: a constant column takes next to no room."""


class FrameTable(BatchTable):
    """A named index counts as a column, and a column of equally long vectors as several."""

    def __init__(self, frame: Any, source: str = "The DataFrame", unit: str = "index") -> None:
        self.source, self._unit = source, unit
        if not hasattr(frame, "iloc"):
            raise InputError(f"A {type(frame).__module__} table cannot be loaded. Give a pandas DataFrame.")
        numbered = list(frame.columns) == list(range(frame.shape[1]))
        if levels := [name for name in frame.index.names if name is not None and name not in frame.columns]:
            frame, numbered = frame.reset_index(levels), False
        if frame.iloc[:, :1].isna().any(axis=None):  # Only then can a row be blank.
            frame = frame.dropna(how="all")
        if frame.empty:
            raise InputError(f"{source} is empty.")
        self._index = frame.index
        names, self._columns, vectors = list[str](), list[Any](), dict[str, range]()
        for title, series in frame.items():
            parts = self._parts(name := clean(str(title)), series)
            if len(parts) > 1:
                vectors[name] = range(len(names), len(names) + len(parts))
            names += [part for part, _ in parts]
            self._columns += [cells for _, cells in parts]
        self.heading, self.vectors = Heading(names, 0, not numbered, []), vectors
        if {cells.type for cells in self._columns if pa.types.is_floating(cells.type)} == {pa.float32()}:
            whole = (cells for cells in self._columns if pa.types.is_integer(cells.type))
            if all(np.abs(cells.drop_null().to_numpy()).max(initial=0) <= 2**24 for cells in whole):
                self.dtype = np.float32

    def _parts(self, name: str, series: Any) -> list[tuple[str, Any]]:
        first = series.iloc[0] if series.dtype.kind == "O" else None
        if not isinstance(first, list | np.ndarray) or np.asarray(first).dtype.kind not in "biuf":
            return [(name, _as_arrow(series))]
        for row, vector in enumerate(series):
            if np.shape(vector) != (len(first),):
                raise InputError(
                    f'{self.source}, {self.place(row)}, column "{name}": this is no flat vector of '
                    f"{len(first)} numbers. Give each instance a row, and all one length."
                )
        return [(f"{name}_{n}", pa.array(values)) for n, values in enumerate(np.stack(list(series), axis=1))]

    def place(self, row: int) -> str:
        return f"index {self._index[row]}" if self._unit == "index" else f"row {row + 1}"

    def head(self, column: int) -> Sequence[str]:
        cells = self._columns[column][:HEAD_ROWS]
        # With an exponent, the number 1.234 cannot be taken for text with a thousands point.
        return [
            f"{cell:.16e}" if isinstance(cell, float) else "" if cell is None else str(cell)
            for cell in cells.to_pylist()
        ]

    def kind(self, column: int) -> Kind:
        if (cells := self._columns[column]).type == pa.string():
            return super().kind(column)
        return "empty" if cells[:HEAD_ROWS].null_count == min(len(cells), HEAD_ROWS) else "numbers"

    def first_numbers(self, column: int) -> Iterator[float]:
        if (cells := self._columns[column]).type == pa.string():
            yield from super().first_numbers(column)
        else:
            yield from cells[:HEAD_ROWS].to_numpy(zero_copy_only=False).astype(float)

    def batches(self, features: Sequence[int], others: Sequence[int]) -> Iterator[Batch]:
        rows = max(4 * BATCH_CELLS // len(self._columns), 5 * HEAD_ROWS)
        for start in range(0, len(self._index), rows):
            numbers = np.empty((len(features), min(rows, len(self._index) - start)))
            for position, column in enumerate(features):
                cells = self._columns[column].slice(start, rows)
                try:
                    numbers[position] = self.reader(cells) if cells.type == pa.string() else as_floats(cells)
                except BadCell as bad:
                    raise BadCell(bad.position * len(features) + position, bad.problem) from None
            yield Batch(numbers.T, [self._columns[column].slice(start, rows) for column in others])


def _as_arrow(series: Any) -> Any:
    """Numbers and truth values as they are, and all else as text."""
    if isinstance(series.dtype, np.dtype) and series.dtype.kind in "biuf" and series.dtype != np.float16:
        return pa.array(
            series.to_numpy(), from_pandas=True
        )  # On a wide table, far quicker than what follows.
    if hasattr(series, "sparse"):
        series = series.sparse.to_dense()
    elif hasattr(series, "cat") or series.dtype == object:
        series = series.astype(object).infer_objects()
    if series.dtype.kind in "biuf":
        cells = pa.array(series.astype(np.float32) if series.dtype == np.float16 else series)
    else:
        cells = pa.array(series.astype("string")).cast(pa.string())
    return cells.combine_chunks() if isinstance(cells, pa.ChunkedArray) else cells


def parquet_table(path: Path) -> FrameTable:
    import pyarrow.parquet

    try:
        with pyarrow.parquet.ParquetFile(path) as file:
            groups = map(file.metadata.row_group, range(file.num_row_groups))
            stored = sum(group.column(n).num_values for group in groups for n in range(group.num_columns))
            if (values := max(stored, file.metadata.num_rows * file.metadata.num_columns)) > SMALL_VALUES:
                check_declared(path, "the table", [values])
            frame = file.read().to_pandas(split_blocks=True)
    except InputError:
        raise
    except (pa.ArrowException, OSError, LookupError, TypeError, ValueError) as error:
        raise InputError(
            f"{path} is truncated or no Parquet file ({error}). Copy or save it again."
        ) from None
    return FrameTable(frame, str(path), "row")
