"""Metrics of the predicted labels. Each is NaN on a fold that lacks a class it needs."""

import numpy as np

from milbench import Fold
from milbench.toolkit import Floats, Ints
from milbench_plugins.metrics.declare import weighted_metric
from milbench_plugins.metrics.weights import mean, mean_of_known


def _by_class(classes: Ints, weights: Floats, count: int) -> Floats:
    """The weight of each class, in each resample."""
    cells = count * np.arange(len(weights))[:, None] + classes
    return np.asarray(np.bincount(cells.ravel(), weights.ravel(), count * len(weights)).reshape(-1, count))


def _counts(fold: Fold, weights: Floats) -> tuple[Floats, Floats, Floats]:
    """For each class: the bags that are in it, predicted as it, and both."""
    return (
        _by_class(fold.labels, weights, fold.n_classes),
        _by_class(fold.predictions, weights, fold.n_classes),
        _by_class(fold.labels, weights * (fold.labels == fold.predictions), fold.n_classes),
    )


@weighted_metric(tasks=("classification", "ordinal"))
def accuracy(fold: Fold, weights: Floats) -> Floats:
    """The share of bags that are labelled correctly."""
    return mean(fold.labels == fold.predictions, weights)


@weighted_metric(tasks=("classification", "ordinal"))
def balanced_accuracy(fold: Fold, weights: Floats) -> Floats:
    """The mean, over the classes, of the share labelled correctly."""
    actual, _, right = _counts(fold, weights)
    return np.where((actual > 0).sum(axis=1) > 1, mean_of_known(right / actual), np.nan)


@weighted_metric()
def f1(fold: Fold, weights: Floats) -> Floats:
    """F1 of the positive class; with more classes, the mean of theirs."""
    actual, predicted, right = _counts(fold, weights)
    each = 2 * right / (actual + predicted)
    return np.where(actual[:, 1] > 0, each[:, 1], np.nan) if fold.n_classes == 2 else mean_of_known(each)


@weighted_metric(bounds=(-1, 1))
def mcc(fold: Fold, weights: Floats) -> Floats:
    """Matthews' correlation coefficient; 0 where one class is predicted throughout."""
    actual, predicted, right = _counts(fold, weights)
    total = actual.sum(axis=1)
    spread = np.sqrt((total**2 - np.vecdot(predicted, predicted)) * (total**2 - np.vecdot(actual, actual)))
    values = np.where(spread > 0, (right.sum(axis=1) * total - np.vecdot(actual, predicted)) / spread, 0)
    return np.where((actual > 0).sum(axis=1) > 1, values, np.nan)


@weighted_metric()
def sensitivity(fold: Fold, weights: Floats) -> Floats:
    """The share of positive bags that are found; with more classes, the mean of each against the rest."""
    actual, _, right = _counts(fold, weights)
    return _positive_or_mean(right / actual)


@weighted_metric()
def specificity(fold: Fold, weights: Floats) -> Floats:
    """The share of negative bags that are cleared; with more classes, the mean of each against the rest."""
    actual, predicted, right = _counts(fold, weights)
    others = actual.sum(axis=1, keepdims=True) - actual
    return _positive_or_mean((others - (predicted - right)) / others)


def _positive_or_mean(shares: Floats) -> Floats:
    return shares[:, 1] if shares.shape[1] == 2 else mean_of_known(shares)
