"""The normalised set kernel."""

import numpy as np
from numpy.typing import DTypeLike

from milbench import Bags, InstanceClassifier
from milbench.toolkit import (
    EXACT_INSTANCES,
    KERNELS,
    POSITIVE,
    Array,
    Floats,
    Ints,
    Linear,
    Matrix,
    Nystroem,
    bag_sum,
    candidate_instances,
    cluster_centres,
    feature_head,
    gamma_kernel,
    gram_head,
    kernel_means,
    kernel_sums,
    own_set_kernel,
    set_kernel,
    spans,
    stacked,
    typical_rows,
)
from milbench_plugins.kernels.comparing import ComparingClassifier, landmark_note, training_precision

SAMPLE_OF_HUGE_BAG = 4096
SMALL_BAG = 256
"""With landmarks, a bag's own pairs are all compared only up to this size."""
_WHITENED_AT_ONCE = 4096


class NormalisedSetKernel(ComparingClassifier, InstanceClassifier):
    """An SVM on the sum of an instance kernel over all pairs (Gärtner, Flach, Kowalczyk and Smola 2002).

    `kernel` is "rbf", "linear" or "poly". Its γ is `gamma` or, where that is "scale", `gamma_factor` over
    the number of features. `normalization` gives each bag length 1 in "feature-space", or takes the "mean"
    over the pairs. An instance's score is its term in its bag's sum. Beyond 20,000 instances or 4,000 bags
    the kernel goes through 1,024 `landmarks` (Nyström's method), unless they are "all".
    """

    assumption = "collective: all of a bag's instances count towards its label"
    default_grid = {"C": [1, 10, 100], "gamma_factor": [0.25, 1, 4]}
    allowed = {
        "C": (POSITIVE,),
        "kernel": KERNELS,
        "gamma": (POSITIVE, "scale"),
        "gamma_factor": (POSITIVE,),
        "normalization": ("feature-space", "mean"),
        **ComparingClassifier.allowed,
    }
    head_parameters = ("C",)
    usual_landmarks = 1024
    space_: Nystroem | None = None
    """None for the exact form."""

    def __init__(
        self,
        C: float = 10.0,
        kernel: str = "rbf",
        gamma: float | str = "scale",
        gamma_factor: float = 1.0,
        normalization: str = "feature-space",
        landmarks: int | str = "auto",
        random_state: int | None = None,
        task: str = "classification",
    ) -> None:
        self.C = C
        self.kernel = kernel
        self.gamma = gamma
        self.gamma_factor = gamma_factor
        self.normalization = normalization
        self.landmarks = landmarks
        self.random_state = random_state
        self.task = task

    def instance_weights(self, bags: Bags) -> Floats:
        """Weights that sum to 1 in each bag."""
        return np.repeat(1 / bags.sizes, bags.sizes)

    def describe_training(self, bags: Bags) -> Floats:
        count, dtype = self.landmark_count(bags), training_precision(bags)
        if count:
            self.fit_scaler(bags, 4 * len(bags) * count, 0)
        else:
            self.fit_scaler(bags, 8 * len(bags) ** 2, dtype.itemsize)
        self.kernel_ = gamma_kernel(self.kernel, self.gamma, len(self.scaler_.columns), self.gamma_factor)
        self.space_ = self._space(bags, count) if count else None
        return self._embedded(bags, self.space_, dtype) if self.space_ else self._gram(bags, dtype)

    def columns_from(self, train: Ints) -> Ints | None:
        return None if self.space_ else train

    def fit_head(self, table: Floats, labels: Array) -> Linear:
        if not self.space_:
            return gram_head(table, labels, self.rules, self.C)
        squares = np.vecdot(table, table)
        missed = np.where(squares > 0, np.maximum(1 - squares, 0), 0) if self._to_length_one else 0
        return feature_head(table, labels, self.rules, self.C, missed)

    def score_instances(self, bags: Bags) -> Floats:
        return self._terms(bags) + stacked(self.heads_).bias

    def score_block(self, bags: Bags) -> Floats:
        if self.space_:
            return self.score_table(self.heads_, self._embedded(bags, self.space_, np.float64))
        weights = self.instance_weights(bags)
        if self._to_length_one:
            weights *= _inverse_root(self._squared_lengths(bags, weights))[bags.owners]
        return bag_sum((self._terms(bags).T * weights).T, bags.offsets) + stacked(self.heads_).bias

    def are_huge(self, bags: Bags) -> Array:
        """Which bags a sample stands for, wherever their own pairs are compared."""
        return (bags.sizes > EXACT_INSTANCES) & (self.landmarks != "all")

    @property
    def _to_length_one(self) -> bool:
        return self.normalization == "feature-space"

    def _gram(self, bags: Bags, dtype: DTypeLike) -> Floats:
        self.training_, weights = self.scaler_.transform(bags, dtype), self.instance_weights(bags)
        gram = set_kernel(self.training_, self.kernel_, weights)
        factors = _inverse_root(gram.diagonal()) if self._to_length_one else np.ones(len(bags))
        gram *= factors
        gram *= factors[:, None]
        self.weights_ = weights * factors[bags.owners]
        return gram

    def _squared_lengths(self, bags: Bags, weights: Floats) -> Floats:
        if self.are_huge(bags)[0]:  # Such a bag comes alone.
            bags = Bags(typical_rows(bags[0], SAMPLE_OF_HUGE_BAG), [0, SAMPLE_OF_HUGE_BAG])
            weights = self.instance_weights(bags)
        return own_set_kernel(self.scaler_.transform(bags), self.kernel_, weights)

    def _space(self, bags: Bags, count: int) -> Nystroem:
        candidates = self.scaler_.rows(candidate_instances(bags, count, self.rng)[0])
        landmarks = cluster_centres(candidates, count, self.rng)
        self.notes_.append(landmark_note(landmarks.shape[0], bags.n_instances))
        return Nystroem.through(landmarks, self.kernel_)

    def _embedded(self, bags: Bags, space: Nystroem, dtype: DTypeLike) -> Floats:
        """A row for each bag, such that the rows' products are the set kernel."""
        weights, landmarks = self.instance_weights(bags).astype(dtype), space.landmarks.astype(dtype)
        table, whitening = np.zeros((len(bags), landmarks.shape[0]), dtype), space.whitening.astype(dtype)
        for scaled, positions, rows in self.pieces(bags, dtype):
            table[positions] += kernel_means(scaled, landmarks, self.kernel_, weights[rows])
        for part in spans(0, len(table), _WHITENED_AT_ONCE):
            table[part] = table[part] @ whitening
        if self._to_length_one:
            # The landmarks miss a part of each instance, which averages out only in a large bag.
            squares, is_small = np.vecdot(table, table), bags.sizes <= SMALL_BAG
            if is_small.any():
                kept = weights[np.repeat(is_small, bags.sizes)]
                pieces = self.pieces(bags[is_small], dtype)
                exact = [own_set_kernel(piece.scaled, self.kernel_, kept[piece.rows]) for piece in pieces]
                squares[is_small] = np.concatenate(exact)
            table *= _inverse_root(squares)[:, None]
        return table

    def _terms(self, bags: Bags) -> Floats:
        """Each instance's kernel with the rows that the head rests on, summed with their weights."""
        rows, weights = self._expansion()
        return np.concatenate(
            [kernel_sums(piece.scaled.instances, rows, self.kernel_, weights) for piece in self.pieces(bags)]
        )

    def _expansion(self) -> tuple[Matrix, Floats]:
        weights = stacked(self.heads_).weights
        if self.space_:
            return self.space_.landmarks, self.space_.whitening @ weights
        coefficients = (weights[self.training_.owners].T * self.weights_).T
        support = np.flatnonzero(coefficients.reshape(len(coefficients), -1).any(axis=1))
        return self.training_.instances[support], coefficients[support]


def _inverse_root(squared_lengths: Floats) -> Floats:
    """A bag at the origin of a linear kernel has no direction, and stays there."""
    return 1 / np.sqrt(np.where(squared_lengths > 1e-12, squared_lengths, np.inf))
