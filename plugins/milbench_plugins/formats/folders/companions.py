"""Finds the label tables and split files that options name, or that lie in a folder."""

import re
from collections.abc import Collection
from pathlib import Path
from typing import Any

import pandas as pd

from milbench import InputError
from milbench_plugins.formats.folders.split_files import sets_of_part_files
from milbench_plugins.formats.split_columns import natural_order

TABLE_SUFFIXES = (".csv", ".tsv", ".xlsx", ".xls", ".ods")
_SPLIT_FILE = re.compile(r"split|folds?(?![a-z])")


def visible(folder: Path, pattern: str, suffixes: Collection[str]) -> list[Path]:
    """The files that match, less the hidden ones and those that an open workbook leaves."""
    found = (file for file in folder.glob(pattern) if file.suffix.lower() in suffixes)
    shown = (
        f for f in found if not any(part.startswith((".", "~$")) for part in f.relative_to(folder).parts)
    )
    return sorted(shown, key=lambda file: (natural_order(file), file))


def given(option: str, value: Any, folder: Path | None) -> list[Any]:
    """The paths or DataFrames in an option. A path is taken as it stands, or else from the data's folder."""
    items = value if isinstance(value, list | tuple) else [value]
    if not items or not all(isinstance(item, str | Path | pd.DataFrame) for item in items):
        raise InputError(f"{option}= takes a table's path, a DataFrame, or a list of those.")
    return [item if isinstance(item, pd.DataFrame) else _existing(option, item, folder) for item in items]


def _existing(option: str, name: str | Path, folder: Path | None) -> Path:
    for path in (Path(name).expanduser(), (folder or Path()) / name):
        if path.exists():
            return path
    hint = " Write several as [a.csv,b.csv]." if "," in str(name) else ""
    raise InputError(f"{option}={name}, but that does not exist, here or in {folder or Path.cwd()}.{hint}")


def split_files_in(folder: Path, pattern: str = "*") -> list[Path]:
    """Those named like splits, folds or parts, less the two other views of each split that CLAM writes."""
    files = visible(folder, pattern, (*TABLE_SUFFIXES, ".npz", ".txt"))
    parts = {file for members in sets_of_part_files(files) for file in members}
    named = {f for f in files if _SPLIT_FILE.match(f.name.lower()) and f.suffix.lower() != ".txt"}
    return [f for f in files if f in parts | named and not f.stem.endswith(("_bool", "_descriptor"))]


def label_tables_in(folder: Path, bag_files: Collection[Path] = ()) -> list[Path]:
    """The tables that could hold the labels. Split files count only where there is no other."""
    tables = [file for file in visible(folder, "*", TABLE_SUFFIXES) if file not in bag_files]
    splits = split_files_in(folder)
    plain = [file for file in tables if file not in splits and not file.name.lower().startswith("split")]
    usual = [file for file in plain if file.stem.lower() == "labels"]
    label_files = [folder / "labels"] if (folder / "labels").is_dir() else []
    return usual or plain or label_files or [file for file in splits if file in tables]


def given_label_tables(labels: Any, folder: Path | None) -> list[Any]:
    """A folder stands for its tables or, if it has none, for its label files."""
    if labels is None:
        return []
    sources: list[Any] = []
    for source in given("labels", labels, folder):
        is_folder = isinstance(source, Path) and source.is_dir()
        sources += (label_tables_in(source) or [source]) if is_folder else [source]
    return sources


def given_split_files(splits: Any, folder: Path | None) -> list[Any]:
    sources = []
    for source in given("splits", splits, folder):
        if not (isinstance(source, Path) and source.is_dir()):
            sources.append(source)
        elif files := split_files_in(source) or split_files_in(source, "*/*"):
            sources += files
        else:
            raise InputError(f"splits={source} holds no file such as splits_0.csv. Give the file's path.")
    return sources
