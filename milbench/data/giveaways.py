"""Tests of whether a value for each bag gives the bags' targets away.

Each returns the logarithm of the odds against such a match by luck, and 0 where there is no match.
"""

import math

import numpy as np

from milbench.arrays import Array, Floats, Ints

ALMOST = 0.02
"""A feature may be wrong on this share of the bags, or on one bag, and still give the label away."""
_OF_A_CLASS = 0.2
"""But never on more than this share of the rarest class, or any feature would match a rare label."""
_CORRELATION, _COPY_CORRELATION = 0.99, 0.9999
_FEW_VALUES = 5


def log_odds_of_giveaway(values: Floats, targets: Array, are_classes: bool, copies_only: bool) -> float:
    """With `copies_only`, a measurement that separates the classes is no match: only a recoded label is."""
    known = ~np.isnan(values)
    values, targets = values[known], targets[known]
    distinct, codes = np.unique(values, return_inverse=True)
    if len(distinct) < 2:
        return 0.0
    if not are_classes:
        odds = _log_odds_of_same_order(values, targets, _COPY_CORRELATION if copies_only else _CORRELATION)
        if len(distinct) <= _FEW_VALUES and not copies_only:  # `active` beside a pIC50
            ranks = np.unique(targets, return_inverse=True)[1]
            odds = max(odds, _log_odds_of_separation(ranks, codes))
        return odds
    classes, labels = np.unique(targets, return_inverse=True)
    odds = _log_odds_of_recoding(codes, labels)
    if len(classes) > 1 and (len(distinct) <= len(classes) or not copies_only):
        odds = max(odds, _log_odds_of_separation(codes, labels))
    return odds


def log_choices(count: int, chosen: int) -> float:
    """The logarithm of the number of ways to choose some of the bags."""
    return math.lgamma(count + 1) - math.lgamma(chosen + 1) - math.lgamma(count - chosen + 1)


def mean_ranks(values: Array) -> Floats:
    """Each value's rank from 0 to 1. Equal values share theirs."""
    _, codes, counts = np.unique(values, return_inverse=True, return_counts=True)
    return np.asarray((np.cumsum(counts) - counts / 2)[codes] / len(values))


def _log_odds_of_recoding(codes: Ints, labels: Ints) -> float:
    """Each class has a single value, or one class has a value to itself (as after `positive=`)."""
    n_classes = int(labels.max()) + 1
    if codes.max() >= max(n_classes, len(codes) // 4):  # With nearly a value per bag, it is a measurement.
        return 0.0
    value_of, class_of = np.divmod(np.unique(codes * n_classes + labels), n_classes)
    mixed = np.bincount(class_of) > 1
    telling = np.bincount(value_of, weights=mixed[class_of]) == 0
    sizes = np.bincount(codes)[telling].tolist()
    return max((log_choices(len(codes), size) for size in sizes if 1 < size < len(codes) - 1), default=0.0)


def _log_odds_of_separation(codes: Ints, labels: Ints) -> float:
    """Each class has a range of values to itself. Of two classes, one may lie on both sides of the other."""
    count, sizes = len(labels), np.bincount(labels)
    allowed = min(max(ALMOST * count, 1), _OF_A_CLASS * sizes.min())
    fits = [_best_range(codes, labels == label) for label in range(len(sizes))]
    # With more classes, a stray bag is counted twice: missing from its own range, and inside another.
    errors, ranges = min(fits) if len(sizes) == 2 else (math.ceil(sum(fit[0] for fit in fits) / 2), count)
    if errors > allowed:
        return 0.0
    orders = math.lgamma(count + 1) - sum(math.lgamma(size + 1) for size in sizes.tolist())
    lucky = math.log(ranges) + math.lgamma(len(sizes)) + log_choices(count, errors)
    return max(orders - lucky, 0.0)


def _best_range(codes: Ints, members: Array) -> tuple[int, int]:
    """The fewest bags on the wrong side of one range of values, and how many such ranges luck had."""
    gains = np.concatenate([[0], np.cumsum(np.bincount(codes, weights=np.where(members, 1, -1)))])
    inner = (gains - np.minimum.accumulate(gains)).max()
    one_sided = max(gains.max(), (gains[-1] - gains).max())
    return int(members.sum() - inner), 1 if one_sided == inner else len(codes)


def _log_odds_of_same_order(values: Floats, targets: Array, least: float) -> float:
    """The feature ranks the bags as the target does, or in reverse; or it is the target on almost all."""
    if np.ptp(targets) == 0:
        return 0.0
    correlation = abs(np.corrcoef(mean_ranks(values), mean_ranks(targets))[0, 1])
    is_copy = np.count_nonzero(~np.isclose(values, targets)) <= max(ALMOST * len(values), 1)
    if correlation < least and not is_copy:
        return 0.0
    return min(math.lgamma(len(values) + 1), -(len(values) - 2) / 2 * math.log(1 - _CORRELATION**2))
