"""Where to cut scores into two classes."""

from collections.abc import Callable
from typing import Any

import numpy as np

from milbench.arrays import Floats, Ints
from milbench.data.bags import Bags
from milbench.learning import contract

_MOST_CUTS = 500


def choose_threshold(
    labels: Ints, scores: Floats, quality: Callable[[Ints, Ints], float] | None = None
) -> float:
    """The cut at which `scores > cut` best gives the labels 0 and 1; 0 where the scores can tell nothing.

    `quality` takes labels and predictions, and is by default the balanced accuracy. The cut lies halfway
    between two scores, and of cuts that are equally good, the middle one is taken.
    """
    values, ranks = np.unique(scores, return_inverse=True)
    if len(values) < 2 or np.ptp(labels) == 0:
        return 0.0
    # Moving a cut past bags of one class only gains or only loses, so the best lies where the class changes.
    positives, counts = np.bincount(ranks, weights=labels), np.bincount(ranks)
    shares = positives / counts
    changes = np.flatnonzero((shares[:-1] != shares[1:]) | (shares[1:] % 1 > 0))
    changes = changes[:: -(-len(changes) // _MOST_CUTS)]
    if quality is None:
        missed, rejected = (side.cumsum()[changes] / side.sum() for side in (positives, counts - positives))
        qualities = (1 - missed + rejected) / 2
    else:
        qualities = np.array([quality(labels, (ranks > rank).astype(np.int64)) for rank in changes])
    qualities = np.nan_to_num(qualities.round(12), nan=-np.inf)
    best = changes[qualities == qualities.max()]
    low, high = values[best[len(best) // 2] :][:2]
    middle = low / 2 + high / 2
    return float(middle if middle < high else low)


class Thresholded:
    """A fitted two-class learner whose scores are cut at another value."""

    def __init__(self, learner: Any, threshold: float) -> None:
        self.learner, self.threshold = learner, threshold

    def decision_function(self, bags: Bags) -> Floats:
        scores: Floats = np.asarray(contract.bag_scores(self.learner, bags, 2))
        return scores - self.threshold

    def predict(self, bags: Bags) -> Ints:
        return (self.decision_function(bags) > 0).astype(np.int64)

    def __getattr__(self, name: str) -> Any:
        if name == "learner" or name.startswith("_"):
            raise AttributeError(name)
        return getattr(self.learner, name)
