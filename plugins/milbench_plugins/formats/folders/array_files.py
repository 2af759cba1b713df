"""Opens the arrays in a .npy, .h5, .pt or .csv file. That never runs code."""

import pickle
import re
import zipfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from numpy.lib import format as npy

from milbench import InputError
from milbench.toolkit import label_key, need_module
from milbench_plugins.formats.tables.limits import check_declared, npy_header
from milbench_plugins.formats.tables.text import TextTable


@contextmanager
def naming_damage(path: Path) -> Iterator[None]:
    try:
        yield
    except (InputError, PermissionError):
        raise
    except Exception as error:  # Each library has its own types for a damaged file.
        raise InputError(
            f"{path} is truncated or damaged, or holds more than plain numbers "
            f"({str(error).strip() or type(error).__name__}). "
            "Copy it again, or save the features as one array."
        ) from None


@contextmanager
def arrays_in(path: Path) -> Iterator[dict[str, Any]]:
    """By name. The only array of a file that names none is called ""."""
    with ExitStack() as open_files:
        with naming_damage(path):
            arrays = _OPENERS[path.suffix.lower()](path, open_files)
        yield arrays


def _open_npy(path: Path, open_files: ExitStack) -> dict[str, Any]:
    with path.open("rb") as file:
        shape, _ = npy_header(file)
    check_declared(path, "the array", shape)
    return {"": npy.open_memmap(path, mode="r")}  # It cannot unpickle.


def _open_hdf5(path: Path, open_files: ExitStack) -> dict[str, Any]:
    need_module("h5py", f"Reading {path}", "h5py")
    import h5py

    file = open_files.enter_context(h5py.File(path, "r"))
    names: list[str] = []
    file.visit(names.append)
    return {name: file[name] for name in names if isinstance(file[name], h5py.Dataset)}


def _open_torch(path: Path, open_files: ExitStack) -> dict[str, Any]:
    need_module("torch", f"Reading {path}", '".[deep]"')
    import torch

    try:
        stored = torch.load(path, map_location="cpu", weights_only=True, mmap=zipfile.is_zipfile(path))
    except pickle.UnpicklingError:
        raise InputError(
            f"{path} is damaged, or holds more than tensors and so could run code when loaded. "
            "Save the features alone, with torch.save(tensor, path)."
        ) from None
    if isinstance(stored, torch.Tensor):
        stored = {"": stored}
    arrays = {}
    for name, tensor in stored.items() if isinstance(stored, dict) else enumerate(stored):
        if isinstance(tensor, torch.Tensor):
            check_declared(path, "the tensor", tensor.shape)
            arrays[str(name)] = (
                (tensor.float() if tensor.dtype == torch.bfloat16 else tensor).detach().numpy()
            )
    return arrays


def _open_text(path: Path, open_files: ExitStack) -> dict[str, Any]:
    table = TextTable(path)
    # pandas numbers the columns of an array, and DSMIL's files keep that header, however few they are.
    is_numbered = list(filter(None, next(table.records()).cells)) == ["0", "1"]
    return {"": TextTable(path, header=True) if is_numbered else table}


def holds_instances(path: Path) -> bool:
    """Whether a text file's second line is mostly numbers, as that of a label table is not."""
    with path.open(encoding="utf-8", errors="replace") as file:
        lines = [file.readline(), file.readline()]
    cells = re.split("[,;\t]", lines[1].strip() or lines[0])
    return 3 * sum(isinstance(label_key(cell.strip('"\ufeff')), float) for cell in cells) > 2 * len(cells)


_OPENERS: dict[str, Callable[[Path, ExitStack], dict[str, Any]]] = {
    ".npy": _open_npy,
    ".h5": _open_hdf5,
    ".hdf5": _open_hdf5,
    ".pt": _open_torch,
    ".pth": _open_torch,
    ".csv": _open_text,
    ".tsv": _open_text,
}
