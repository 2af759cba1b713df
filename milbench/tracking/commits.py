"""`diff --commits`: builds two commits, runs a suite on each for the scores, and times them in turn."""

import math
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
from scipy.special import stdtr

from milbench.errors import InputError
from milbench.execution.git import git
from milbench.parameters import POSITIVE, check_keywords, check_value
from milbench.tracking.building import built, commit_of, run_together
from milbench.tracking.changes import Change, Thresholds, Verdict
from milbench.tracking.diffing import Diff, changes_frame, diff_of
from milbench.tracking.snapshot import Snapshot, snapshot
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
    check_keywords("diff", Thresholds, limits)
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
        cases = [Case(suite_file, learner, data) for data, learner in _to_time(found, before)]
        seconds = budget or max(_BUDGET, _BUDGET_PER_CASE * len(cases))
        timings = _timed(list(pythons.values()), cases, thresholds, seconds)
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
    commands = {
        name: [str(python), "-P", "-m", "milbench.tracking.scoring", suite, str(folder / name)]
        for name, python in pythons.items()
    }
    run_together(commands, commits, f"cannot run {suite}")


def _to_time(found: Diff, old: Snapshot) -> list[tuple[str, str]]:
    """The data sets and learners that both commits have fitted, and that have lost no fold."""
    fitted = {(place.dataset, place.learner) for place, fold in old.folds.items() if fold.costs}
    broken = set(zip(found.lost.dataset, found.lost.learner, strict=True))
    compared = dict.fromkeys(zip(found.changes.dataset, found.changes.learner, strict=True))
    return [names for names in compared if names in fitted and names not in broken]


def _timed(pythons: list[Path], cases: list[Case], limits: Thresholds, budget: float) -> dict[Case, Timings]:
    timings, end = {case: Timings() for case in cases}, time.monotonic() + budget
    alpha = _alpha(timings, limits)
    while undecided := {case: t for case, t in timings.items() if not _is_decided(t, limits, alpha)}:
        time_a_round(pythons, undecided, _ROUND_SECONDS)
        if time.monotonic() >= end:
            break
    return timings


def _alpha(timings: dict[Case, Timings], limits: Thresholds) -> float:
    """Of each two-sided interval, so that all the cases together keep to the one-sided level."""
    return 2 * limits.alpha / max(len(timings), 2)


def _is_decided(timings: Timings, limits: Thresholds, alpha: float) -> bool:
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
            change = Change(measure, ratio.old, ratio.new, p_value, verdict, ratio.value, low, high)
            yield case.data, case.learner, change


def _verdict(value: float, low: float, high: float, least: float) -> Verdict:
    """As for two runs, a change counts when it is past its threshold and past the noise."""
    if value > least and low > 1:
        return "worse"
    if value < 1 / least and high < 1:
        return "better"
    return "same" if high < least else "within noise"
