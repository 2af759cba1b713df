"""Tables in text files, whatever their suffix and separator."""

from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa

from milbench import InputError
from milbench_plugins.formats.tables.batched import BATCH_CELLS, Batch, RecordTable
from milbench_plugins.formats.tables.delimited import Dialect, is_blank
from milbench_plugins.formats.tables.described import describes_a_column, description_of
from milbench_plugins.formats.tables.header import SEARCHED_ROWS, Record, find_heading, not_blank
from milbench_plugins.formats.text_files import lines_of, opened

SEPARATORS = {"tab": "\t", "semicolon": ";", "comma": ",", "bar": "|", "space": " "}
FEW_LINES = 70
"""The first piece has so many lines, and every other piece at least as many."""
MOST_THREADS = 4
"""Decoding and joining the pieces take a quarter of the work, and only one thread can do that."""


class Piece(NamedTuple):
    """Whole rows of a file, each with its line end, and the line on which they start."""

    line: int
    text: str


class TextTable(RecordTable):
    """The text is read a piece at a time, so that it is never all in memory."""

    unit = "line"

    def __init__(
        self,
        path: Path,
        header: bool | int | None = None,
        names: Iterable[str] = (),
        separator: str | None = None,
        encoding: str | None = None,
    ) -> None:
        self.path, self.source, self.encoding = path, str(path), encoding
        top = "".join(islice(filter(str.strip, lines_of(path, encoding)), SEARCHED_ROWS))
        if not top:
            raise InputError(f"{path} is empty.")
        self.dialect = Dialect(SEPARATORS[separator]) if separator else _find_dialect(top)
        self.usual_decimal = {";": "comma", ",": "point"}.get(self.dialect.separator)
        first_piece = next(self._pieces(1, FEW_LINES))
        first_records = self._records_in(first_piece)
        self._next_line = 1 + first_piece.text.count("\n")
        # With spaces between its words, such a comment would pass for a header.
        self._first_records = [
            row for row in first_records if not describes_a_column(" ".join(row.cells[:9]))
        ]
        self._first_lines: dict[int, int] = {}
        """For the first row of each piece that has been read, its line. It saves `place` a long search."""
        self.heading = find_heading(self.source, self.unit, self.records(), header, names)
        if not self.heading.has_header:
            self._follow_description()

    def _follow_description(self) -> None:
        title = islice(lines_of(self.path, self.encoding), next(self.data()).line - 1)
        lines = list(filter(None, map(str.strip, title)))
        description = description_of(self.path, lines, len(self.heading.names), self.encoding)
        self.declared = description.roles
        # Where an option gives a role to another column, this one is still no feature.
        self.excluded = dict.fromkeys(description.roles.values(), "no feature") | description.excluded

    def records(self) -> Iterator[Record]:
        return chain(self._first_records, self._records_from(self._next_line))

    def _records_from(self, line: int) -> Iterator[Record]:
        """The pieces are small, as each cell becomes a Python string and few rows may be wanted."""
        width = max((len(row.cells) for row in self._first_records), default=1)
        for piece in self._pieces(line, BATCH_CELLS // 32 // width + FEW_LINES):
            yield from self._records_in(piece)

    def place(self, row: int) -> str:
        start = max((first for first in self._first_lines if first <= row), default=None)
        if start is None:
            return super().place(row)
        records = self._records_from(self._first_lines[start])
        return f"line {next(islice(records, row - start, None)).line}"

    def batches(self, features: Sequence[int], others: Sequence[int]) -> Iterator[Batch]:
        first, columns = next(self.data()), len(self.heading.names)
        width = max(len(first.cells), columns)
        dialect, reader = self.dialect, self.reader  # made here, and not in each thread

        def regular(text: str, cells: int) -> Batch | None:
            """Trailing separators add cells beyond the last column, which must be blank."""
            batch = dialect.batch(text, cells, features, [*others, *range(columns, cells)], reader)
            if batch is None or not all(is_blank(beyond).all() for beyond in batch.others[len(others) :]):
                return None
            return Batch(batch.features, batch.others[: len(others)])

        def parse(piece: Piece) -> Batch | None:
            text = dialect.without_padding(piece.text)
            batch = regular(text, width)
            if batch is None and (trimmed := dialect.without_trailing_separators(text)) != text:
                # Trimming also takes away a last value that is missing.
                batch = regular(trimmed, columns) or regular(dialect.without_blank_rows(text), width)
            return batch

        rows, lines = 0, BATCH_CELLS // 2 // width + FEW_LINES
        for piece, batch in _in_threads(parse, self._pieces(first.line, lines)):
            self._first_lines[rows] = piece.line
            batch = batch or self.batch_of(self._records_in(piece), features, others)
            rows += len(batch.features)
            yield batch

    def _pieces(self, line: int, count: int) -> Iterator[Piece]:
        """The text from this line on, about `count` lines at a time."""
        with opened(self.path, self.encoding) as file:
            text = "".join(islice(file, line - 1, line - 1 + count))
            size = len(text)
            while text:
                if '"' in text and text.count('"') % 2:
                    text += "".join(_until_quote_closes(file))
                yield Piece(line, text if text.endswith("\n") else f"{text}\n")
                line += text.count("\n")
                text = file.read(size) + file.readline()  # Far quicker than a string for each line.

    def _records_in(self, piece: Piece) -> Iterator[Record]:
        return not_blank(self._numbered_rows(piece))

    def _numbered_rows(self, piece: Piece) -> Iterator[Record]:
        line, text = piece.line, self.dialect.without_padding(piece.text)
        if '"' not in text:
            yield from map(Record._make, enumerate(self.dialect.rows(text), line))
            return
        for cells in self.dialect.rows(text):
            with_line_ends = [cell for cell in cells if "\n" in cell]
            # The parser is lenient: it reads on to the next quote, wherever that stands.
            if any('"' + cell.replace('"', '""') + '"' not in text for cell in with_line_ends):
                raise InputError(
                    f"{self.source}, line {line}: a quote is not closed where its cell ends. "
                    "Close it, and double any quote inside the cell; or the file may have been cut short."
                )
            yield Record(line, cells)
            line += 1 + sum(cell.count("\n") for cell in with_line_ends)


def _find_dialect(text: str) -> Dialect:
    """The separator that cuts the most lines into equally many cells."""

    def agreement(dialect: Dialect) -> float:
        rows = dialect.rows(dialect.without_padding(text)) if dialect.separator in text else ()
        widths = Counter(len(cells) for cells in rows if len(cells) > 1 and any(map(str.strip, cells)))
        if not widths or (dialect.separator == " " and widths.total() == 1):
            return 0  # A space in one line only is part of a title, or of a single column's name.
        agreeing, width = max((count, width) for width, count in widths.items())
        # Spaces, and semicolons in a list, are also found inside cells; a table has three columns.
        return (widths.total() + agreeing) / (1 + (dialect.separator == " ") + (width == 2) / 2)

    found = {dialect: agreement(dialect) for dialect in map(Dialect, SEPARATORS.values())}
    return max(found, key=found.__getitem__) if any(found.values()) else Dialect(",")


def _in_threads(
    parse: Callable[[Piece], Batch | None], pieces: Iterable[Piece]
) -> Iterator[tuple[Piece, Batch | None]]:
    """Each piece with its batch, parsed a few pieces ahead. `Executor.map` would read them all at once."""
    threads = min(pa.cpu_count(), MOST_THREADS)
    ahead = deque[tuple[Piece, Future[Batch | None]]]()
    with ThreadPoolExecutor(threads) as pool:
        for piece in pieces:
            ahead.append((piece, pool.submit(parse, piece)))
            if len(ahead) > threads:
                earliest, future = ahead.popleft()
                yield earliest, future.result()
        yield from ((piece, future.result()) for piece, future in ahead)


def _until_quote_closes(lines: Iterator[str]) -> Iterator[str]:
    """No cell is that long, so after a thousand lines the quote was a stray one, as in 5" or 2'30"."""
    for line in islice(lines, 1000):
        yield line
        if line.count('"') % 2:
            return
