"""Measures one learner on the fixed problems that asv tracks."""

import tracemalloc
from collections.abc import Callable
from statistics import median
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from milbench.data.loading import load
from milbench.data.splits import Split, k_fold
from milbench.execution import clock, memory
from milbench.execution.fold import FoldData, run_fold
from milbench.foreign.system import MB
from milbench.learning.building import learner
from milbench.results.outcome import Outcome

_FOLDS = 3
_SECONDS, _MOST_SAMPLES = 0.3, 30
"""After one pass over the folds, more follow until either is reached."""
PAGE_NOISE_MB = 4


def measure(name: str, data_name: str) -> dict[str, Any]:
    """The learner's error, times and memory in a cross-validation, with its default settings.

    A change to how any of them is measured needs a new `benchmarks.PROTOCOL`.
    """
    data = load(data_name)
    splits = k_fold(data.labels, data.units, _FOLDS, repeats=1, seed=0)
    fold_data = FoldData.of(data)

    def fold(split: Split) -> Outcome:
        held = memory.restart_peak()
        outcome = run_fold(learner(name), fold_data, split, seed=split.fold)
        if outcome.status != "ok":
            raise RuntimeError(f"{name} failed on {data_name}: {outcome.traceback or outcome.message}")
        outcome.peak_mb = memory.peak_mb() - held
        return outcome

    getattr(learner(name), "warm_up", lambda: None)()
    with threadpool_limits(1):
        fold(splits[0])  # Whatever is still to be imported or compiled is no part of the figures.
        allocated = _allocated_bytes(lambda: fold(splits[0]))
        outcomes = _repeated(fold, splits)
    wrong = [data.labels[s.test] != outcome.predictions for s, outcome in zip(splits, outcomes, strict=False)]
    # Python's count is exact, so asv's ratios stay still. The process's count sees C libraries too.
    grown = (median(outcome.peak_mb for outcome in outcomes) - PAGE_NOISE_MB) * MB
    return {
        "error": float(np.concatenate(wrong).mean()),
        "fit_time": as_samples([outcome.fit_seconds for outcome in outcomes]),
        "predict_time": as_samples([outcome.predict_seconds for outcome in outcomes]),
        "peak_memory": float(max(allocated, grown)),
    }


def _repeated(fold: Callable[[Split], Outcome], splits: list[Split]) -> list[Outcome]:
    outcomes: list[Outcome] = []
    start, _ = clock.now()
    while not outcomes or (clock.now()[0] - start < _SECONDS and len(outcomes) < _MOST_SAMPLES):
        outcomes += map(fold, splits)
    return outcomes


def _allocated_bytes(action: Callable[[], object]) -> int:
    tracemalloc.start()
    try:
        action()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def as_samples(seconds: list[float]) -> dict[str, Any]:
    """In the form that asv's own timings have, so that it tests a change against their spread."""
    return {"samples": seconds, "number": 1}
