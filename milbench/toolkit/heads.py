"""Heads: models of a table with a row per bag, written once for every task.

Two classes are told apart by a score above 0. Values and grades are learnt by least squares, and survival
by Cox's model, whose risks average 0 on the training rows. `C` is the cost of a training error.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy.linalg import solve_triangular
from sklearn import config_context
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.svm import SVC

from milbench.arrays import Array, Floats, Matrix
from milbench.learning.estimators import LINEAR_NAMES, new_estimator, with_cost
from milbench.learning.memory import need_memory
from milbench.tasks.base import Task
from milbench.tasks.classification import CLASSIFICATION
from milbench.toolkit.landmarks import EXACT_BAGS, Nystroem
from milbench.toolkit.linear import Linear, gram_factor, penalised_fit
from milbench.toolkit.losses import CoxLoss, LogLoss, SquaredError, SquaredHinge, as_numbers, is_survival
from milbench.toolkit.pairs import Kernel, kernel_matrix, kernel_sums

HEADED_TASKS = ("classification", "regression", "ordinal", "survival")
"""The tasks that there are heads for, as `Capabilities` takes them."""
_COX_PENALTY = 50
"""A survival time says less about a bag than a measurement does, so the same C regularises more."""


class Machine(NamedTuple):
    """A weighted sum of kernels around some rows."""

    support: Matrix
    kernel: Kernel
    weights: Floats
    bias: Floats

    def decision_function(self, table: Matrix) -> Floats:
        return kernel_sums(table, self.support, self.kernel, self.weights) + self.bias


class Rescaled(NamedTuple):
    """A regressor that was fitted to standardised targets."""

    regressor: Any
    centre: float
    spread: float

    def decision_function(self, table: Matrix) -> Floats:
        return np.asarray(self.centre + self.spread * self.regressor.predict(table), dtype=np.float64)


def estimator_head(
    table: Matrix,
    targets: Array,
    task: Task,
    C: float | None,
    base: Any,
    seed: int | None = None,
    weights: Floats | None = None,
) -> Any:
    """Any scikit-learn estimator, or its short name, for `margins` to score with.

    A regressor learns survival from `as_numbers`. The linear model does so only where rows have `weights`,
    and is otherwise Cox's.
    """
    if is_survival(targets) and weights is None and isinstance(base, str) and base in LINEAR_NAMES:
        return linear_head(table, targets, task, C or 1.0)
    estimator = new_estimator(base, task, seed, C)
    options = {} if weights is None else {"sample_weight": weights}
    if task == CLASSIFICATION:
        estimator.fit(table, targets, **options)
        return estimator
    numbers = as_numbers(targets)
    centre, spread = float(numbers.mean()), float(numbers.std()) or 1.0
    estimator.fit(table, (numbers - centre) / spread, **options)
    return Rescaled(estimator, centre, spread)


def linear_head(table: Matrix, targets: Array, task: Task, C: float) -> Linear:
    """Logistic, ridge or Cox regression on dense or sparse rows, with the penalty |w|² / C."""
    if is_survival(targets):
        return _centred(penalised_fit(table, CoxLoss(targets), 1 / C), table)
    if task == CLASSIFICATION and len(targets) > EXACT_BAGS:
        return penalised_fit(table, LogLoss(targets), 1 / C)
    with config_context(assume_finite=True, skip_parameter_validation=True):
        if task != CLASSIFICATION:
            ridge = Ridge(1 / C, tol=1e-8).fit(table, targets)
            return Linear(ridge.coef_, ridge.intercept_)
        # Newton's method does not mind columns that are much alike. Its Hessian is never formed.
        model = with_cost(LogisticRegression(solver="newton-cg", tol=1e-6), C).fit(table, targets)
    return Linear(model.coef_[0], model.intercept_[0])


def gram_head(gram: Floats, targets: Array, task: Task, C: float) -> Linear:
    """An SVM, kernel ridge regression or a kernel Cox model. It has a weight for each training row.

    For the last two, C is relative to the rows' variance in the kernel's space, which large bags make small.
    """
    if task == CLASSIFICATION:
        # At libsvm's usual tolerance, mere rounding in the data would move the scores by 0.001.
        svm = _fitted_svm(gram, targets, kernel="precomputed", C=C, tol=1e-6)
        weights = np.zeros(len(targets))
        weights[svm.support_] = svm.dual_coef_[0]
        return Linear(weights, svm.intercept_[0])
    need_memory(3 * 8 * gram.size, f"A kernel on {len(gram):,} bags", "Use landmarks=auto.")
    variance = float(gram.diagonal().mean() - gram.mean())
    if variance <= 1e-12 * gram.diagonal().mean():
        return Linear(np.zeros(len(targets)), np.asarray(0.0 if is_survival(targets) else targets.mean()))
    if is_survival(targets):
        features, spanning = gram_factor(gram, 1e-6 * variance / gram.diagonal().max())
        cox = linear_head(features, targets, task, C / (_COX_PENALTY * variance))
        weights = np.zeros(len(targets))
        weights[spanning] = solve_triangular(features[spanning], cox.weights, "T", lower=True)
        return Linear(weights, cox.bias)
    # The bias is free, which holds the weights to a sum of 0.
    both = np.column_stack([targets, np.ones(len(targets))])
    for_targets, for_ones = np.linalg.solve(gram + variance / C * np.eye(len(gram)), both).T
    bias = for_targets.sum() / for_ones.sum()
    return Linear(for_targets - bias * for_ones, bias)


def feature_head(
    features: Floats, targets: Array, task: Task, C: float, missed: Floats | float = 0
) -> Linear:
    """`gram_head` for the kernel `features @ features.T`, in a time that grows only as the rows do.

    It has a weight for each column. On more than `EXACT_BAGS` rows the SVM's hinge loss is squared. Where
    rows are few enough to form the kernel, `missed` is added to its diagonal: the part of each row's true
    squared length that approximate features lack. The exact model uses that part as slack.
    """
    if len(features) <= (EXACT_BAGS if task == CLASSIFICATION else features.shape[1]):
        rows = features.astype(np.float64, copy=False)
        gram = rows @ rows.T
        gram[np.diag_indices_from(gram)] += missed
        duals, bias = gram_head(gram, targets, task, C)
        return Linear(duals @ rows, bias)
    if task == CLASSIFICATION:
        return penalised_fit(features, SquaredHinge(targets), 2 / C)
    mean = features.mean(axis=0, dtype=np.float64)
    variance = max(float(np.vecdot(features, features).mean(dtype=np.float64) - mean @ mean), 1e-9)
    if is_survival(targets):
        return linear_head(features, targets, task, C / (_COX_PENALTY * variance))
    centre, spread = targets.mean(), targets.std() or 1.0
    weights, bias = penalised_fit(features, SquaredError((targets - centre) / spread), 2 * variance / C)
    return Linear(spread * weights, spread * bias + centre)


def kernel_head(
    table: Matrix, targets: Array, task: Task, C: float, kernel: Kernel, landmarks: Matrix | None = None
) -> Any:
    """`gram_head` for a kernel on the table's rows or, with `landmarks`, for its Nyström approximation."""
    if landmarks is not None:
        space = Nystroem.through(landmarks, kernel)
        weights, bias = feature_head(space.features(table), targets, task, C)
        return Machine(space.landmarks, kernel, space.whitening @ weights, bias)
    if task == CLASSIFICATION and len(targets) > EXACT_BAGS and kernel.name != "tanimoto":
        # libsvm computes the parts of the kernel matrix that it needs.
        return _fitted_svm(table, targets, C=C, kernel=kernel.name, gamma=kernel.gamma, coef0=1)
    need_memory(8 * len(targets) ** 2, f"A kernel on {len(targets):,} bags", "Use landmarks=auto.")
    weights, bias = gram_head(kernel_matrix(table, table, kernel), targets, task, C)
    return Machine(table[weights != 0], kernel, weights[weights != 0], bias)


def _fitted_svm(table: Matrix, labels: Array, **settings: Any) -> Any:
    # The seed is never used, but without one scikit-learn draws from NumPy's global generator.
    with config_context(assume_finite=True, skip_parameter_validation=True):
        return SVC(random_state=0, **settings).fit(table, labels)


def _centred(head: Linear, table: Matrix) -> Linear:
    return Linear(head.weights, np.asarray(-(table.mean(axis=0, dtype=np.float64) @ head.weights)))
