"""The folders of MIProblems."""

from pathlib import Path
from unicodedata import normalize

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from milbench import Dataset, InputError
from milbench.toolkit import Array, Floats, check_value
from milbench_plugins.formats import THREE_FILES
from milbench_plugins.formats.options import CommonOptions, with_options
from milbench_plugins.formats.rows import Rows, gather, numbers_or_text, refuse_stray_text
from milbench_plugins.formats.tables.numbers import MISSING, BadCell, NumberReader, decimal_of
from milbench_plugins.formats.text_files import lines_of

_BLANK = ' \t\n;,"'


@with_options
def read_three_files(
    path: Path,
    options: CommonOptions,
    *,
    instance_label: bool = False,
    decimal: str | None = None,
    encoding: str = "utf-8",
) -> Dataset:
    """MIProblems: a folder of data.csv (a line per feature), and bagids.csv and labels.csv (per instance).

    `instance_label=true` allows a bag's instances to differ in their labels.
    """
    check_value(str(path), "decimal", decimal, "point", "comma", None)
    folder = path if path.is_dir() else path.parent
    data_file, ids_file, labels_file = (folder / name for name in THREE_FILES)
    ids = _bag_ids(ids_file, encoding)
    lines, values = _features(data_file, encoding, decimal, len(ids))
    label_lines, labels = list[int](), None
    if options.labelled:
        if not labels_file.exists():
            raise InputError(f"{labels_file} is missing. For bags with no labels, pass labelled=false.")
        label_lines, labels = _entries(labels_file, encoding, "label")
        if len(labels) != len(ids):
            raise InputError(
                f"{labels_file}, line {label_lines[-1]}, column 1: the file ends after {len(labels):,} "
                f"labels, and {ids_file.name} has {len(ids):,} ids. Both need a line per instance, and no "
                "header."
            )
    rows = Rows(
        values.T,
        ids,
        lambda row, column: f"{data_file}, line {lines[column]}, column {row + 1}",
        None if labels is None else numbers_or_text(labels),
        lambda row: f"{labels_file}, line {label_lines[row]}, column 1",
        ["Features: data.csv, a column per instance. Bags: bagids.csv. Labels: labels.csv."],
        labels_are_of_instances=instance_label,
    )
    data = gather(folder, rows, options)
    data.name = folder.resolve().name
    return data


def _filled_lines(path: Path, encoding: str) -> dict[int, str]:
    lines = {number: line for number, line in enumerate(lines_of(path, encoding), 1) if line.strip(_BLANK)}
    if not lines:
        raise InputError(f"{path} is empty.")
    return lines


def _entries(path: Path, encoding: str, what: str) -> tuple[list[int], list[str]]:
    """The line numbers and the entries of a file with one entry to a line."""
    lines = {
        number: normalize("NFKC", line).strip(_BLANK)
        for number, line in _filled_lines(path, encoding).items()
    }
    numbers, entries = list(lines), list(lines.values())
    refuse_stray_text(entries, what, lambda row: f"{path}, line {numbers[row]}, column 1")
    return numbers, entries


def _bag_ids(path: Path, encoding: str) -> Array:
    """Ids are text, but MATLAB and NumPy write 7 as 7.0000000e+00."""
    lines, entries = _entries(path, encoding, "bag id")
    for line, entry in zip(lines, entries, strict=True):
        if entry.casefold() in MISSING:
            raise InputError(f"{path}, line {line}, column 1: the bag id is missing. Fill it in.")
    numbers = numbers_or_text(entries)
    spelt_out = numbers.dtype.kind == "i" and all("." in entry for entry in entries)
    return numbers if spelt_out else np.array(entries)


def _features(path: Path, encoding: str, decimal: str | None, count: int) -> tuple[list[int], Floats]:
    """The line numbers, and a row of `count` values for each."""
    lines = _filled_lines(path, encoding)
    separator = next((mark for mark in "\t;," if any(mark in line for line in lines.values())), None)
    with_commas = [line for line in lines.values() if "," in line and separator != ","]
    marked = [cell for line in with_commas[:3] for cell in line.split(separator)[:1000]]
    numbers, rows = NumberReader(decimal or decimal_of(marked, None), stated=decimal is not None), []
    for number, line in lines.items():
        line = line.rstrip("\n").replace('"', "") if separator else "\t".join(line.split())
        cells = pc.split_pattern(pa.array([line], pa.large_string()), separator or "\t").flatten()
        if len(cells) < count or "".join(cells[count:].to_pylist()).strip():
            raise InputError(
                f"{path}, line {number}, column {min(len(cells), count) + 1}: the line has {len(cells):,} "
                f"values and bagids.csv has {count:,} ids. Each line needs a value per instance; a file may "
                "have been cut short."
            )
        try:
            rows.append(numbers(cells[:count]))
        except BadCell as error:
            raise InputError(f"{path}, line {number}, column {error.position + 1}: {error.problem}") from None
    return list(lines), np.array(rows)
