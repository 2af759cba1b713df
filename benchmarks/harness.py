"""What the harness itself costs: a fold beside scikit-learn's, benchopt's and a bare fork, and many folds.

For benchopt's row, install benchopt==1.10.0 in an environment of its own and pass that program's path.
"""

import argparse
import importlib
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from datetime import datetime
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.dummy import DummyClassifier
from sklearn.model_selection import RepeatedStratifiedKFold, cross_validate

import milbench

BENCHOPT_FILES = {
    "objective.py": """
from benchopt import BaseObjective
class Objective(BaseObjective):
    name = "trivial"
    sampling_strategy = "run_once"
    def set_data(self, x): self.x = x
    def get_objective(self): return {"x": self.x}
    def get_one_result(self): return {"y": 0}
    def evaluate_result(self, y): return {"value": y}
""",
    "datasets/simulated.py": """
from benchopt import BaseDataset
class Dataset(BaseDataset):
    name = "simulated"
    def get_data(self): return {"x": 0}
""",
    "solvers/nothing.py": """
from benchopt import BaseSolver
class Solver(BaseSolver):
    name = "nothing"
    def set_objective(self, x): self.x = x
    def run(self, _): pass
    def get_result(self): return {"y": 0}
""",
}
MANY_FOLDS = """
import resource, sys, time, milbench
from milbench import compare
start = time.perf_counter()
compare("majority", "musk1", repeats=int(sys.argv[1]) // 10, out=sys.argv[2])
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024)
"""


class Busy:
    def fit(self, bags: Any, labels: Any) -> None:
        end = time.process_time() + 1
        while time.process_time() < end:
            sum(range(10_000))

    def predict(self, bags: Any) -> list[int]:
        return [0] * len(bags)


class Idle:
    """A user's learner that does nothing. While it warms up, it times bare forks of its worker."""

    def __init__(self, library: str) -> None:
        self.library = library

    def warm_up(self) -> None:
        importlib.import_module(self.library)
        os.environ["FORK_SECONDS"] = str(seconds(bare_fork, tries=40))

    def fit(self, bags: Any, labels: Any) -> None:
        self.notes_ = os.environ["FORK_SECONDS"]

    def predict(self, bags: Any) -> Any:
        return np.zeros(len(bags))


def bare_fork() -> None:
    if (child := os.fork()) == 0:
        os._exit(0)
    os.waitpid(child, 0)


def seconds(job: Callable[[], object], tries: int = 3) -> float:
    """The median of a few tries."""
    times = []
    for _ in range(tries):
        start = time.perf_counter()
        job()
        times.append(time.perf_counter() - start)
    return float(np.median(times))


def ours(learner: Any, **options: Any) -> None:
    with tempfile.TemporaryDirectory() as out:
        assert not milbench.compare(learner, "musk1", out=out, progress=False, **options).failed


def scikit_learn(repeats: int) -> None:
    labels = milbench.load("musk1").labels
    splits = RepeatedStratifiedKFold(n_splits=10, n_repeats=repeats, random_state=0)
    scoring = ["accuracy", "balanced_accuracy", "roc_auc"]
    cross_validate(DummyClassifier(), np.zeros((len(labels), 1)), labels, cv=splits, scoring=scoring)


def benchopt(program: str, runs: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        for name, source in BENCHOPT_FILES.items():
            Path(folder, name).parent.mkdir(exist_ok=True)
            Path(folder, name).write_text(source)
        subprocess.run(
            [program, "run", folder, "-r", str(runs), "--no-plot"], check=True, capture_output=True
        )


def row(*cells: str) -> None:
    print("|", " | ".join(cells), "|", flush=True)


def many_folds(folds: int) -> tuple[float, str]:
    with tempfile.TemporaryDirectory() as out:
        line = subprocess.check_output([sys.executable, "-c", MANY_FOLDS, str(folds), out], text=True)
    spent, megabytes = map(float, line.split())
    return spent, f"{spent:.1f} s, {megabytes:.0f} MB"


def shipped_folds(benchopt_program: str | None) -> None:
    for repeats in (10, 100):
        mine = seconds(partial(ours, "majority", repeats=repeats, jobs=1)) * 100 / repeats
        theirs = seconds(partial(scikit_learn, repeats)) * 100 / repeats
        title = f"A fold of `majority` in a run of {10 * repeats:,}, one job"
        row(title, f"{mine:.2f} ms", f"`cross_validate`: {theirs:.2f} ms", f"{mine / theirs:.2f}")
    if benchopt_program:
        many, one = (seconds(partial(benchopt, benchopt_program, runs)) for runs in (501, 1))
        theirs = (many - one) * 2
        row("The same", f"{mine:.2f} ms", f"a benchopt run: {theirs:.2f} ms", f"{mine / theirs:.2f}")


def fold_and_fork(library: str) -> tuple[float, float]:
    """A fold counts from its start to that of the next, which takes in scoring and storing it."""
    with tempfile.TemporaryDirectory() as out:
        results = milbench.compare(Idle(library), "musk1", repeats=5, jobs=1, out=out, progress=False)
    starts = [datetime.fromisoformat(record.outcome.started).timestamp() for record in results.records]
    return (max(starts) - min(starts)) / (len(starts) - 1), float(results.scores.message[0])


def fresh_folds(library: str) -> None:
    """The machine's speed drifts, so each of 20 runs gives a ratio of its own."""
    folds, forks = 1000 * np.transpose([fold_and_fork(library) for _ in range(20)])
    low, middle, high = np.percentile(folds / forks, [25, 50, 75])
    title = f"A fresh fold of a user's learner, with {library} loaded"
    ratio = f"{middle:.2f} (quartiles {low:.2f} and {high:.2f})"
    row(title, f"{np.median(folds):.1f} ms", f"a bare fork: {np.median(forks):.1f} ms", ratio)


def two_jobs() -> None:
    one, two = (seconds(partial(ours, Busy(), jobs=jobs), 1) for jobs in (1, 2))
    row("Ten folds of a second, two jobs", f"{two:.2f} s", f"one job: {one:.2f} s", f"1 / {one / two:.2f}")


def long_run() -> None:
    (few, few_cost), (many, many_cost) = many_folds(10_000), many_folds(100_000)
    row("100,000 folds, and the parent's memory", many_cost, f"10,000: {few_cost}", f"{many / few:.1f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("benchopt", nargs="?")
    parser.add_argument("--only", nargs="+", choices=["shipped", "fresh", "jobs", "long"])
    options = parser.parse_args()
    libraries = [name for name in ("sklearn", "torch") if find_spec(name)]
    parts: dict[str, Callable[[], object]] = {
        "shipped": partial(shipped_folds, options.benchopt),
        "fresh": lambda: [fresh_folds(library) for library in libraries],
        "jobs": two_jobs,
        "long": long_run,
    }
    print("| Measure | milbench | Beside | Ratio |\n|---|--:|--:|--:|")
    for name in options.only or parts:
        parts[name]()


if __name__ == "__main__":
    main()
