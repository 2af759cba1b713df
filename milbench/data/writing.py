"""`convert`: a data set in any format whose reader has a writer beside it."""

from os import PathLike
from pathlib import Path
from typing import Any

from milbench.data.dataset import Dataset
from milbench.data.files import check_outputs, replacing
from milbench.data.loading import load, readers_by_priority
from milbench.errors import InputError
from milbench.phrases import listed
from milbench.registry import Plugins, Registry, registry_for, resolve


def convert(
    source: Any, path: str | PathLike[str], /, *, force: bool = False, plugins: Plugins = (), **options: Any
) -> Dataset:
    """Write anything that `load(source, **options)` reads to a file, and return it.

    The suffix chooses the format, and `load` reads the file back as it was. An existing file is replaced only
    with `force`, and an input never.
    """
    target, registry = Path(path).expanduser(), registry_for(plugins)
    write = _writer_for(target, registry)
    check_outputs([target], inputs=[source, options, registry.files], force=force)
    data = load(source, plugins=registry, **options)
    with replacing(target) as draft:
        write(data, draft)
    return data


def _writer_for(path: Path, registry: Registry) -> Any:
    readers = [reader for _, reader in reversed(readers_by_priority(registry))]
    writers = {
        suffix.lower(): reader.write for reader in readers if reader.write for suffix in reader.suffixes
    }
    for suffix in sorted(writers, key=len, reverse=True):
        if path.name.lower().endswith(suffix):
            return resolve(writers[suffix])
    known = listed(sorted(writers), most=len(writers), joint="or")
    raise InputError(f"{path}: the suffix chooses the format. End the name in {known}.")
