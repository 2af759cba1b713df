"""Writes files whole or not at all, never over an input, and not over what someone else wrote.

Half a table would read as a whole one with fewer bags, and two runs may share a folder.
"""

import hashlib
import json
import re
import secrets
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any

from milbench.errors import InputError
from milbench.parameters import parse_spec

Recogniser = Callable[[Path], bool]
"""Says whether an existing file is an earlier output of the command that is about to write."""


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yields a path to write to, which takes the place of `path` if the block ends well."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{secrets.token_hex(4)}-{path.name}")
    try:
        yield draft
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with replacing(path) as draft:
        draft.write_text(text, encoding="utf-8", errors="replace")


def file_name(name: str) -> str:
    """A user's text as a name that any file system takes. If it had to change, a hash keeps it distinct."""
    plain = re.sub(r"[^\w.-]+", "-", name, flags=re.ASCII)[-100:].strip("-.")
    if plain and plain == name:
        return name
    return f"{plain}-{hashlib.sha256(ascii(name).encode()).hexdigest()[:6]}"


def input_paths(*inputs: Any) -> list[Path]:
    """The files and folders that some arguments name.

    An argument is a path, a name with options of which any may be a path, a data set or a choice with such
    options, or a list or dict of these. Anything else, such as a DataFrame, names none.
    """
    paths = []
    for given in inputs:
        if isinstance(given, str | PathLike):
            name, options = parse_spec(given) if isinstance(given, str) else (str(given), {})
            with suppress(OSError, ValueError, RuntimeError):  # Not all text can be a path.
                if name and (path := Path(name).expanduser().absolute()).exists():
                    paths.append(path)
            paths += input_paths(options)
        elif isinstance(given, Mapping):
            paths += input_paths(*given.values())
        elif isinstance(given, list | tuple):
            paths += input_paths(*given)
        else:
            fields = getattr(given, "__dict__", {})
            is_choice = "name" in fields and "parameters" in fields
            named = ("name", "parameters") if is_choice else ("path", "options")
            paths += input_paths(*(fields[key] for key in named if key in fields))
    return paths


def check_outputs(
    outputs: Iterable[Path], *, inputs: Any = (), force: bool = False, is_own: Recogniser | None = None
) -> None:
    """Stop before any work is done, if writing these files would lose one.

    An input is never replaced, and every file in a folder of inputs counts as one unless `is_own` knows it.
    Any other file is replaced only if `is_own` knows it, or with `force`.
    """
    sources = input_paths(inputs)
    for output in filter(Path.exists, outputs):
        if output.is_dir():
            raise InputError(f"{output} is a folder, where a file is to be written. Choose another name.")
        own = is_own is not None and is_own(output)
        places = [output] if own else [output, *output.resolve().parents, *output.absolute().parents]
        if any(place.samefile(source) for place in places for source in sources):
            raise InputError(
                f"{output} is an input, and writing there would destroy it. Choose another name."
            )
        if not own and not force:
            cause = "exists" if is_own is None else "exists, and is not an earlier output of this kind"
            raise InputError(
                f"{output} {cause}. Choose another name, or replace it with --force (force=True in Python)."
            )


def beginning(path: Path, size: int = 2000) -> bytes:
    with path.open("rb") as file:
        return file.read(size)


def is_page(path: Path) -> bool:
    """Whether a file is one of milbench's HTML pages."""
    return " · milbench</title>".encode() in beginning(path)


@dataclass(frozen=True)
class OutputFolder:
    """A folder for a set of files that belong together, such as one run's exports.

    A hidden file lists the set with each file's hash. So the next set knows which files it may replace and
    which it must remove, and leaves alone one that has been edited since.
    """

    path: Path
    kind: str
    """Sets of different kinds may share a folder."""
    inputs: Any = ()
    force: bool = False
    is_own: Recogniser | None = field(default=None, repr=False)
    """Knows further files, which the list does not hold."""

    @property
    def listing(self) -> Path:
        return self.path / f".milbench-{self.kind}.json"

    def check(self, names: Iterable[str]) -> None:
        """Stop if writing files of these names would lose one."""
        if self.path.exists() and not self.path.is_dir():
            raise InputError(f"{self.path} is a file, where a folder is needed. Choose another name.")
        listed = self._listed()

        def is_own(path: Path) -> bool:
            return path in listed or (self.is_own is not None and self.is_own(path))

        check_outputs(
            [self.path / name for name in names], inputs=self.inputs, force=self.force, is_own=is_own
        )

    @contextmanager
    def writing(self, names: Iterable[str]) -> Iterator[None]:
        """The block writes files of these names. They take the place of the whole earlier set."""
        names = list(names)
        self.check(names)
        self._remove(self._listed() - {self.path / name for name in names})
        yield
        hashes = {name: _hash_of(self.path / name) for name in names}
        write_text(self.listing, json.dumps(hashes, indent=0))

    def clear(self) -> None:
        """Remove the earlier set, and the folder if it held nothing else."""
        if self.listing.is_file():
            self._remove([*self._listed(), self.listing])
            with suppress(OSError):
                self.path.rmdir()

    def _remove(self, files: Iterable[Path]) -> None:
        sources = input_paths(self.inputs)
        for file in files:
            with suppress(FileNotFoundError):  # Another run has just removed it.
                if not any(map(file.samefile, sources)):
                    file.unlink()

    def _listed(self) -> set[Path]:
        """The files of the earlier set that are still as they were written."""
        try:
            hashes = dict(json.loads(self.listing.read_bytes()))
        except (OSError, ValueError, TypeError):
            return set()
        files = (path for path in self.path.iterdir() if path.name in hashes)
        return {path for path in files if _hash_of(path) == hashes[path.name]}


def _hash_of(path: Path) -> str | None:
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()[:16]
    except (FileNotFoundError, IsADirectoryError):
        return None
