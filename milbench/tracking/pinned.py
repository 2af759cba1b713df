"""A commit's time as a ratio to that of a pinned earlier build, which a drifting machine cannot move."""

import math
import os
import re
import sys
from pathlib import Path

from milbench.execution.git import git
from milbench.tracking.benchmarks import Figures
from milbench.tracking.building import built, commit_of
from milbench.tracking.turns import Case, Timings, time_a_round

_ROUNDS, _SECONDS = 3, 1.5


def pinned_commit(project: Path, learner: str, pinned: str | None) -> str:
    """The pinned commit, by default the first one; for a learner that came later, the first that names it."""
    start = commit_of(project, pinned or git(project, "rev-list", "--max-parents=0", "HEAD").split()[-1])
    quoted = f"[\"']{re.sub(r'[^A-Za-z0-9_-]', '.', learner)}[\"']"
    if git(project, "grep", "--files-with-matches", "-E", quoted, start, "--", "*.py"):
        return start
    later = git(project, "log", "--reverse", "--format=%H", f"-G{quoted}", f"{start}..HEAD", "--", "*.py")
    return later.split()[0] if later else start


def time_ratios(learner: str, pinned: str | None, cases: dict[str, Case]) -> Figures:
    """For each case, this build's time to fit and predict over the pinned one's; NaN if either fails."""
    project = Path(os.environ.get("ASV_CONF_DIR", "."))
    commit, timings = pinned_commit(project, learner, pinned), {case: Timings() for case in cases.values()}
    with built(project, {commit[:12]: commit}) as pythons:
        for _ in range(_ROUNDS):
            if working := {case: found for case, found in timings.items() if not found.error}:
                time_a_round([*pythons.values(), Path(sys.executable)], working, _SECONDS)
    ratios = {case: t.ratio().value for case, t in timings.items() if t.rounds and not t.error}
    return {label: {"time_ratio": ratios.get(case, math.nan)} for label, case in cases.items()}
