"""Metrics of predicted probabilities. Scores of another kind never stand in for them."""

import math

import numpy as np

from milbench import Fold
from milbench.toolkit import Floats
from milbench_plugins.metrics.declare import weighted_metric
from milbench_plugins.metrics.weights import mean


@weighted_metric("probabilities", higher_is_better=False, bounds=(0, math.inf))
def log_loss(fold: Fold, weights: Floats) -> Floats:
    """Minus the mean logarithm of the probability that each bag's own class was given."""
    own = np.asarray(fold.probabilities)[np.arange(len(fold.labels)), fold.labels]
    return -mean(np.log(np.maximum(own, np.finfo(np.float64).eps)), weights)


@weighted_metric("probabilities", higher_is_better=False, bounds=(0, 2))
def brier(fold: Fold, weights: Floats) -> Floats:
    """The mean squared error of the positive class's probability; with more classes, the sum over them."""
    errors = (np.asarray(fold.probabilities) - np.eye(fold.n_classes)[fold.labels]) ** 2
    return mean(errors[:, 1] if fold.n_classes == 2 else errors.sum(axis=1), weights)
