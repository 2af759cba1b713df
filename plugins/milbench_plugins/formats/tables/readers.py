"""The readers. Each opens its kind of source as a `Table`, and `assemble` does the rest."""

from pathlib import Path
from typing import Any

from milbench import Dataset
from milbench.toolkit import COUNT, check_value
from milbench_plugins.formats.options import with_options
from milbench_plugins.formats.tables.arff import ArffTable
from milbench_plugins.formats.tables.assemble import assemble
from milbench_plugins.formats.tables.excel import SheetTable
from milbench_plugins.formats.tables.frames import FrameTable, parquet_table
from milbench_plugins.formats.tables.options import Options
from milbench_plugins.formats.tables.text import SEPARATORS, TextTable


@with_options
def read_text(
    path: Path,
    options: Options,
    *,
    header: bool | int | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    encoding: str = "utf-8",
) -> Dataset:
    """CSV, TSV and other text with a row per instance, whatever the suffix."""
    check_value(str(path), "header", header, True, False, COUNT, None)
    check_value(str(path), "separator", separator, *SEPARATORS, None)
    check_value(str(path), "decimal", decimal, "point", "comma", None)
    table = TextTable(path, header, options.names, separator, str(encoding))
    table.stated_decimal = decimal
    return assemble(table, options, path.stem)


@with_options
def read_excel(
    path: Path, options: Options, *, header: bool | int | None = None, sheet: Any = None
) -> Dataset:
    """An Excel or OpenDocument sheet with a row per instance."""
    check_value(str(path), "header", header, True, False, COUNT, None)
    return assemble(SheetTable(path, header, options.names, sheet), options, path.stem)


@with_options
def read_parquet(path: Path, options: Options) -> Dataset:
    """A Parquet file with a row per instance."""
    return assemble(parquet_table(path), options, path.stem)


@with_options
def read_dataframe(frame: Any, options: Options) -> Dataset:
    """A pandas DataFrame with a row per instance, given to `milbench.load`."""
    return assemble(FrameTable(frame), options, "data")


@with_options
def read_arff(path: Path, options: Options, *, encoding: str = "utf-8") -> Dataset:
    """Weka's ARFF and KEEL: relational or flat, dense or sparse."""
    return assemble(ArffTable(path, str(encoding)), options, path.stem)
