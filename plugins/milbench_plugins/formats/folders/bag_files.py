"""One bag's features and coordinates among the arrays of its file."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from milbench import InputError
from milbench.toolkit import (
    Array,
    Floats,
    Ints,
    feature_name,
    feature_positions,
    located,
    release_pages,
    remaining_features,
)
from milbench_plugins.formats.folders import ARRAY_SUFFIXES
from milbench_plugins.formats.folders.array_files import arrays_in, naming_damage
from milbench_plugins.formats.tables.grouping import refuse_totals
from milbench_plugins.formats.tables.limits import check_declared, check_width
from milbench_plugins.formats.tables.numbers import is_missing, readings
from milbench_plugins.formats.tables.text import TextTable
from milbench_plugins.formats.usual_names import bare_name, usual_coordinates, why_no_feature

PIECE_VALUES = 1 << 21
COORDINATE_NAMES = ("coords", "coordinates")
"""For the array in a bag's file, and for a folder of such files beside that of the features."""
_FEATURE_NAMES = ("features", "feats", "feature", "embeddings", "embedding", "x")


@dataclass(frozen=True)
class Reading:
    """Which of each file's values are read."""

    features: str | None = None
    coordinates: Any = None
    """An array's or a folder's name, a list of columns, or False."""
    ignore: Any = None
    _coordinate_folders: dict[Path, list[Path]] = field(default_factory=dict, repr=False, compare=False)

    @property
    def coordinate_names(self) -> tuple[str, ...]:
        if isinstance(self.coordinates, str):
            return (self.coordinates,)
        return COORDINATE_NAMES if self.coordinates in (None, True) else ()

    def coordinate_file(self, path: Path) -> Path | None:
        """The bag's file in a folder of coordinates, as torchmil keeps them."""
        if (home := path.parent) not in self._coordinate_folders:
            parents = (home, home.absolute().parent)
            folders = (parent / name for name in self.coordinate_names for parent in parents)
            self._coordinate_folders[home] = list(filter(Path.is_dir, folders))
        files = (
            f / (path.stem + suffix) for f in self._coordinate_folders[home] for suffix in ARRAY_SUFFIXES
        )
        return next(filter(Path.is_file, files), None)


@dataclass(frozen=True)
class BagFile:
    path: Path
    stored: Any
    """An array, which may be on disk still."""
    columns: Ints
    """Those that are features."""
    names: list[str] | None
    coordinates: Floats | None

    def pieces(self) -> Iterator[Array]:
        """The features, some rows at a time, so that they need not fit in memory."""
        count, width = _shape(self.path, self.stored)
        step = max(PIECE_VALUES // width, 1)
        for start in range(0, count, step):
            with naming_damage(self.path):
                piece = _rows(self.stored, slice(start, start + step))
            yield piece if len(self.columns) == width else piece[:, self.columns]


@contextmanager
def open_bag(path: Path, reading: Reading) -> Iterator[BagFile]:
    with arrays_in(path) as arrays:
        with naming_damage(path):
            bag = _bag_file(path, arrays, reading)
        yield bag


def _bag_file(path: Path, arrays: dict[str, Any], reading: Reading) -> BagFile:
    stored, names = _features_among(path, arrays, reading), None
    if isinstance(stored, TextTable):
        stored, names = _numbers_in(stored, reading)
    count, width = _shape(path, stored)
    with located(path):
        axes = _coordinate_columns(reading, names, width)
        dropped = [*axes, *feature_positions("ignore", reading.ignore, names, width)]
        columns: Ints = np.arange(width)
        if dropped:
            columns, names, _ = remaining_features([feature_name(names, n) for n in dropped], names, width)
    coordinates = _rows(stored, slice(None))[:, axes] if axes else _coordinates(path, arrays, reading)
    if coordinates is not None and count == 1 and len(coordinates) > 1:
        coordinates = None  # One embedding for the whole slide, saved with its patches' coordinates.
    if coordinates is not None and (len(coordinates) != count or not np.isfinite(coordinates).all()):
        raise InputError(
            f"{path} has {count:,} instances, and {np.isfinite(coordinates).all(axis=1).sum():,} rows of "
            "finite coordinates. Give a row for each instance, or pass coordinates=false."
        )
    return BagFile(path, stored, columns, names, None if coordinates is None else coordinates.astype(float))


def _shape(path: Path, stored: Any) -> tuple[int, int]:
    """A vector is one instance, and a leading axis of length 1 does not count."""
    if np.dtype(stored.dtype).kind not in "biuf":
        raise InputError(f"{path} holds values of the type {stored.dtype}. Features must be real numbers.")
    shape = tuple(stored.shape)
    shape = (1, *shape) if len(shape) == 1 else shape[1:] if len(shape) == 3 and shape[0] == 1 else shape
    if len(shape) != 2 or 0 in shape:
        raise InputError(
            f"{path} holds an array of the shape {stored.shape}. A bag has a row for each instance, and at "
            "least one: save it so, or remove the file and pass absent=drop."
        )
    check_declared(path, "the array", shape)
    check_width(str(path), shape[1])
    return shape[0], shape[1]


def _rows(stored: Any, rows: slice) -> Array:
    if len(stored.shape) == 1:
        return np.array(stored[:])[np.newaxis]
    piece = np.array(stored[0, rows] if len(stored.shape) == 3 else stored[rows])
    release_pages(stored)
    return piece


def _last_name(name: str) -> str:
    return name.rpartition("/")[2].lower()


def _features_among(path: Path, arrays: dict[str, Any], reading: Reading) -> Any:
    """The array that `features=` names; else the one with a usual name, or the only other table."""
    if "" in arrays:
        return arrays[""]
    if reading.features is None:
        others = [name for name in arrays if "coord" not in name.lower() and name != reading.coordinates]
        usual = [name for name in others if _last_name(name) in _FEATURE_NAMES]
        names = usual or [name for name in others if len(arrays[name].shape) > 1] or others
    else:
        names = [name for name in arrays if name == str(reading.features).lstrip("/")]
    if len(names) != 1:
        raise InputError(
            f"{path} holds the arrays: {', '.join(arrays) or 'none'}. Pass features= to name the one with "
            "the features."
        )
    return arrays[names[0]]


def _coordinate_columns(reading: Reading, names: list[str] | None, width: int) -> list[int]:
    if isinstance(reading.coordinates, list | tuple):
        return [
            n for axis in reading.coordinates for n in feature_positions("coordinates", axis, names, width)
        ]
    if reading.coordinates not in (None, True) or names is None:
        return []
    is_slide = "z" not in map(bare_name, names)  # With a z, a bare x and y are measurements.
    return usual_coordinates(dict(enumerate(names)), is_slide)


def _coordinates(path: Path, arrays: dict[str, Any], reading: Reading) -> Array | None:
    """From the bag's own file, or else from its namesake in a folder of coordinates."""

    def among(file: Path, candidates: dict[str, Any], names: tuple[str, ...]) -> Array | None:
        found = [array for name, array in candidates.items() if name in names or _last_name(name) in names]
        if not found:
            return None
        _shape(file, found[0])
        return _rows(found[0], slice(None))

    coordinates = among(path, arrays, reading.coordinate_names)
    if coordinates is None and (file := reading.coordinate_file(path)):
        with arrays_in(file) as others:
            coordinates = among(file, others, ("", *COORDINATE_NAMES))
    if coordinates is None and isinstance(reading.coordinates, str):
        raise InputError(
            f"coordinates={reading.coordinates}, but {path} has no such array, and no namesake in such a "
            "folder. Name columns as coordinates=[x,y]."
        )
    return coordinates


def _numbers_in(table: TextTable, reading: Reading) -> tuple[Array, list[str] | None]:
    """A table's columns of numbers, less an index, ids and labels; and their names, if they have any."""
    asked = reading.coordinates if isinstance(reading.coordinates, list | tuple) else ()

    def is_wanted(column: int, name: str) -> bool:
        has_numbers = any(readings(cell) and not is_missing(cell) for cell in table.head(column))
        is_text = not has_numbers and table.kind(column) != "empty"
        return not is_text and (name in asked or not why_no_feature(name, []))

    wanted = {column: name for column, name in enumerate(table.heading.names) if is_wanted(column, name)}
    if not wanted:
        raise InputError(f"{table.source} has no column of numbers. Give each feature a column.")
    names = None if all(map(str.isdecimal, wanted.values())) else list(wanted.values())
    with located(table.source):
        ignored = set(feature_positions("ignore", reading.ignore, names, len(wanted)))
        ignored -= set(_coordinate_columns(reading, names, len(wanted)))
    # An ignored column may hold any text, so it is not read. Zeros keep its place until it is dropped.
    read = {place: column for place, column in enumerate(wanted) if place not in ignored}
    found, first_column = table.read(list(read.values()), [] if 0 in read.values() else [0])
    refuse_totals(table, first_column)
    if not ignored:
        return found, names
    values = np.zeros((len(found), len(wanted)), found.dtype)
    values[:, list(read)] = found
    return values, names
