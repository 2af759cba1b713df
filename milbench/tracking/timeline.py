"""`history`: error, time and memory over commits, from asv's results."""

from dataclasses import astuple, dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from milbench.errors import need_module
from milbench.parameters import Range, check_value

if TYPE_CHECKING:
    from milbench.tracking.steps import Step
    from milbench.tracking.stored import Curve, Point

_NAMES = ["machine", "environment", "benchmark", "subject", "measure", "data", "unit"]


@dataclass(frozen=True)
class History:
    series: "dict[Curve, list[Point]]" = field(repr=False)
    found: "list[Step]" = field(repr=False)
    notes: list[str]

    @property
    def values(self) -> pd.DataFrame:
        """A row per benchmark, data set and commit, oldest first. The value is NaN where it failed."""
        rows = [
            (*vars(curve).values(), point.commit.hash, point.commit.message, point.value)
            for curve, points in self.series.items()
            for point in points
        ]
        return pd.DataFrame(rows, columns=[*_NAMES, "commit", "message", "value"])

    @property
    def steps(self) -> pd.DataFrame:
        """A row per regression, improvement or failure. `previous` is the commit measured before it."""
        rows = [
            (
                *astuple(s.curve),
                s.previous.hash,
                s.commit.hash,
                s.commit.message,
                s.before,
                s.after,
                s.verdict,
            )
            for s in self.found
        ]
        return pd.DataFrame(
            rows, columns=[*_NAMES, "previous", "commit", "message", "before", "after", "verdict"]
        )

    def report(self, path: str | Path, force: bool = False) -> None:
        """Write a page of curves that needs no server and no network."""
        from milbench.tracking.history_page import write_history

        write_history(self, Path(path).expanduser(), force)


def history(
    source: str | Path = ".",
    *,
    bench: str = "",
    machine: str | None = None,
    factor: float | None = None,
    error: float = 0.01,
) -> History:
    """Read asv's results, and find the commits that changed them.

    Parameters
    ----------
    source : an `asv.conf.json`, its folder, or the folder of results.
    bench : a regular expression that chooses benchmarks, learners or data.
    machine : asv's name for the one machine to show. Machines never share a curve.
    factor, error : the least step that counts, as a ratio for time (1.08) and memory (1.25), and as a
        difference for error and other metrics. Steps in time come only from the ratios to the pinned build.
    """
    check_value("history", "factor", factor, Range(1), None)
    check_value("history", "error", error, Range(0))
    need_module("asv", "The history", "asv virtualenv")
    from milbench.tracking.steps import find_steps
    from milbench.tracking.stored import read_series

    series, notes = read_series(Path(source).expanduser(), bench, machine)
    if any(curve.unit == "seconds" for curve in series):
        notes.append(
            "Seconds are shown unjudged, as they follow the machine. Steps in time come from the time ratios."
        )
    steps = [step for curve, points in series.items() for step in find_steps(curve, points, factor, error)]
    return History(series, sorted(steps, key=lambda step: step.commit.position), notes)
