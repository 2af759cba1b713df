"""Turns rows of ARFF into a matrix of numbers, in which a text is the number of its level."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import compress

import numpy as np
import pyarrow as pa

from milbench.toolkit import Array, Floats, Ints, Matrix, offsets_of
from milbench_plugins.formats.tables.arff_syntax import Attribute, split_cells, split_pairs, without_weight
from milbench_plugins.formats.tables.delimited import Dialect
from milbench_plugins.formats.tables.header import clean
from milbench_plugins.formats.tables.numbers import BadCell, NumberReader
from milbench_plugins.formats.tables.table import wrong_width

BATCH_CHARACTERS = 1 << 21
CHARACTERS_PER_COLUMN = 1000
"""A batch of a wide file is larger, as Arrow takes some time for each column however few rows it has."""
_READER = NumberReader("point")


class BadRow(Exception):
    """`column` is None where the row cannot be split."""

    def __init__(self, row: int, column: int | None, problem: str) -> None:
        super().__init__(row, column, problem)
        self.row, self.column, self.problem = row, column, problem


Shape = tuple[Ints, Ints]
"""The column of each value, and the number of values in each row."""


def parse_rows(attributes: Sequence[Attribute], rows: Iterable[str]) -> Matrix:
    """A dense array, or a CSR array if any row is sparse."""
    width, done = len(attributes), 0
    is_text = np.array([attribute.kind != "numeric" for attribute in attributes])
    values, shapes = bytearray(), []
    for batch in _batches(rows, max(BATCH_CHARACTERS, CHARACTERS_PER_COLUMN * width)):
        try:
            numbers, shape = _regular(attributes, is_text, batch) or _irregular(attributes, is_text, batch)
        except BadRow as bad:
            raise BadRow(done + bad.row, bad.column, bad.problem) from None
        values += numbers.data
        shapes.append((shape, len(batch)))
        done += len(batch)
    if not any(shape for shape, _ in shapes):
        return np.frombuffer(values).reshape(done, width)
    from scipy.sparse import csr_array

    every = [shape or _dense_shape(count, width) for shape, count in shapes]
    columns, sizes = map(np.concatenate, zip(*every, strict=True))
    matrix = csr_array((np.frombuffer(values), columns, offsets_of(sizes)), shape=(done, width))
    matrix.sort_indices()
    return matrix


def _dense_shape(rows: int, width: int) -> Shape:
    return np.tile(np.arange(width, dtype=np.int32), rows), np.full(rows, width)


def _batches(rows: Iterable[str], characters: int) -> Iterator[list[str]]:
    batch, size = [], 0
    for row in rows:
        batch.append(without_weight(row))
        if (size := size + len(row)) > characters:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _regular(attributes: Sequence[Attribute], is_text: Array, rows: list[str]) -> tuple[Floats, None] | None:
    """The usual case, fast: dense rows of the right length, with no escapes and one kind of quote at most."""
    if any("{" in row or "\\" in row for row in rows):
        return None
    text = "\n".join(rows)
    quotes = [quote for quote in "'\"" if quote in text]
    if len(quotes) > 1:
        return None
    dialect = Dialect(",", *quotes)
    numeric, texts = np.flatnonzero(~is_text).tolist(), np.flatnonzero(is_text).tolist()
    batch = dialect.batch(dialect.without_padding(text), len(attributes), numeric, texts, _READER)
    if batch is None or len(batch.features) != len(rows):
        return None
    values = np.empty((len(rows), len(attributes)))
    values[:, numeric] = batch.features
    for column, cells in zip(texts, batch.others, strict=True):
        values[:, column] = [_level(attributes[column], cell) for cell in cells.to_pylist()]
    return values.ravel(), None


def _irregular(
    attributes: Sequence[Attribute], is_text: Array, rows: list[str]
) -> tuple[Floats, Shape | None]:
    cells: list[str] = []
    columns: list[int] = []
    sizes = []
    for position, row in enumerate(rows):
        numbers, found = _split(position, row, len(attributes))
        cells += found
        columns += numbers
        sizes.append(len(found))
    values, texts = np.empty(len(cells)), is_text[columns]
    try:
        values[~texts] = _READER(pa.array(list(compress(cells, ~texts)), pa.string()))
    except BadCell as bad:
        cell = np.flatnonzero(~texts)[bad.position]
        raise BadRow(
            int(np.searchsorted(np.cumsum(sizes), cell, side="right")), columns[cell], bad.problem
        ) from None
    values[texts] = [
        _level(attributes[columns[cell]], cells[cell]) for cell in np.flatnonzero(texts).tolist()
    ]
    sparse = any(row.startswith("{") for row in rows)
    return values, (np.array(columns, np.int32), np.array(sizes)) if sparse else None


def _split(position: int, row: str, width: int) -> tuple[Sequence[int], list[str]]:
    """The columns and the cells of a row."""
    try:
        if row.startswith("{"):
            return _sparse_row(row, width)
        cells = split_cells(row)
    except ValueError as error:
        raise BadRow(position, None, str(error)) from None
    if len(cells) != width:
        raise BadRow(position, min(len(cells), width), wrong_width(len(cells), width))
    return range(width), cells


def _sparse_row(row: str, width: int) -> tuple[Sequence[int], list[str]]:
    numbers, cells = split_pairs(row)
    if max(numbers, default=0) >= width:
        raise ValueError(
            f"there is no attribute {max(numbers):,}: the header's are 0 to {width - 1}. Correct it."
        )
    if len(set(numbers)) < len(numbers):
        raise ValueError("this sparse row gives one attribute twice. Keep one value.")
    return numbers, cells


def _level(attribute: Attribute, cell: str) -> float:
    if (level := attribute.levels.get(cell)) is not None:
        return level
    cell = cell if attribute.kind == "relational" else clean(cell)
    return np.nan if cell in ("?", "<null>") else attribute.levels.setdefault(cell, len(attribute.levels))
