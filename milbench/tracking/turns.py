"""Times two builds in turn, fold by fold, so that whatever slows the machine slows both alike.

A round starts a fresh process for each build, since one process can be faster than the next for its whole
life.
"""

import json
import math
import os
import random
import subprocess
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path

import numpy as np
from scipy.special import stdtrit

from milbench.arrays import Floats
from milbench.execution.processes import thread_limits

_TRIMMED = 0.2
"""The share of a round's ratios that is left out at each end."""
_FEWEST_TURNS, _MOST_TURNS = 2, 200


@dataclass(frozen=True)
class Case:
    """A learner on a data set: their labels in a suite or, with none, their names."""

    suite: str | None
    learner: str
    data: str
    folds: int = 3


@dataclass(frozen=True)
class Ratio:
    """Of the second build's time to the first's, with the median seconds of each."""

    value: float
    error: float
    """Of the logarithm. It is infinite after one round."""
    rounds: int
    old: float
    new: float

    def interval(self, alpha: float) -> tuple[float, float]:
        reach = min(stdtrit(max(self.rounds - 1, 1), 1 - alpha / 2) * self.error, 50)
        return self.value / math.exp(reach), self.value * math.exp(reach)


@dataclass
class Timings:
    """For one case: by measure, an array for each round, with a row per turn and a column per build."""

    rounds: dict[str, list[Floats]] = field(default_factory=lambda: defaultdict(list))
    error: str = ""

    def ratio(self, *measures: str) -> Ratio:
        """Of the sum of these measures; by default, of all."""
        rounds = [
            sum(parts) for parts in zip(*(self.rounds[name] for name in measures or self.rounds), strict=True)
        ]
        log_ratios = [np.diff(np.log(np.maximum(seconds, 1e-9))).ravel() for seconds in rounds]
        means = np.array([_trimmed_mean(values) for values in log_ratios])
        error = means.std(ddof=1) / math.sqrt(len(means)) if len(means) > 1 else math.inf
        old, new = np.median(np.vstack(rounds), axis=0)
        return Ratio(math.exp(means.mean()), float(error), len(means), float(old), float(new))


def _trimmed_mean(values: Floats) -> float:
    """As `scipy.stats.trim_mean`, which is slow to import."""
    cut = int(_TRIMMED * len(values))
    return float(np.sort(values)[cut : len(values) - cut].mean())


class _Side:
    def __init__(self, process: "subprocess.Popen[str]") -> None:
        self._process = process

    def ask(self, case: Case, turn: int) -> None:
        assert self._process.stdin is not None
        with suppress(OSError):  # If it has ended, its answer says so.
            print(json.dumps(asdict(case) | {"turn": turn}), file=self._process.stdin, flush=True)

    def answer(self) -> dict[str, float]:
        assert self._process.stdout is not None
        reply = json.loads(self._process.stdout.readline() or '{"error": "its process ended"}')
        if "error" in reply:
            raise _Failed(reply["error"])
        return dict(reply)


class _Failed(Exception):
    """A build could not run the fold."""


@contextmanager
def _started(python: Path) -> Iterator[_Side]:
    process = subprocess.Popen(
        [python, "-P", "-m", "milbench.tracking.side"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        env=os.environ | thread_limits(1),
        encoding="ascii",
    )
    try:
        yield _Side(process)
    finally:
        process.kill()
        process.communicate()


def time_a_round(pythons: Sequence[Path], timings: dict[Case, Timings], seconds: float) -> None:
    """Add a round to each case's timings, of about so many seconds for each."""
    with ExitStack() as stack:
        sides = [stack.enter_context(_started(python)) for python in pythons]
        for case, found in timings.items():
            try:
                turns = _take_turns(sides, case, seconds)
            except _Failed as failure:
                found.error = str(failure)
                return  # The sides may be out of step now, and the next round has new ones.
            for measure in turns[0][0]:
                found.rounds[measure].append(np.array([[reply[measure] for reply in turn] for turn in turns]))


def _take_turns(sides: list[_Side], case: Case, seconds: float) -> list[list[dict[str, float]]]:
    # The first fit imports and compiles, so it is not counted, and both can do it at once.
    for side in sides:
        side.ask(case, 0)
    for side in sides:
        side.answer()
    turns: list[list[dict[str, float]]] = []
    chance, end = random.Random(), time.monotonic() + seconds
    first_fold = chance.randrange(1000)
    while len(turns) < _FEWEST_TURNS or (time.monotonic() < end and len(turns) < _MOST_TURNS):
        replies = {}
        for number in chance.sample(range(len(sides)), len(sides)):
            sides[number].ask(case, first_fold + len(turns))
            replies[number] = sides[number].answer()
        turns.append([replies[number] for number in range(len(sides))])
    return turns
