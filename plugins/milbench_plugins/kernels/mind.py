"""Multiple-instance learning with bag dissimilarities."""

from typing import Any, NamedTuple

import numpy as np

from milbench import Bags, InstanceClassifier
from milbench.toolkit import (
    CANDIDATES_PER_LANDMARK,
    CLASSIFICATION,
    COUNT,
    EXACT_BAGS,
    POSITIVE,
    Array,
    Floats,
    Ints,
    LogOddsClassifier,
    as_bags,
    bag_sum,
    cluster_centres,
    fair_shares,
    feature_head,
    gamma_kernel,
    kernel_head,
    linear_head,
    nearest_distances,
    thinned,
)
from milbench_plugins.kernels.comparing import (
    HEAD_LANDMARKS,
    ComparingClassifier,
    landmark_note,
    training_precision,
)

_FEWEST_PROTOTYPES, _MOST_PROTOTYPES = 128, 512
"""With landmarks. Large bags are thinned rather than fall short of the first."""
_RIDGE_COST = 10
"""The columns share most of their variance, which says little of the target; C allows for that."""


class Standardised(NamedTuple):
    """A model of the table's standardised columns."""

    mean: Floats
    spread: Floats
    model: Any

    def decision_function(self, table: Floats) -> Floats:
        return np.asarray(self.model.decision_function((table - self.mean) / self.spread))


class MInD(ComparingClassifier, InstanceClassifier, LogOddsClassifier):
    """Classifies a bag by its distance to each training bag (Cheplygina, Tax and Loog 2015).

    That distance is the mean, over the bag's instances, of the distance (or its square, with `squared`) to
    the nearest instance there. `base` is "logistic" regression or an RBF "svm". With more training bags
    than `prototypes`, that many are drawn to measure from. An instance scores as a bag that holds it alone.
    Beyond 20,000 instances or 4,000 bags the prototypes hold 4,096 `landmarks`, unless they are "all".
    """

    assumption = "metadata: bags that are close to the same bags have the same label"
    default_grid = {"C": [0.1, 1, 10], "base": ["logistic", "svm"]}
    allowed = {
        "C": (POSITIVE,),
        "base": ("logistic", "svm"),
        "squared": (False, True),
        "prototypes": (COUNT,),
        **ComparingClassifier.allowed,
    }
    head_parameters = ("C", "base")
    usual_landmarks = 4096

    def __init__(
        self,
        C: float = 1.0,
        base: str = "logistic",
        squared: bool = False,
        prototypes: int = 1000,
        random_state: int | None = None,
        landmarks: int | str = "auto",
        task: str = "classification",
    ) -> None:
        self.C = C
        self.base = base
        self.squared = squared
        self.prototypes = prototypes
        self.random_state = random_state
        self.landmarks = landmarks
        self.task = task

    def describe_training(self, bags: Bags) -> Floats:
        count, landmarks, dtype = (
            min(self.prototypes, len(bags)),
            self.landmark_count(bags),
            training_precision(bags),
        )
        if landmarks:
            whole = landmarks * len(bags) // bags.n_instances
            count = min(count, landmarks, int(np.clip(whole, _FEWEST_PROTOTYPES, _MOST_PROTOTYPES)))
        self.fit_scaler(bags, 3 * 8 * count * len(bags), 0 if landmarks else dtype.itemsize)
        self.chosen_ = np.sort(self.rng.permutation(len(bags))[:count])
        if count < len(bags):
            self.notes_.append(f"{count:,} of the {len(bags):,} bags were the prototypes.")
        if landmarks:
            self.prototypes_ = self._outlines(bags[self.chosen_], landmarks, dtype)
            self.notes_.append(landmark_note(self.prototypes_.n_instances, bags.n_instances))
        else:
            self.prototypes_ = self.scaler_.transform(bags[self.chosen_], dtype)
        return self._table(bags, dtype)

    def columns_from(self, train: Ints) -> Ints | None:
        columns = np.flatnonzero(np.isin(self.chosen_, train))
        return columns if columns.size else None

    def fit_head(self, table: Floats, labels: Array) -> Standardised:
        mean, spread = table.mean(axis=0), table.std(axis=0)
        spread[spread <= 1e-9 * mean] = np.inf
        rows, many = (table - mean) / spread, len(table) > EXACT_BAGS and self.landmarks != "all"
        if many:
            rows = rows.astype(np.float32)
        if self.base == "svm":
            landmarks = cluster_centres(rows, HEAD_LANDMARKS, self.rng) if many else None
            model = kernel_head(
                rows, labels, self.rules, self.C, gamma_kernel("rbf", "scale", len(mean)), landmarks
            )
        elif self.rules == CLASSIFICATION:
            model = linear_head(rows, labels, self.rules, self.C)
        else:
            model = feature_head(rows, labels, self.rules, _RIDGE_COST * self.C)
        return Standardised(mean, spread, model)

    def score_instances(self, bags: Bags) -> Floats:
        return self.score_bags(Bags(bags.instances, np.arange(bags.n_instances + 1)))

    def score_block(self, bags: Bags) -> Floats:
        return self.score_table(self.heads_, self._table(bags, np.dtype(np.float64)))

    def scores_are_log_odds(self) -> bool:
        return self.base == "logistic"

    def _outlines(self, prototypes: Bags, landmarks: int, dtype: np.dtype[Any]) -> Bags:
        """Each bag as the centres of so many clusters as are its share of the landmarks."""
        shares = fair_shares(prototypes.sizes, landmarks)
        candidates = thinned(
            prototypes, np.minimum(prototypes.sizes, CANDIDATES_PER_LANDMARK * shares), self.rng
        )
        rng, scaled = self.rng, self.scaler_.transform(candidates, dtype)
        return as_bags([cluster_centres(bag, share, rng) for bag, share in zip(scaled, shares, strict=True)])

    def _table(self, bags: Bags, dtype: np.dtype[Any]) -> Floats:
        table = np.zeros((len(bags), len(self.prototypes_)))
        for scaled, positions, _ in self.pieces(bags, dtype):
            sums = np.empty((len(self.prototypes_), len(scaled)))
            for prototypes, squares in nearest_distances(self.prototypes_, scaled.instances):
                distances = squares if self.squared else np.sqrt(squares, out=squares)
                sums[prototypes] = bag_sum(distances.astype(np.float64), scaled.offsets, axis=1)
            table[positions] += sums.T
        table /= bags.sizes[:, None]
        return table
