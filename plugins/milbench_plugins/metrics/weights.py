"""Arithmetic on resamples. `weights` has a row for each, which says how often it holds each bag."""

import numpy as np

from milbench.toolkit import Array, Floats


def mean(values: Array, weights: Floats) -> Floats:
    return np.asarray((weights * values).sum(axis=1) / weights.sum(axis=1))


def centred(values: Array, weights: Floats) -> Floats:
    return np.asarray(values - mean(values, weights)[:, None])


def varies(values: Array, weights: Floats) -> Array:
    """Whether each resample holds two different values. A variance would be off by rounding."""
    held = weights > 0
    return np.asarray((held & (values != values[held.argmax(axis=1), None])).any(axis=1))


def mean_of_known(values: Floats) -> Floats:
    """Along each row, without its NaN."""
    known = ~np.isnan(values)
    return np.asarray(np.where(known, values, 0).sum(axis=1) / known.sum(axis=1))


def weight_below(limits: Array, values: Array, weights: Floats) -> Floats:
    """For each limit, the weight of the values that are below it. Those that equal it count half."""
    order, rising = np.argsort(values), np.argsort(limits)
    totals = np.zeros((len(weights), len(values) + 1))
    np.cumsum(weights.take(order, axis=1), axis=1, out=totals[:, 1:])
    below, up_to = np.empty((2, len(limits)), dtype=np.intp)
    # Limits that rise are found several times as fast.
    below[rising] = values[order].searchsorted(limits[rising], "left")
    up_to[rising] = values[order].searchsorted(limits[rising], "right")
    return (totals.take(below, axis=1) + totals.take(up_to, axis=1)) / 2
