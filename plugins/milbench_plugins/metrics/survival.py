"""Metrics of predicted risks."""

import numpy as np

from milbench import Fold
from milbench.toolkit import Floats, Ints
from milbench_plugins.metrics.declare import weighted_metric
from milbench_plugins.metrics.weights import weight_below

_FEW_BAGS = 128


@weighted_metric(tasks=("survival",))
def c_index(fold: Fold, weights: Floats) -> Floats:
    """Harrell's concordance: of the pairs whose order is known, the share in which the earlier has more risk.

    A bag that is censored at the time of another's event outlived it. Equal risks count as a half.
    """
    seen = fold.labels["event"]
    turns = 2 * np.unique(fold.labels["time"], return_inverse=True)[1] + ~seen
    order = np.argsort(turns)
    turns, weights = turns[order], weights.take(order, axis=1)
    events = weights * seen[order]
    pairs = np.vecdot(events, weight_below(-turns - 0.5, -turns, weights))  # each event with all later bags
    return np.asarray(_concordant(turns, fold.predictions[order], events, weights) / pairs)


def _concordant(turns: Ints, risks: Floats, events: Floats, weights: Floats) -> Floats:
    """The weight of the pairs in which an event has an earlier turn and more risk. `turns` are sorted.

    Pairs across the middle turn need only a sort of the risks, and each side is then counted in the same way.
    """
    if turns[0] == turns[-1]:
        return np.zeros(len(weights))
    if len(turns) <= _FEW_BAGS:
        credit = (turns[:, None] < turns) * (1 + np.sign(risks[:, None] - risks)) / 2
        return np.asarray(np.vecdot(events @ credit, weights))
    cut = turns.searchsorted((turns[0] + turns[-1]) // 2, "right")
    early, late = slice(cut), slice(cut, None)
    count = np.vecdot(events[:, early], weight_below(risks[early], risks[late], weights[:, late]))
    for side in (early, late):
        count += _concordant(turns[side], risks[side], events[:, side], weights[:, side])
    return np.asarray(count)
