"""A fitted learner's labels, scores and probabilities for some bags, from as few passes as will do."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from milbench.arrays import Array, Floats
from milbench.data.bags import Bags
from milbench.learning import contract
from milbench.learning.base import BagClassifier
from milbench.learning.chances import scores_give_chances
from milbench.learning.wrapping import Wrapper
from milbench.tasks.base import Task
from milbench.tasks.classification import CLASSIFICATION


@dataclass(frozen=True)
class Answers:
    predictions: Array
    scores: Floats | None = None
    """Higher is more positive; with more than two classes, a column per class."""
    probabilities: Floats | None = None
    """A column for each of the labels 0..K-1."""


def answers_of(
    learner: Any,
    bags: Bags,
    n_classes: int,
    predicted: Callable[[], None] = lambda: None,
    task: Task = CLASSIFICATION,
    with_probabilities: bool = True,
) -> Answers:
    """For a learner that was fitted on encoded targets. `predicted` is called once the labels are known."""
    while isinstance(learner, Wrapper):
        learner, bags = learner.wrapped(), learner.prepared(bags)
    method = contract.score_method(learner) if task.has_scores else None
    if method and _scores_decide(learner):
        outputs = contract.class_outputs(learner, method, bags, n_classes)
        predictions = task.decide(contract.as_scores(outputs, method), n_classes)
        predicted()
    else:
        predictions = contract.predicted_labels(learner, bags, n_classes, task)
        predicted()
        offered = contract.offered_outputs(learner, method, bags, n_classes)
        if method is None or offered is None:
            return Answers(predictions)
        outputs = offered
    if method == "predict_proba":
        probabilities = contract.as_probabilities(outputs)
    elif not with_probabilities:
        probabilities = None
    elif scores_give_chances(learner):
        probabilities = learner.chances_from(outputs)
    else:
        probabilities = contract.bag_probabilities(learner, bags, n_classes)
    return Answers(predictions, contract.as_scores(outputs, method), probabilities)


def _scores_decide(learner: Any) -> bool:
    """Not for a subclass with a `predict` of its own."""
    return isinstance(learner, BagClassifier) and type(learner).predict is BagClassifier.predict
