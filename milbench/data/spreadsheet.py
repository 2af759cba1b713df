"""CSV files that are safe to open in a spreadsheet: text stays text, and numbers stay numbers."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Any

from milbench.data.files import replacing

if TYPE_CHECKING:
    import pandas as pd

# Text that has apostrophes before such a sign gets one more, so that `unguard` can undo `guard` exactly.
_FORMULA = re.compile(r"'*(\s*[=+\-@]|[\t\r])")
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?", re.IGNORECASE | re.ASCII)


def guard(value: Any) -> Any:
    """The value, with an apostrophe before text that a spreadsheet would run as a formula."""
    if isinstance(value, str) and _FORMULA.match(value) and not _NUMBER.fullmatch(value):
        return f"'{value}"
    return value


def unguard(text: str) -> str:
    """The text that `guard` was given."""
    return text[1:] if text.startswith("'") and guard(text[1:]) == text else text


def write_csv(frame: "pd.DataFrame", path: str | Path) -> None:
    """Write the frame, without its index, as UTF-8, whole or not at all. Floats keep every digit."""
    safe = frame.rename(columns=guard)
    for position, dtype in enumerate(frame.dtypes):
        if dtype.kind in "OSU":
            safe.isetitem(position, frame.iloc[:, position].map(guard))
    with replacing(Path(path)) as draft:
        # With CRLF as the line end, a cell that holds either character is quoted.
        safe.to_csv(draft, index=False, encoding="utf-8", lineterminator="\r\n")
