"""Adjusts p-values for testing many pairs of learners at once.

Pairs that share a learner are not independent. Westfall and Young's step-down procedure uses that: it asks
how often the most extreme of all the pairs would be as extreme by chance, with the pairs as dependent as they
are.
"""

import numpy as np
from scipy.special import stdtrit

from milbench.analysis.statistics import NOISE, holm, mean_of
from milbench.arrays import Floats, Ints, spans

_ROTATIONS = 4000
_MOST_FLIPS = 1 << 13
_PAIRS_AT_ONCE = 32


def by_rotation(p_values: Floats, rows: Floats, a: Ints, b: Ints) -> Floats:
    """Adjusted p-values of t-tests between `rows[a]` and `rows[b]`, by Langsrud's rotation test.

    A t-test measures the angle between the differences and the vector of ones. By chance alone, that vector
    could as well point anywhere, so random directions give the joint distribution of all the tests.
    """
    tested = ~np.isnan(p_values)
    if tested.sum() < 2:
        return p_values
    count, rng = rows.shape[1], np.random.default_rng(0)
    rows = np.where(np.isnan(rows), np.nan_to_num(mean_of(rows))[:, None], rows)
    # The same angles between the rows, in no more dimensions than there are learners.
    places = np.asarray(np.linalg.qr((rows - rows.mean(axis=0)).T, mode="r")).T
    gaps = places[a[tested]] - places[b[tested]]
    gaps /= np.maximum(np.linalg.norm(gaps, axis=1, keepdims=True), NOISE)
    drawn = rng.standard_normal((_ROTATIONS, places.shape[1]))
    others = count - places.shape[1]
    squared_lengths = (drawn**2).sum(axis=1) + (rng.chisquare(others, _ROTATIONS) if others else 0)
    t = stdtrit(count - 1, np.clip(p_values[tested], 1e-100, 1) / 2)
    cosines = np.abs(t) / np.sqrt(count - 1 + t**2)
    adjusted = np.full(len(p_values), np.nan)
    adjusted[tested] = _step_down(cosines, gaps, drawn / np.sqrt(squared_lengths)[:, None])
    # The true value lies between these two, which are exact where the draws are not.
    return np.asarray(np.clip(adjusted, p_values, holm(p_values)))


def by_sign_flips(signed_ranks: Floats) -> Floats:
    """Adjusted p-values of signed-rank tests: a row for each pair, and a column for each piece of evidence.

    Between equal learners each column could as well have the other sign, for all pairs together.
    """
    count = signed_ranks.shape[1]
    scaled = signed_ranks / np.maximum(np.linalg.norm(signed_ranks, axis=1, keepdims=True), NOISE)
    if 2 ** (count - 1) <= _MOST_FLIPS:  # Every choice of signs, up to the sign of the last.
        heads = (np.arange(2 ** (count - 1))[:, None] >> np.arange(count)) & 1
    else:
        heads = np.random.default_rng(0).integers(2, size=(_MOST_FLIPS, count))
        heads[0] = 0  # The signs as they were seen count too, so that no p-value is 0.
    return _step_down(np.abs(scaled.sum(axis=1)), scaled, 1.0 - 2 * heads)


def _step_down(observed: Floats, pairs: Floats, draws: Floats) -> Floats:
    """By chance, pair i has the statistic |pairs[i] · draw|. Each is held against the weaker ones."""
    order = np.argsort(observed)
    largest, reached = np.zeros(len(draws)), []
    for part in spans(0, len(order), _PAIRS_AT_ONCE):
        for seen, by_chance in zip(observed[order[part]], np.abs(pairs[order[part]] @ draws.T), strict=True):
            np.maximum(largest, by_chance, out=largest)
            reached.append(np.count_nonzero(largest >= seen - 1e-9))
    adjusted = np.empty(len(observed))
    adjusted[order] = np.maximum.accumulate(reached[::-1])[::-1] / len(draws)
    return adjusted
