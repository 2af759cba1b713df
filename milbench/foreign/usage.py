"""What foreign learners have used in this process, and how they fail."""

from dataclasses import dataclass, replace
from typing import Literal

Failure = Literal["error", "crash", "memory"]


@dataclass
class Usage:
    """The learners' own, without the start of their interpreters or the passing of data."""

    seconds: float = 0.0
    cpu_seconds: float = 0.0
    peak_mb: float = 0.0
    files: frozenset[str] = frozenset()
    """The files whose content identifies the code that ran."""


USED = Usage()


def own_usage(restart: bool = False) -> Usage:
    """The totals so far. With `restart`, the peak is then forgotten."""
    so_far = replace(USED)
    if restart:
        USED.peak_mb = 0.0
    return so_far


class ForeignError(Exception):
    """A failure in another process. `status` is the fold's."""

    def __init__(self, message: str, status: Failure = "error", traceback: str = "") -> None:
        super().__init__(message)
        self.status, self.traceback = status, traceback
