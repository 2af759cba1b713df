"""A copy of many bags' files as one array on disk, checked and hashed as it is written."""

import hashlib
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

import numpy as np

from milbench import Bags, InputError
from milbench.toolkit import Array, bag_fingerprints, first_few, offsets_of, progress_bar
from milbench_plugins.formats.folders.bag_files import BagFile, Reading, open_bag
from milbench_plugins.formats.tables.features import bad_value

_RECORD = np.dtype(
    [
        ("size", "i8"),
        ("fingerprint", "u8"),
        ("digest", "U64"),
        ("is_finite", "?"),
        ("needs_doubles", "?"),
        ("axes", "i8"),
    ]
)
"""What is kept of each file. `axes` is the number of its coordinates' columns."""


@dataclass(frozen=True)
class Copy:
    folder: Path
    files: list[str]
    stamps: list[str]
    """For each file, a hash that changes when the file does."""
    records: Array
    width: int
    names: list[str] | None

    @classmethod
    def open(cls, folder: Path) -> "Copy":
        with np.load(folder / "index.npz") as index:
            files, stamps, names = (index[key].tolist() for key in ("files", "stamps", "names"))
            return cls(folder, files, stamps, index["records"], int(index["width"]), names or None)

    @property
    def offsets(self) -> Array:
        return offsets_of(self.records["size"])

    def instances(self) -> Array:
        dtype = np.float64 if self.records["needs_doubles"].any() else np.float32
        return _mapped(self.folder / "instances", dtype, (int(self.offsets[-1]), self.width))

    def coordinates(self) -> Array | None:
        """Only where every file has them."""
        axes = set(self.records["axes"].tolist())
        if len(axes) > 1 or axes == {0}:
            return None
        return _mapped(self.folder / "coordinates", np.float64, (int(self.offsets[-1]), axes.pop()))


def _mapped(path: Path, dtype: Any, shape: tuple[int, int]) -> Array:
    with path.open("rb") as file:
        _lock(file, shared=True)  # The map keeps the file open, and so the lock, for as long as it lives.
        return np.memmap(file, dtype, "r", shape=shape)


def _lock(file: IO[bytes], shared: bool) -> None:
    """Raises BlockingIOError if the lock is held. Windows needs none: it will not move a mapped file."""
    if sys.platform != "win32":
        import fcntl

        fcntl.flock(file, fcntl.LOCK_SH if shared else fcntl.LOCK_EX | fcntl.LOCK_NB)


def remove_unless_in_use(folder: Path) -> None:
    """A run's workers open its copy by name, so the copy stays for as long as any process has it mapped."""
    with suppress(OSError):
        with suppress(FileNotFoundError):
            with (folder / "instances").open("r+b") as file:
                _lock(file, shared=False)
            (folder / "instances").unlink()
        for path in folder.iterdir():
            path.unlink()
        folder.rmdir()


class _NeedsDoubles(Exception):
    """A file has more precision than the copy was begun with."""


def write_copy(
    folder: Path, files: Sequence[Path], stamps: Sequence[str], reading: Reading, allow_missing: bool
) -> None:
    with open_bag(files[0], reading) as first:
        width, names = len(first.columns), first.names
    writer = _Writer(folder, reading, allow_missing, first)
    try:
        records = writer.write(files, np.float32)
    except _NeedsDoubles:
        records = writer.write(files, np.float64)
    paths = [str(file.absolute()) for file in files]
    np.savez(
        folder / "index.npz", files=paths, stamps=stamps, records=records, width=width, names=names or []
    )


@dataclass(frozen=True)
class _Writer:
    folder: Path
    reading: Reading
    allow_missing: bool
    first: BagFile

    def write(self, files: Sequence[Path], dtype: Any) -> Array:
        records = np.zeros(len(files), _RECORD)
        with (
            (self.folder / "instances").open("wb") as instances,
            (self.folder / "coordinates").open("wb") as coordinates,
            progress_bar() as advance,
        ):
            for position, file in enumerate(files):
                advance(position, len(files), file.name)
                with open_bag(file, self.reading) as bag:
                    self._refuse_other_features(bag)
                    records[position] = self._append(bag, dtype, instances)
                    if bag.coordinates is not None:
                        coordinates.write(bag.coordinates.tobytes())
            for out in (instances, coordinates):
                out.flush()
                os.fsync(out.fileno())
        return records

    def _append(self, bag: BagFile, dtype: Any, out: IO[bytes]) -> tuple[Any, ...]:
        needs_doubles = not np.can_cast(bag.stored.dtype, np.float32)
        if needs_doubles and dtype == np.float32:
            raise _NeedsDoubles
        digest, fingerprint, size, is_finite = hashlib.sha256(), np.zeros(1, np.uint64), 0, True
        for rows, piece_is_finite in self._checked_pieces(bag, dtype):
            out.write(rows.data)
            digest.update(rows.data)
            fingerprint += bag_fingerprints(Bags(rows, [0, len(rows)]))  # That of a bag is its parts' sum.
            size += len(rows)
            is_finite &= piece_is_finite
        axes = 0 if bag.coordinates is None else bag.coordinates.shape[1]
        return size, fingerprint[0], digest.hexdigest(), is_finite, needs_doubles, axes

    def _refuse_other_features(self, bag: BagFile) -> None:
        first = self.first
        if len(bag.columns) != len(first.columns):
            raise InputError(
                f"{bag.path} has {len(bag.columns):,} features and {first.path.name} has "
                f"{len(first.columns):,}. Every bag needs the same features, with a row for each instance."
            )
        if bag.names != first.names:
            ours, theirs = (first_few(file.names or ["unnamed"]) for file in (bag, first))
            raise InputError(
                f"The columns of {bag.path} ({ours}) are not those of {first.path.name} ({theirs}). "
                "Save every bag with the same columns, in the same order."
            )

    def _checked_pieces(self, bag: BagFile, dtype: Any) -> Iterator[tuple[Array, bool]]:
        """The rows as they are to be stored, each piece with whether it has no missing value."""
        start = 0
        for piece in bag.pieces():
            rows = np.ascontiguousarray(piece, dtype=dtype)
            is_finite = bool(np.isfinite(rows).all())
            if not is_finite:
                refused = np.isinf(rows) if self.allow_missing else ~np.isfinite(rows)
                if refused.any():
                    row, column = np.argwhere(refused)[0]
                    name = bag.names[column] if bag.names else column + 1
                    raise bad_value(f"{bag.path}, row {start + row + 1}, column {name}", rows[row, column])
            yield rows, is_finite
            start += len(rows)
