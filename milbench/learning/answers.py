"""A fitted learner's labels and scores for some bags, from one pass over them where that gives both."""

from collections.abc import Callable
from typing import Any, NamedTuple

from milbench.data.arrays import Floats, Ints
from milbench.data.bags import Bags
from milbench.learning import contract
from milbench.learning.base import BagClassifier, decided


class Answers(NamedTuple):
    predictions: Ints
    scores: Floats | None


def answers_of(
    learner: Any, bags: Bags, n_classes: int, predicted: Callable[[], None] = lambda: None
) -> Answers:
    """For a learner that was fitted on the labels 0..K-1. `predicted` is called once the labels are known."""
    if _scores_decide(learner) and (scores := contract.bag_scores(learner, bags, n_classes)) is not None:
        predicted()
        return Answers(decided(scores), scores)
    predictions = contract.predicted_labels(learner, bags, n_classes)
    predicted()
    return Answers(predictions, contract.bag_scores(learner, bags, n_classes))


def _scores_decide(learner: Any) -> bool:
    """Not for a subclass with a `predict` of its own, nor for a wrapper that lends another learner's."""
    predict = getattr(learner.predict, "__func__", None)
    return isinstance(learner, BagClassifier) and predict is BagClassifier.predict
