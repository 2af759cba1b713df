"""Reads a small table that goes with the data, from a file, a DataFrame or a folder of label files."""

from collections.abc import Iterable
from itertools import zip_longest
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from milbench import InputError
from milbench_plugins.formats.folders.small_tables import Column, SmallTable
from milbench_plugins.formats.npz_file import array_shapes, damage_reported, read_array
from milbench_plugins.formats.split_columns import natural_order
from milbench_plugins.formats.tables import is_parquet, is_workbook
from milbench_plugins.formats.tables.batched import RecordTable
from milbench_plugins.formats.tables.excel import SheetTable
from milbench_plugins.formats.tables.frames import FrameTable, parquet_table
from milbench_plugins.formats.tables.header import clean
from milbench_plugins.formats.tables.text import TextTable
from milbench_plugins.formats.usual_names import bare_name


def read_small_table(source: Any, named: Iterable[Any] = (), header: bool = True) -> SmallTable:
    """`named` are columns that the user has named, which help to tell the header from a title."""
    if isinstance(source, pd.DataFrame):
        return _typed_table(FrameTable(source, "the DataFrame"))
    if source.is_dir():
        return _table_of_label_files(source)
    if source.suffix.lower() == ".npz":
        return _table_of_arrays(source)
    if is_parquet(source):
        return _typed_table(parquet_table(source))
    names = [str(name) for name in named if name]
    table = SheetTable(source, header, names) if is_workbook(source) else TextTable(source, header, names)
    return SmallTable(str(source), _listed_labels(table) or _text_columns(table))


def _places(table: RecordTable, lines: Iterable[int]) -> list[str]:
    return [f"{table.source}, {table.unit} {line}" for line in lines]


def _text_columns(table: RecordTable) -> list[Column]:
    records = list(table.data())
    places = _places(table, (record.line for record in records))
    by_column = zip(*map(table.fitted, records), strict=True)
    return [
        Column(name, list(map(clean, cells)), places, table.reader)
        for name, cells in zip(table.heading.names, by_column, strict=True)
    ]


def _listed_labels(table: RecordTable) -> list[Column] | None:
    """Where each line lists a bag's labels, a column of 1 and 0 for each label.

    The header is then "bag, [labels]"; or it is "bag, labels", and the lines differ in length.
    """
    records = table.records()
    header = [clean(cell) for cell in next(records).cells if cell.strip()]
    if len(header) != 2 or bare_name(header[1]) not in ("labels", "baglabels"):
        return None
    rows = {line: [clean(cell) for cell in cells] for line, cells in records}
    lists = [set(filter(None, labels)) for _, *labels in rows.values()]
    if not header[1].startswith("[") and max(map(len, lists), default=0) < 2:
        return None
    places = _places(table, rows)
    columns = [Column(header[0], [bag for bag, *_ in rows.values()], places)]
    for label in sorted(set[str]().union(*lists), key=natural_order):
        columns.append(Column(label, ["1" if label in labels else "0" for labels in lists], places))
    return columns


def _typed_table(table: FrameTable) -> SmallTable:
    coded = table.read([], range(len(table.heading.names)))[1]
    places = [f"{table.source}, {table.place(row)}" for row in range(len(coded[0].codes))]
    columns = [
        Column(name, [str(cells.values[code]) for code in cells.codes.tolist()], places)
        for name, cells in zip(table.heading.names, coded.values(), strict=True)
    ]
    return SmallTable(table.source, columns)


def table_of_frame(title: str, frame: pd.DataFrame) -> SmallTable:
    lines = [f"{title}, row {row + 1}" for row in range(len(frame))]
    columns = [
        Column(str(name), ["" if pd.isna(cell) else str(cell).strip() for cell in cells.tolist()], lines)
        for name, cells in frame.items()
    ]
    return SmallTable(title, columns)


def _table_of_arrays(path: Path) -> SmallTable:
    """Each array of a .npz file is a column."""
    with damage_reported(path):
        arrays = {name: read_array(path, name).astype(str).ravel() for name in array_shapes(path)}
    return table_of_frame(str(path), pd.DataFrame(list(zip_longest(*arrays.values())), columns=list(arrays)))


def _table_of_label_files(folder: Path) -> SmallTable:
    files = sorted(file for file in folder.glob("[!.]*") if file.suffix.lower() in (".npy", ".txt"))
    if not files:
        raise InputError(f"{folder} holds no label table, and no .npy or .txt file with each bag's label.")
    lines = [str(file) for file in files]
    ids, labels = [file.stem for file in files], [_label_in(file) for file in files]
    return SmallTable(str(folder), [Column("bag", ids, lines), Column("label", labels, lines)])


def _label_in(file: Path) -> str:
    try:
        if file.suffix.lower() == ".npy":
            return str(np.lib.format.open_memmap(file, mode="r").item())  # It cannot unpickle.
        return file.read_text(encoding="utf-8-sig").strip()
    except ValueError:
        raise InputError(f"{file} must hold its bag's label and nothing else. Save it so.") from None
