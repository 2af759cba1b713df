"""Opens the text files of every format."""

import codecs
import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pyarrow as pa

from milbench import InputError

_CONTROL_BYTE = re.compile(rb"[\x01-\x08\x0e-\x19]")


def lines_of(path: Path, encoding: str | None = None) -> Iterator[str]:
    with opened(path, encoding) as file:
        yield from file


@contextmanager
def opened(path: Path, encoding: str | None) -> Iterator[io.TextIOWrapper]:
    """A text file, which may be compressed. Every kind of line end becomes a line feed.

    With no `encoding`, the file is UTF-8 and the user has no option that says otherwise.
    """
    try:
        codec = "utf-8-sig" if encoding is None or codecs.lookup(encoding).name == "utf-8" else encoding
        with io.TextIOWrapper(io.BufferedReader(pa.input_stream(path), 1 << 18), encoding=codec) as file:
            yield file
    except (UnicodeError, LookupError) as error:
        if isinstance(error, UnicodeDecodeError) and _is_binary(error.object):
            raise InputError(
                f"{path} is a binary file in no format that milbench knows, or it has the wrong suffix. "
                "`milbench list` shows the readers."
            ) from None
        or_name_it = ", or name its encoding, such as encoding=cp1252 or encoding=utf-16" if encoding else ""
        raise InputError(
            f"{path} is not {encoding or 'utf-8'} text ({error}). Save it as UTF-8{or_name_it}."
        ) from None
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error}.") from None


def _is_binary(start: bytes) -> bool:
    """Text in UTF-16 has such bytes too, but it says what it is."""
    return bool(_CONTROL_BYTE.search(start)) and not start.startswith((codecs.BOM_LE, codecs.BOM_BE))
