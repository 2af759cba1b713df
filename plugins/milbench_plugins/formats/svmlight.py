"""svmlight files whose lines start with `instance:bag:label`."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from milbench import Dataset, InputError
from milbench.toolkit import Array, Floats, Ints, Range, check_value, offsets_of
from milbench_plugins.formats.options import CommonOptions, with_options
from milbench_plugins.formats.rows import Rows, gather, numbers_or_text, refuse_stray_text
from milbench_plugins.formats.tables.limits import MAX_FEATURES, check_width
from milbench_plugins.formats.tables.numbers import BadCell, NumberReader, shorten
from milbench_plugins.formats.text_files import lines_of

BATCH_LINES = 2000
_STARTS = (
    re.compile(r"(?P<label>[^:\s]+)\s+qid:(?P<bag>\S+)\s*"),
    re.compile(r"(?P<instance>[^:\s]+):(?P<bag>[^:\s]+):(?P<label>[^:\s]*)(\s+|$)"),
)
_MILL_START = re.compile(r"(?P<instance>[^:,]+?) *, *(?P<bag>[^:,]+?) *, *(?P<label>[^:,]*?) *(,|$)")


class _Line(NamedTuple):
    number: int
    instance: str | None
    bag: str
    label: str
    is_ended: bool


@with_options
def read_svmlight(
    path: Path,
    options: CommonOptions,
    *,
    features: int | None = None,
    first_index: int | None = None,
    instance_label: bool = False,
    encoding: str = "utf-8",
) -> Dataset:
    """svmlight: a line per instance, as `instance:bag:label index:value ...` or `label qid:bag ...`.

    MILL's sparse files, `instance,bag,label,index:value,...`, are read too.

    `features` is the number of features, by default up to the highest index. `first_index` is 1 unless the
    file has an index 0. `instance_label=true` allows a bag's lines to differ in their labels.
    """
    check_value(str(path), "features", features, Range(1, MAX_FEATURES, whole=True), None)
    check_value(str(path), "first_index", first_index, 0, 1, None)
    lines, matrix = _read(path, encoding)
    lowest = int(matrix.indices.min(initial=1))
    first = lowest if first_index is None else first_index
    if first > lowest:
        raise InputError(f"{path} has an index 0, but its features are to count from 1. Pass first_index=0.")
    matrix = matrix[:, first:]
    notes = [f"A line per instance, with feature indices that count from {first}."]
    if features is not None and (beyond := np.count_nonzero(matrix.indices >= features)):
        notes.append(f"Left out {beyond:,} values beyond the first {features:,} features.")
    matrix.resize(len(lines), features or matrix.shape[1])
    labels = [line.label for line in lines]

    def label_place(row: int) -> str:
        return f"{path}, line {lines[row].number}, column 1"

    if options.labelled:
        refuse_stray_text(labels, "label", label_place)
    rows = Rows(
        matrix,
        np.array([line.bag for line in lines]),
        lambda row, column: f"{path}, line {lines[row].number}, index {column + first}",
        numbers_or_text(labels) if options.labelled else None,
        label_place,
        notes,
        labels_are_of_instances=instance_label,
    )
    if all(line.instance for line in lines):
        rows.of_instances["instance_ids"] = np.array([line.instance for line in lines])
    data = gather(path, rows, options)
    data.options = {"features": matrix.shape[1], "first_index": first}
    return data


def _read(path: Path, encoding: str) -> tuple[list[_Line], Any]:
    """The lines, and a sparse matrix with a column for every index from 0."""
    source, lines, parts = _lines(path, encoding), list[_Line](), []
    while batch := list(islice(source, BATCH_LINES)):
        starts, pairs = zip(*batch, strict=True)
        parts.append(_pairs(path, starts, pairs))
        lines += starts
    if not any(len(values) for values, _, _ in parts):
        raise InputError(f"{path} holds no features.")
    values, indices, counts = map(np.concatenate, zip(*parts, strict=True))
    matrix = sparse.csr_array((values, indices, offsets_of(counts)))
    matrix.sort_indices()
    owners = np.repeat(np.arange(len(lines)), counts)
    if (repeats := (np.diff(matrix.indices) == 0) & (np.diff(owners) == 0)).any():
        twice = repeats.argmax()
        place = f"{path}, line {lines[owners[twice]].number}, index {matrix.indices[twice]}"
        raise InputError(f"{place}: the line has this index twice. Keep one.")
    _refuse_cut_line(path, lines, counts, matrix.shape[1])
    return lines, matrix


def _lines(path: Path, encoding: str) -> Iterator[tuple[_Line, str]]:
    """Each line's start, and the text of its pairs."""
    for number, whole in enumerate(lines_of(path, encoding), 1):
        before_comment = re.split(r"(?<!\S)#", whole)[0] if "#" in whole else whole
        if text := before_comment.strip():
            if start := _MILL_START.match(text):
                pairs = text[start.end() :].replace(",", " ").strip()
            elif start := _STARTS[0].match(text) or _STARTS[1].match(text):
                pairs = text[start.end() :]
            else:
                raise InputError(
                    f'{path}, line {number}, column 1: "{shorten(text.split()[0])}" is not '
                    "instance:bag:label. Correct the line, or start it with # if it is a comment."
                )
            instance = start.groupdict().get("instance")
            yield _Line(number, instance, start["bag"], start["label"], whole.endswith("\n")), pairs


def _pairs(path: Path, lines: Sequence[_Line], pairs: Sequence[str]) -> tuple[Floats, Ints, Ints]:
    """The values and indices on these lines, and how many each line has."""
    by_line = pc.utf8_split_whitespace(pa.array([text or None for text in pairs], pa.large_string()))
    counts = pc.list_value_length(by_line).fill_null(0).to_numpy()
    cells = by_line.flatten()

    def place(position: int) -> str:
        row = int(np.searchsorted(np.cumsum(counts), position, side="right"))
        return f"{path}, line {lines[row].number}, column {position - counts[:row].sum() + 2}"

    if (bad := pc.index(pc.match_substring_regex(cells, r"^\d{1,18}:."), False).as_py()) >= 0:
        raise InputError(
            f'{place(bad)}: "{shorten(cells[bad].as_py())}" is not index:value. Correct it; if it ends the '
            "file, the file may have been cut short."
        )
    halves = pc.split_pattern(cells, ":", max_splits=1)
    indices = pc.list_element(halves, 0).cast(pa.int64()).to_numpy()
    if len(indices):
        check_width(place(int(indices.argmax())), int(indices.max()))
    try:
        return NumberReader(None)(pc.list_element(halves, 1)), indices.astype(np.int32), counts
    except BadCell as error:
        raise InputError(f"{place(error.position)}: {error.problem}") from None


def _refuse_cut_line(path: Path, lines: list[_Line], counts: Array, width: int) -> None:
    """Zeros may be left out, so a short last line shows a cut only in a file that leaves none out."""
    if not lines[-1].is_ended and len(lines) > 2 and counts[-1] < width - 1 <= counts[:-1].min():
        raise InputError(
            f"{path}, line {lines[-1].number}, column {counts[-1] + 2}: the file ends in the middle of this "
            "line, so it was cut short. Copy it again or, if the other values are 0, end the line."
        )
