"""Finds out which code and which files the learner used."""

from __future__ import annotations

import os
import platform
import sys
import sysconfig
from contextlib import suppress
from importlib import machinery, metadata
from pathlib import Path
from typing import Any

_STANDARD = (sysconfig.get_path("stdlib") + os.sep, str(Path(__file__).parent) + os.sep)
_SYSTEM = ("/proc/", "/sys/", "/dev/", "/etc/", "/usr/lib", sys.prefix + os.sep + "lib")


def _is_library(file: str) -> bool:
    return f"site-packages{os.sep}" in file or f"dist-packages{os.sep}" in file


def _is_users(file: str) -> bool:
    return not _is_library(file) and not file.startswith(_STANDARD)


class _SourceLoader(machinery.SourceFileLoader):
    """Python's cached bytecode misses an edit that keeps a file's size within one second."""

    def get_code(self, fullname: str) -> Any:
        return self.source_to_code(self.get_data(self.path), self.path)


def _finder_for_users_folder(folder: str) -> machinery.FileFinder:
    if not Path(folder).is_dir() or not _is_users(folder + os.sep):
        raise ImportError(folder)
    return machinery.FileFinder(
        folder,
        (machinery.ExtensionFileLoader, machinery.EXTENSION_SUFFIXES),
        (_SourceLoader, machinery.SOURCE_SUFFIXES),
        (machinery.SourcelessFileLoader, machinery.BYTECODE_SUFFIXES),
    )


def _installed_packages() -> dict[str, list[tuple[str, str, str]]]:
    """For each importable name, the packages that install it: their name, version and list of files."""
    packages: dict[str, list[tuple[str, str, str]]] = {}
    for package in metadata.distributions():
        paths = [line.partition(",")[0] for line in (package.read_text("RECORD") or "").splitlines()]
        record = next(
            (path for path in paths if path.endswith(".dist-info/RECORD") and path.count("/") == 1), None
        )
        if record:
            name, _, version = record[: -len(".dist-info/RECORD")].partition("-")
            entry = name.replace("_", "-"), version, str(package.locate_file(record))
            for top in {path.partition("/")[0].partition(".")[0] for path in paths}:
                packages.setdefault(top, []).append(entry)
    return packages


def _stamp(file: str) -> tuple[int, int] | None:
    with suppress(OSError):
        status = Path(file).stat()
        return status.st_mtime_ns, status.st_size
    return None


class CodeWatch:
    """A package is known by its source files and by its list of files, which has a hash of each."""

    def __init__(self) -> None:
        self.variables_at_start = dict(os.environ)
        self._packages = _installed_packages()
        self._versions = {"python": platform.python_version()}
        self._modules = {"sitecustomize"}  # In a run, this is a temporary file of milbench's.
        self._files: set[str] = set()
        self._reported: set[str] = set()
        self._read: set[str] = set()
        self._written: set[str] = set()
        self._stamps: dict[str, tuple[int, int] | None] = {}
        sys.path_hooks.insert(0, _finder_for_users_folder)
        sys.path_importer_cache.clear()
        sys.addaudithook(self._heard)

    def _heard(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and isinstance(arguments[0], (str, os.PathLike)):
            is_written = arguments[2] & (os.O_WRONLY | os.O_RDWR)
            (self._written if is_written else self._read).add(os.path.abspath(arguments[0]))  # noqa: PTH100
        elif event == "os.rename" and isinstance(arguments[1], (str, os.PathLike)):
            self._written.add(os.path.abspath(arguments[1]))  # noqa: PTH100

    def _take_stock(self) -> list[str]:
        """Returns the names of the libraries' modules that are new."""
        libraries = []
        for name in [name for name in list(sys.modules) if name not in self._modules]:
            self._modules.add(name)
            # Read from the dictionary, since lazy modules import more when asked for an attribute.
            file = getattr(sys.modules.get(name), "__dict__", {}).get("__file__")
            if not isinstance(file, str) or not Path(file).is_absolute():
                continue
            if _is_users(file):
                self._files.add(file)
                continue
            libraries.append(name)
            if _is_library(file) and file.endswith(".py"):
                self._files.add(file)
            for package, version, record in self._packages.get(name, ()) if _is_library(file) else ():
                self._versions[package] = version
                self._files.add(record)
        read, self._read = self._read - self._written, set()
        self._files.update(
            file for file in read if _is_users(file) and not file.startswith(_SYSTEM) and Path(file).is_file()
        )
        return libraries

    def note_shared_code(self) -> None:
        """In a fork server: what has been imported so far is common to all forks."""
        self._take_stock()
        for file in self._files - self._stamps.keys():
            if _is_users(file) or file.endswith("RECORD"):
                self._stamps[file] = _stamp(file)

    def was_edited(self) -> bool:
        return any(_stamp(file) != stamp for file, stamp in self._stamps.items())

    def unreported(self) -> dict[str, Any]:
        """For a reply: what has not been reported yet."""
        imports = self._take_stock()
        files = self._files - self._reported
        self._reported |= files
        return {"files": list(files), "versions": self._versions, "imports": imports}
