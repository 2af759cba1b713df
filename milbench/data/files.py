"""Writes files whole or not at all, and never over an input.

Half a table would read as a whole one with fewer bags, and two runs may share a folder.
"""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path

from milbench.errors import InputError
from milbench.parameters import parse_spec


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


def refuse_overwriting(outputs: list[Path], *inputs: str | PathLike[str], tables: bool = False) -> None:
    """Each input is a path, or a name with options, of which any may be a path.

    With `tables`, the CSV files in a folder count too: its reader finds those for itself.
    """
    specs = (parse_spec(str(spec)) for spec in inputs)
    texts = (text for name, options in specs for text in (name, *options.values()) if isinstance(text, str))
    for path in (Path(text).expanduser() for text in texts):
        for file in path.glob("*.[cC][sS][vV]") if tables and path.is_dir() else [path]:
            if file.is_file() and any(output.exists() and output.samefile(file) for output in outputs):
                raise InputError(
                    f"{file} is an input, and writing there would destroy it. Choose another name."
                )
