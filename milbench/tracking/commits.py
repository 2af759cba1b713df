"""`diff --commits`: builds two commits, runs a suite on each for the scores, and times them in turn."""

import math
import subprocess
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd
from scipy.special import stdtr

from milbench.errors import InputError
from milbench.execution.git import git
from milbench.parameters import POSITIVE, check_value
from milbench.tracking.building import built, commit_of
from milbench.tracking.changes import Change, Thresholds, Verdict
from milbench.tracking.diffing import Diff, changes_frame, diff_of
from milbench.tracking.snapshot import snapshot
from milbench.tracking.turns import Case, Ratio, Timings, time_a_round

DEFAULTS = {"time": 1.05, "min_seconds": 0.0005}
"""Taking turns sees much smaller changes in time than two runs do."""
_BUDGET, _BUDGET_PER_CASE = 25, 10
_ROUND_SECONDS, _FEWEST_ROUNDS = 1.5, 3


def diff_commits(
    old: str,
    new: str,
    *,
    suite: str | Path = "track.toml",
    budget: float | None = None,
    scores_only: bool = False,
    **limits: float,
) -> Diff:
    """Compare two commits of the package in the working folder, on a suite as it is there now.

    `budget` is the seconds after which no more rounds of timing start.
    """
    check_value("diff", "budget", budget, POSITIVE, None)
    thresholds, project = Thresholds(**DEFAULTS | limits), _project()
    commits = {"old": commit_of(project, old), "new": commit_of(project, new)}
    suite_file = str(Path(suite).expanduser().resolve()) if str(suite).endswith(".toml") else str(suite)
    if suite_file.endswith(".toml") and not Path(suite_file).is_file():
        raise InputError(f"{suite} does not exist. Name a suite of your learners with --suite.")
    with built(project, commits) as pythons, TemporaryDirectory(prefix="milbench-") as folder:
        _run_suite(pythons, commits, suite_file, Path(folder))
        before, after = (snapshot(Path(folder, name)) for name in commits)
        found = diff_of(before, after, thresholds, [] if scores_only else ["peak_mb"], [])
        if git(project, "status", "--porcelain", "--untracked-files=no"):
            found.notes.append("Changes that are not committed had no part in this.")
        if scores_only:
            return found
        broken = set(zip(found.lost.dataset, found.lost.learner, strict=True))
        ran = dict.fromkeys(zip(found.changes.dataset, found.changes.learner, strict=True))
        timings = {
            Case(suite_file, learner, data): Timings()
            for data, learner in ran
            if (data, learner) not in broken
        }
        _time(
            list(pythons.values()),
            timings,
            thresholds,
            budget or max(_BUDGET, _BUDGET_PER_CASE * len(timings)),
        )
    times = changes_frame(_time_changes(timings, thresholds))
    failures = [
        f"{c.learner} could not be timed on {c.data}: {t.error}" for c, t in timings.items() if t.error
    ]
    changes = pd.concat([found.changes, times], ignore_index=True) if len(times) else found.changes
    return replace(found, changes=changes, notes=found.notes + failures)


def _project() -> Path:
    """The nearest folder, from here upwards, that asv or pip can build."""
    for folder in (Path.cwd(), *Path.cwd().parents):
        if any(folder.glob("asv.conf.json*")) or (folder / "pyproject.toml").is_file():
            return folder
    raise InputError(f"{Path.cwd()} is in no package. Run this in a plugin's repository: see `milbench new`.")


def _run_suite(pythons: dict[str, Path], commits: dict[str, str], suite: str, folder: Path) -> None:
    """Both at once: only the scores and the memory of these runs are used."""
    runs = {
        name: subprocess.Popen(
            [python, "-P", "-m", "milbench.tracking.scoring", suite, folder / name],
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            encoding="utf-8",
            errors="replace",
        )
        for name, python in pythons.items()
    }
    messages = {name: run.communicate()[1].strip() for name, run in runs.items()}
    for name, run in runs.items():
        if run.returncode:
            raise InputError(f"The commit {commits[name][:8]} cannot run {suite}:\n{messages[name][-2000:]}")


def _time(pythons: list[Path], timings: dict[Case, Timings], limits: Thresholds, budget: float) -> None:
    end = time.monotonic() + budget
    while time.monotonic() < end:
        alpha = _alpha(timings, limits)
        unsettled = {case: found for case, found in timings.items() if not _is_settled(found, limits, alpha)}
        if not unsettled:
            return
        time_a_round(pythons, unsettled, _ROUND_SECONDS)


def _alpha(timings: dict[Case, Timings], limits: Thresholds) -> float:
    """Of each two-sided interval, so that all the cases together keep to the one-sided level."""
    return 2 * limits.alpha / max(len(timings), 2)


def _is_settled(timings: Timings, limits: Thresholds, alpha: float) -> bool:
    """Whether more rounds could not change whether this case got slower."""
    if timings.error or not timings.rounds:
        return bool(timings.error)
    for measure in timings.rounds:
        ratio = timings.ratio(measure)
        low, high = ratio.interval(alpha)
        least = _least_ratio(ratio, limits)
        if ratio.rounds < _FEWEST_ROUNDS or low <= least <= high:
            return False
    return True


def _least_ratio(ratio: Ratio, limits: Thresholds) -> float:
    return max(limits.time, 1 + limits.min_seconds / max(min(ratio.old, ratio.new), 1e-9))


def _time_changes(timings: dict[Case, Timings], limits: Thresholds) -> Iterator[tuple[str, str, Change]]:
    for case, found in timings.items():
        for measure in found.rounds:
            ratio = found.ratio(measure)
            low, high = ratio.interval(_alpha(timings, limits))
            distance = abs(math.log(ratio.value)) / max(ratio.error, 1e-12)
            p_value = float(stdtr(max(ratio.rounds - 1, 1), -distance))
            verdict = _verdict(ratio.value, low, high, _least_ratio(ratio, limits))
            details: dict[str, Any] = {"ratio": ratio.value, "low": low, "high": high}
            yield case.data, case.learner, Change(measure, ratio.old, ratio.new, p_value, verdict, **details)


def _verdict(value: float, low: float, high: float, least: float) -> Verdict:
    """As for two runs, a change counts when it is past its threshold and past the noise."""
    if value > least and low > 1:
        return "worse"
    if value < 1 / least and high < 1:
        return "better"
    return "same" if high < least else "within noise"
