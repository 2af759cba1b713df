"""Maps bags from a copy of their files in the cache, which is made if no copy holds them all."""

import errno
import secrets
import shutil
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from milbench import Bags, InputError
from milbench.toolkit import Array, cache_folder, digest_of, locked, offsets_of
from milbench_plugins.formats.folders.bag_files import Reading
from milbench_plugins.formats.folders.copies import Copy, remove_unless_in_use, write_copy

VERSION = "3"
"""Changes with the cache's layout, the hashes that it keeps, and how files are read."""
_DAMAGE = (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile)


@dataclass(frozen=True)
class Mapped:
    bags: Bags
    fingerprints: Array
    digest: str
    copy: Copy
    records: Array
    """For each file, in the order of the bags."""


@dataclass(frozen=True)
class _Request:
    files: list[Path]
    stamps: list[str]
    files_per_bag: list[int]
    reading: Reading
    allow_missing: bool


def map_bags(folder: Path, bags: Sequence[Sequence[Path]], reading: Reading, allow_missing: bool) -> Mapped:
    """Each bag is one or more files of the folder."""
    files = [file for bag in bags for file in bag]
    stamps = [_stamp(file, reading) for file in files]
    request = _Request(files, stamps, [len(bag) for bag in bags], reading, allow_missing)
    home = cache_folder("bags") / digest_of(VERSION, str(folder.resolve()), repr(reading))
    try:
        with locked(home):
            if (found := _find(home, request)) is None:
                _prune(home, reading)
                found = _select(_build(home, request), request)
            assert found is not None
            _prune(home, reading, found.copy)
            return found
    except OSError as error:
        if error.errno == errno.ENOSPC:
            cause = "has no room for the features"
        elif error.errno in (errno.EACCES, errno.EROFS) and Path(error.filename or "") not in files:
            if found := _find(home, request):  # A colleague's copy can be read, if not replaced.
                return found
            cause = "cannot be written to"
        else:
            raise
        raise InputError(f"{home.parent} {cause}. Set MILBENCH_CACHE to another folder.") from None


def _stamp(file: Path, reading: Reading) -> str:
    """Changes when the file or its coordinates do, even if its size and modification time are kept."""
    stats = [(str(f.resolve()), f.stat()) for f in (file, reading.coordinate_file(file)) if f is not None]
    return digest_of(repr([(name, s.st_size, s.st_mtime_ns, s.st_ctime_ns) for name, s in stats]))


def _copies(home: Path) -> Iterator[Copy]:
    for folder in sorted(home.glob("copy-*")):
        with suppress(*_DAMAGE):
            yield Copy.open(folder)


def _find(home: Path, request: _Request) -> Mapped | None:
    for copy in _copies(home):
        with suppress(*_DAMAGE):
            if found := _select(copy, request):
                return found
    return None


def _select(copy: Copy, request: _Request) -> Mapped | None:
    """The bags as a selection from the copy, if it holds them just as a copy of their own would."""
    position = {stamp: number for number, stamp in enumerate(copy.stamps)}
    if not all(stamp in position for stamp in request.stamps):
        return None
    chosen = np.array([position[stamp] for stamp in request.stamps])
    records, starts = copy.records[chosen], offsets_of(request.files_per_bag)
    later_files = np.delete(np.arange(len(chosen)), starts[:-1])
    lie_together = (chosen[later_files] == chosen[later_files - 1] + 1).all()
    is_alike = all(set(records[key]) == set(copy.records[key]) for key in ("needs_doubles", "axes"))
    is_finite = bool(records["is_finite"].all())
    if not (lie_together and is_alike and (is_finite or request.allow_missing)):
        return None
    side = {} if (coordinates := copy.coordinates()) is None else {"coordinates": coordinates}
    if len(later_files):
        slides = np.zeros(len(copy.records), np.int32)
        slides[chosen] = np.arange(len(chosen)) - np.repeat(starts[:-1], request.files_per_bag)
        side["slide"] = np.repeat(slides, copy.records["size"])
    offsets = np.delete(copy.offsets, chosen[later_files])
    bags = Bags(copy.instances(), offsets, side)[np.searchsorted(offsets, copy.offsets[chosen[starts[:-1]]])]
    bags.has_only_finite_values = is_finite
    fingerprints = np.add.reduceat(records["fingerprint"], starts[:-1])
    digest = digest_of(bags.offsets, str(bags.n_features), np.array(records["digest"]))
    return Mapped(bags, fingerprints, digest, copy, records)


def _build(home: Path, request: _Request) -> Copy:
    draft = home / "draft"
    shutil.rmtree(draft, ignore_errors=True)
    draft.mkdir()
    try:
        write_copy(draft, request.files, request.stamps, request.reading, request.allow_missing)
        if [_stamp(file, request.reading) for file in request.files] != request.stamps:
            raise InputError(f"Files in {request.files[0].parent} changed while they were read. Try again.")
        return Copy.open(draft.rename(home / f"copy-{secrets.token_hex(8)}"))
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def _prune(home: Path, reading: Reading, newest: Copy | None = None) -> None:
    """Remove the copies that are damaged or out of date, and those whose files are all in the newest."""
    covered = set(newest.stamps if newest else ())
    useful = {
        copy.folder
        for copy in _copies(home)
        if (newest and copy.folder == newest.folder)
        or (not covered.issuperset(copy.stamps) and _is_current(copy, reading))
    }
    for folder in set(home.glob("copy-*")) - useful:
        remove_unless_in_use(folder)


def _is_current(copy: Copy, reading: Reading) -> bool:
    try:
        return [_stamp(Path(file), reading) for file in copy.files] == copy.stamps
    except OSError:
        return False
