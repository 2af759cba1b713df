"""Finds the commits at which a series changed its level, with asv's own detection."""

import math
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

import numpy as np
from asv.step_detect import detect_steps, solve_potts_approx

from milbench.tracking.benchmarks import LOSS, RATIO, UNITS
from milbench.tracking.stored import Commit, Curve, Point

Verdict = Literal["regression", "improvement", "failure"]
FACTORS = {RATIO: 1.08, "bytes": 1.25}
"""The least step that counts by default. Seconds have none: they follow the machine as much as the code."""
_LOG_PENALTIES = {RATIO: math.log(1.05), "bytes": math.log(1.6)}
"""A single commit stands out when it differs from its neighbours by the square of this factor."""


@dataclass(frozen=True)
class Step:
    """The change lies after `previous`, and at or before `commit`. For asv, higher is always worse."""

    curve: Curve
    previous: Commit
    commit: Commit
    before: float
    after: float
    verdict: Verdict

    @property
    def span(self) -> int:
        """How many commits may have made it."""
        return self.commit.position - self.previous.position


@dataclass(frozen=True)
class _Level:
    first: Commit
    last: Commit
    value: float
    noise: float


def find_steps(curve: Curve, points: list[Point], factor: float | None, error: float) -> list[Step]:
    """Steps past the noise and past `factor`, or for an error rate past the difference `error`."""
    steps = [
        Step(curve, old.commit, new.commit, old.value, new.value, "failure")
        for old, new in pairwise(points)
        if math.isnan(new.value) and not math.isnan(old.value)
    ]
    if curve.unit == "seconds":
        return steps
    values = [point for point in points if not math.isnan(point.value)]
    is_error, kind = curve.unit in (UNITS["error"], LOSS), RATIO if curve.unit == RATIO else "bytes"
    for old, new in pairwise(_levels(values, is_error, error / 2 if is_error else _LOG_PENALTIES[kind])):
        low, high = sorted((old.value, new.value))
        least = error if is_error else abs(low) * ((factor or FACTORS[kind]) - 1)
        if high - low > max(old.noise, new.noise, least):
            verdict: Verdict = "regression" if new.value > old.value else "improvement"
            steps.append(Step(curve, old.last, new.first, old.value, new.value, verdict))
    return steps


def _levels(points: list[Point], is_error: bool, penalty: float) -> list[_Level]:
    """asv's levels, cut further by asv's solver with a fixed penalty.

    Left to estimate the noise from a few commits, asv takes a large change that is soon undone for noise.
    """
    if not points:
        return []
    values = np.array([point.value for point in points])
    stops = {stop for _, stop, *_ in detect_steps(values.tolist(), [point.weight for point in points])}
    scaled = values if is_error else np.log(np.maximum(values, 1e-12))
    stops.update(solve_potts_approx(scaled.tolist(), [1.0] * len(points), gamma=max(penalty, 1e-9))[0])
    levels = []
    for start, stop in pairwise([0, *sorted(stops)]):
        level = float(np.median(values[start:stop]))
        noise = float(np.abs(values[start:stop] - level).mean())
        levels.append(_Level(points[start].commit, points[stop - 1].commit, level, noise))
    return levels
