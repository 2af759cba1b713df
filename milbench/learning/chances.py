"""Probabilities: who has them, and how scores turn into them."""

from collections.abc import Callable
from inspect import getattr_static
from typing import Any, TypeVar, cast

import numpy as np
from scipy.special import expit
from sklearn.utils.metaestimators import available_if

from milbench.arrays import Floats
from milbench.learning.base import BagClassifier
from milbench.tasks.classification import CLASSIFICATION

_Method = TypeVar("_Method")


def only_for_classes(condition: Callable[[Any], bool] = lambda learner: True) -> Callable[[_Method], _Method]:
    """A learner has this method, such as `predict_proba`, only if it classifies and meets `condition`."""
    decorator = available_if(lambda learner: learner.task == CLASSIFICATION.name and condition(learner))
    return cast(Callable[[_Method], _Method], decorator)


class LogOddsClassifier(BagClassifier):
    """A learner whose scores are log odds. A run gets its scores and its chances from one pass."""

    def scores_are_log_odds(self) -> bool:
        """Override this where it depends on a parameter."""
        return True

    def chances_from(self, scores: Floats) -> Floats:
        """From what `decision_function` gives. Of many classes, each score is taken as against the rest."""
        return chances_from_log_odds(scores)

    @only_for_classes(lambda self: self.scores_are_log_odds())
    def predict_proba(self, bags: Any) -> Floats:
        """Each bag's chance of each class in `classes_`."""
        return self.chances_from(self.decision_function(bags))


def scores_give_chances(learner: Any) -> bool:
    """Not for a subclass with a `predict_proba` of its own."""
    is_inherited = getattr_static(learner, "predict_proba", None) is vars(LogOddsClassifier)["predict_proba"]
    return is_inherited and hasattr(learner, "predict_proba")


def chances_from_log_odds(log_odds: Floats) -> Floats:
    """A column for each class, from one score per bag or from a score for each class against the rest."""
    both = np.column_stack([-log_odds, log_odds]) if log_odds.ndim == 1 else log_odds
    return class_chances(expit(both))


def class_chances(against_rest: Floats) -> Floats:
    """Rows that sum to 1, from a column for each class against the rest, or one for the positive class."""
    chances = np.hstack([1 - against_rest, against_rest]) if against_rest.shape[1] == 1 else against_rest
    chances = np.maximum(chances, np.finfo(np.float64).tiny)
    return np.asarray(chances / chances.sum(axis=1, keepdims=True))
