"""Metrics of predicted measurements and grades."""

import math

import numpy as np

from milbench import Fold
from milbench.toolkit import Floats
from milbench_plugins.metrics.declare import weighted_metric
from milbench_plugins.metrics.weights import centred, mean, varies, weight_below

_NUMERIC = ("regression", "ordinal")


def _squared_error(fold: Fold, weights: Floats) -> Floats:
    return mean((fold.labels - fold.predictions) ** 2, weights)


def _variance(values: Floats, weights: Floats) -> Floats:
    return mean(centred(values, weights) ** 2, weights)


@weighted_metric(higher_is_better=False, tasks=_NUMERIC, bounds=(0, math.inf))
def rmse(fold: Fold, weights: Floats) -> Floats:
    """The root of the mean squared error."""
    return np.sqrt(_squared_error(fold, weights))


@weighted_metric(higher_is_better=False, tasks=_NUMERIC, bounds=(0, math.inf))
def mae(fold: Fold, weights: Floats) -> Floats:
    """The mean absolute error; for grades, in steps."""
    return mean(np.abs(fold.labels - fold.predictions), weights)


@weighted_metric(tasks=_NUMERIC, bounds=(-math.inf, 1))
def r2(fold: Fold, weights: Floats) -> Floats:
    """The share of the test bags' variance that the predictions explain."""
    explained = 1 - _squared_error(fold, weights) / _variance(fold.labels, weights)
    return np.where(varies(fold.labels, weights), explained, np.nan)


@weighted_metric(tasks=_NUMERIC, bounds=(-1, 1))
def spearman(fold: Fold, weights: Floats) -> Floats:
    """Spearman's rank correlation; 0 where one value is predicted throughout."""
    true, predicted = (centred(weight_below(v, v, weights), weights) for v in (fold.labels, fold.predictions))
    spread = np.sqrt(mean(true**2, weights) * mean(predicted**2, weights))
    correlation = np.where(spread > 0, mean(true * predicted, weights) / spread, 0)
    return np.where(varies(fold.labels, weights), correlation.clip(-1, 1), np.nan)


@weighted_metric(tasks=("ordinal",), bounds=(-1, 1))
def quadratic_kappa(fold: Fold, weights: Floats) -> Floats:
    """Cohen's kappa, with each disagreement weighted by the square of its number of steps."""
    labels, predictions = fold.labels, fold.predictions
    bias = mean(labels, weights) - mean(predictions, weights)
    by_chance = _variance(labels, weights) + _variance(predictions, weights) + bias**2
    return np.where(varies(labels, weights), 1 - _squared_error(fold, weights) / by_chance, np.nan)
