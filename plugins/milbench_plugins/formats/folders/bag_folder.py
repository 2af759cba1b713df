"""A folder with a file per bag and its label tables, as in pathology."""

import unicodedata
import warnings
from collections import defaultdict
from collections.abc import Collection
from pathlib import Path
from typing import Any

import numpy as np

from milbench import Dataset, InputError
from milbench.toolkit import are_numbered, both_ends, check_value
from milbench_plugins.formats.folders import ARRAY_SUFFIXES, TEXT_SUFFIXES, companions
from milbench_plugins.formats.folders.array_files import holds_instances
from milbench_plugins.formats.folders.bag_cache import Mapped, map_bags
from milbench_plugins.formats.folders.bag_files import COORDINATE_NAMES, Reading
from milbench_plugins.formats.folders.bag_names import BagNames
from milbench_plugins.formats.folders.labelling import LabelOptions, about_bags, read_label_tables
from milbench_plugins.formats.folders.slide_table import in_order, read_slide_table
from milbench_plugins.formats.folders.table_sources import read_small_table
from milbench_plugins.formats.options import with_options

_OTHER_FOLDERS = (*COORDINATE_NAMES, "labels", "patch_labels", "patches", "masks", "splits")


@with_options
def read_bag_folder(
    path: Path,
    options: LabelOptions,
    *,
    absent: str | None = None,
    features: str | None = None,
    coordinates: Any = None,
    suffix: str | None = None,
    impute: str | None = None,
    ignore: Any = None,
    labelled: bool = True,
) -> Dataset:
    """A folder with a .h5, .npy, .pt or .csv file per bag, or one such file. It need not fit in memory.

    `labels` is the label table, or a list of tables to join. `label`, `time`, `event`, `censored` and `group`
    name its columns (`group=false` for none), and `bag=patient` makes one bag of each patient's files.
    `absent=drop` leaves out rows that have no file. `splits` is a split file, a list or a folder of them, or
    false; `validation` says what its validation bags count as: train, test or unused. `features` and
    `coordinates` name the arrays inside each file, and `suffix` the files to read.
    """
    check_value(str(path), "absent", absent, "drop", None)
    folder = path if path.is_dir() else path.parent
    sources = companions.given_label_tables(options.labels, folder)
    files = _bag_files(path, suffix, sources) if path.is_dir() else {path.stem: path}
    about: dict[str, Any] = {"bag_ids": list(files), "notes": []}
    slides_of_bags = [[slide] for slide in files]
    if path.is_file() and labelled and not sources:
        raise InputError(
            f"{path} is one bag. To train or compare, give its folder; predict takes it as it is."
        )
    if not sources:
        sources = (
            _label_tables_in(folder, files) if labelled else _table_of_patients(path, files, options.bag)
        )
    if sources:
        tables = read_label_tables(sources, options.names)
        slides = read_slide_table(
            tables.tables, BagNames(files), options.bag, absent == "drop" or path.is_file()
        )
        split_files = tables.split_files or _other_split_files(folder, sources)
        about = about_bags(slides.rows, options, folder, split_files, labelled, slides.whole)
        about["notes"] = slides.notes + about["notes"] + _note_unlisted(path, files, slides.of_bags)
        slides_of_bags = slides.of_bags
    reading = Reading(features, coordinates, ignore)
    paths = [[files[slide] for slide in bag_slides] for bag_slides in slides_of_bags]
    mapped = map_bags(folder, paths, reading, allow_missing=impute is not None)
    about["notes"] += _notes(mapped, [file for bag_files in paths for file in bag_files], reading)
    if "slide" in mapped.bags.side:
        names = np.array([slide for bag_slides in slides_of_bags for slide in bag_slides], dtype=object)
        about["instance_ids"] = np.repeat(names, mapped.records["size"])
    name = path.resolve().name if path.is_dir() else path.stem
    data = Dataset(mapped.bags, name=name, feature_names=mapped.copy.names, impute=impute, **about)
    data.fingerprints, data.bags_digest = mapped.fingerprints, mapped.digest
    return data


def _is_among(file: Path, sources: list[Any]) -> bool:
    return any(isinstance(source, Path) and file.samefile(source) for source in sources)


def _bag_files(folder: Path, suffix: str | None, tables: list[Any]) -> dict[str, Path]:
    """Each bag's file. Of several, the one whose suffix comes first is read."""
    suffixes = [*ARRAY_SUFFIXES, *TEXT_SUFFIXES]
    if suffix is not None:
        check_value(str(folder), "suffix", wanted := f".{str(suffix).lstrip('.').lower()}", *suffixes)
        suffixes = [wanted]
    of_arrays = set(suffixes) - set(TEXT_SUFFIXES)
    found = _files_in(folder, of_arrays, tables) or _files_in(folder, suffixes, tables)
    if not found:
        raise InputError(
            f"{folder} holds neither a file per bag ({', '.join(suffixes)}) nor data.csv and bagids.csv. "
            "To read one file of it, give that file's path."
        )
    by_bag = defaultdict(list)
    for file in sorted(found, key=lambda file: suffixes.index(file.suffix.lower())):
        by_bag[unicodedata.normalize("NFC", file.stem)].append(file)
    for first, *others in by_bag.values():
        if others and first.suffix == others[0].suffix:
            raise InputError(f"{first} and {others[0]} are one bag's files. Give the folder of one of them.")
    return {bag: by_bag[bag][0] for bag in in_order(by_bag)}


def _files_in(folder: Path, suffixes: Collection[str], tables: list[Any]) -> list[Path]:
    """In the folder, or else one level down, as in CLAM's h5_files and pt_files."""
    splits = companions.split_files_in(folder) + companions.split_files_in(folder, "*/*")

    def is_bag(file: Path) -> bool:
        if file.parent != folder and file.parent.name.lower() in _OTHER_FOLDERS:
            return False
        if file.suffix.lower() in ARRAY_SUFFIXES:
            return True
        is_table = file.stem.lower() == "labels" or file in splits or _is_among(file, tables)
        return not is_table and holds_instances(file)

    for pattern in ("*", "features/*", "*/*"):
        if found := list(filter(is_bag, companions.visible(folder, pattern, suffixes))):
            return found
    return []


def _table_of_patients(path: Path, files: dict[str, Path], bag: str | None) -> list[Path]:
    """Bags that are only to be scored need a table if `bag=` joins several files into each."""
    if bag is None or path.is_file():
        return []
    names = BagNames(files)
    for source in companions.label_tables_in(path, set(files.values())):
        table = read_small_table(source, [bag])
        column = table.find("bag", bag)
        if column and any(names.count_in(c.cells) > names.count_in(column.cells) for c in table.columns):
            return [source]
    return []


def _other_split_files(folder: Path, label_tables: list[Any]) -> list[Path]:
    """With labels=train.csv, the test.csv beside it is another label table, and no half of a split."""
    found = companions.split_files_in(folder)
    if any(_is_among(file, label_tables) for file in found):
        return [f for f in found if f.name.lower().startswith("split") and not _is_among(f, label_tables)]
    return found


def _label_tables_in(folder: Path, files: dict[str, Path]) -> list[Path]:
    """Several tables go together unasked only if they are parts or folds of one."""
    found = companions.label_tables_in(folder, set(files.values()))
    if not found:
        raise InputError(
            f"{folder} has no label table. Pass labels=FILE for a table with a row per bag, or "
            "labelled=false."
        )
    if len(found) > 1 and not set(found) <= set(companions.split_files_in(folder)):
        ways = " or ".join(f"labels={table.name}" for table in found)
        together = ",".join(table.name for table in found)
        raise InputError(f"{folder} has several tables. Pass {ways}, or labels=[{together}] to join them.")
    return found


def _note_unlisted(path: Path, files: dict[str, Path], slides_of_bags: list[list[str]]) -> list[str]:
    listed = {slide for slides in slides_of_bags for slide in slides}
    if not (unlisted := [file for slide, file in files.items() if slide not in listed]):
        return []
    note = f"Files left out for want of a row in the table: {len(unlisted):,}, such as {unlisted[0].name}."
    warnings.warn(f"{path}: {note}", stacklevel=2)
    return [note]


def _notes(mapped: Mapped, files: list[Path], reading: Reading) -> list[str]:
    notes = [f"Features: {files[0].suffix} files, mapped from a copy in {mapped.copy.folder}."]
    if (names := mapped.copy.names) and not are_numbered(names):
        notes.append(f"Features ({len(names):,}): {both_ends(names)}.")
    if reading.ignore is not None:
        notes.append(f"Ignored features: {reading.ignore}.")
    axes = mapped.records["axes"]
    if axes.min() < axes.max():
        notes.append(f"No coordinates are kept, since {files[axes.argmin()].name} lacks those of the others.")
        warnings.warn(notes[-1], stacklevel=2)
    elif axes.any():
        notes.append("Coordinates are kept beside the features.")
    return notes
