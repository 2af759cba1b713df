"""`witness-search`."""

import numpy as np
from scipy.optimize import nnls
from scipy.special import softmax
from scipy.stats import rankdata
from sklearn.linear_model import LogisticRegression

from milbench import Bags, Capabilities, InstanceClassifier
from milbench.toolkit import (
    COUNT,
    HEADED_TASKS,
    POSITIVE,
    SEED,
    Array,
    Floats,
    Ints,
    LogOddsClassifier,
    as_numbers,
    inner_folds,
    with_cost,
)
from milbench_plugins.witness_search.probes import soft_maxima
from milbench_plugins.witness_search.search import CONVINCING, Search, joint_responses, merit_of
from milbench_plugins.witness_search.space import Parts, Space, scaled

_PARTS = 5
_LEAST_SLOPE = 0.01
"""A probe that seems worse than chance was unlucky. It keeps its order, and stays near the constant."""


class WitnessSearch(InstanceClassifier, LogOddsClassifier):
    """Searches large bags for the few instances that carry the label (milbench's own method).

    `starts` linear probes start at the most unusual instances of the positive bags, and move towards what
    those bags hold and the others lack. The best is chosen on bags that it was not made from, and up to
    `concepts` are found in turn. A bag scores as the soft maximum of its instances, which nears the
    maximum as `sharpness` grows. For other tasks, the target rises or falls with the best instance.
    """

    capabilities = Capabilities(tasks=HEADED_TASKS, sparse=True, many_classes=True)
    allowed = {
        "starts": (COUNT,),
        "concepts": (COUNT,),
        "sharpness": (POSITIVE,),
        "random_state": (SEED, None),
    }
    default_grid = {"sharpness": [3.0, 1.0]}

    def __init__(
        self,
        starts: int = 256,
        concepts: int = 4,
        sharpness: float = 3.0,
        random_state: int | None = None,
        task: str = "classification",
    ) -> None:
        self.starts = starts
        self.concepts = concepts
        self.sharpness = sharpness
        self.random_state = random_state
        self.task = task

    def learn(self, bags: Bags, labels: Array, groups: Ints | None = None) -> None:
        seed = self.random_state or 0
        rng = np.random.default_rng(seed)
        space = Space(bags, rng)
        folds = inner_folds(bags, labels, groups, _PARTS, seed, task=self.rules)
        parts = Parts(bags, [fold.test for fold in folds] or [np.arange(len(bags))], space)
        search = Search(parts, self.starts, self.sharpness, rng)
        contrasts = self._contrasts(labels)
        found = [search.concepts(contrast, self.concepts) for contrast in contrasts]

        self.scaler_ = space.scaler
        self.directions_ = np.array([concept.direction for some in found for concept in some], dtype=float)
        self.offsets_ = np.array([concept.offset for some in found for concept in some])
        self.first_concepts_ = np.cumsum([0, *map(len, found[:-1])])
        self.slopes_, self.bias_ = self._head(np.column_stack(list(map(joint_responses, found))), labels)
        merit = max(map(merit_of, found, contrasts))
        self.facts_ = {"concepts": len(self.directions_), "merit": round(merit, 2)}
        if folds and merit < min(CONVINCING, np.sqrt(len(bags)) / 2):
            self.facts_["did_not_learn"] = True

    def score_bags(self, bags: Bags) -> Floats:
        blocks = bags.blocks()
        responses = [soft_maxima(self._projections(block), block, self.sharpness)[0] for block in blocks]
        return self._outputs(np.concatenate(responses))

    def score_instances(self, bags: Bags) -> Floats:
        """Each instance as a bag of its own."""
        return self._outputs(self._projections(bags))

    def chances_from(self, scores: Floats) -> Floats:
        return super().chances_from(scores) if scores.ndim == 1 else np.asarray(softmax(scores, axis=1))

    def _projections(self, bags: Bags) -> Floats:
        parts = [
            scaled(self.scaler_, rows, np.float64) @ self.directions_.T for rows in bags.row_blocks(1 << 18)
        ]
        return np.asarray(np.concatenate(parts) + self.offsets_)

    def _outputs(self, responses: Floats) -> Floats:
        outputs = np.maximum.reduceat(responses, self.first_concepts_, axis=1) @ self.slopes_ + self.bias_
        return np.asarray(outputs[:, 0] if outputs.shape[1] == 1 else outputs)

    def _contrasts(self, labels: Array) -> list[Floats]:
        """One for each way in which witnesses can show in the targets."""
        if self.task == "classification":
            classes = [1] if len(self.classes_) == 2 else range(len(self.classes_))
            return [(labels == code) - np.mean(labels == code) for code in classes]
        lead = rankdata(as_numbers(labels)) - (len(labels) + 1) / 2
        return [lead, -lead]

    def _head(self, responses: Floats, labels: Array) -> tuple[Floats, Floats]:
        """Slopes, by contrast and output, and a bias for each output."""
        mean, spread = responses.mean(axis=0), responses.std(axis=0) + 1e-6
        standard = (responses - mean) / spread
        if self.task == "classification":
            slopes, bias = _log_odds(standard, labels)
        else:
            slopes, bias = _trend(standard, as_numbers(labels))
        slopes = slopes / spread[:, None]
        return slopes, bias - mean @ slopes


def _log_odds(responses: Floats, labels: Ints) -> tuple[Floats, Floats]:
    model = with_cost(LogisticRegression(tol=1e-6, max_iter=1000), 10).fit(responses, labels)
    if model.coef_.size == 1 and model.coef_[0, 0] < _LEAST_SLOPE:
        return np.array([[_LEAST_SLOPE]]), np.log([labels.mean() / (1 - labels.mean())])
    return model.coef_.T, model.intercept_


def _trend(responses: Floats, values: Floats) -> tuple[Floats, Floats]:
    """Least squares, in which the value rises with the first response and falls with the second."""
    signs = np.array([1, -1])
    slopes = nnls(responses * signs, values - values.mean())[0]
    if not slopes.any():
        slopes[0] = _LEAST_SLOPE * values.std()
    return (signs * slopes)[:, None], np.array([values.mean()])
