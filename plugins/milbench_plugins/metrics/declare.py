"""Decorators that make a function into a `Metric`."""

from collections.abc import Callable
from dataclasses import replace
from functools import wraps
from typing import Any

import numpy as np

from milbench import Fold, Metric
from milbench.toolkit import Floats

Weighted = Callable[[Fold, Floats], Floats]


def metric(
    *needs: str,
    higher_is_better: bool = True,
    tasks: tuple[str, ...] | None = ("classification",),
    bounds: tuple[float, float] = (0, 1),
) -> Callable[[Callable[[Fold], float]], Metric]:
    return lambda function: Metric(function, higher_is_better, needs, tasks, bounds)


def weighted_metric(*needs: str, **facts: Any) -> Callable[[Weighted], Metric]:
    """For a function that is written as `Metric.weighted`. Its 0 / 0 stands for no value."""

    def declare(function: Weighted) -> Metric:
        def weighted(fold: Fold, weights: Floats) -> Floats:
            with np.errstate(divide="ignore", invalid="ignore"):
                return function(fold, weights)

        @wraps(function)
        def each_bag_once(fold: Fold) -> float:
            return float(weighted(fold, np.ones((1, len(fold.labels))))[0])

        return replace(metric(*needs, **facts)(each_bag_once), weighted=weighted)

    return declare
