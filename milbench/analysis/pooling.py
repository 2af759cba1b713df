"""Predictions taken together: those of a group or an ensemble, and of folds too small to have an AUC."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from milbench.arrays import Array, Floats, Ints
from milbench.data.splits import Split
from milbench.metrics import Metric, measure_each
from milbench.results.outcome import Outcome
from milbench.results.records import DataSummary
from milbench.results.scoring import fold_of
from milbench.tasks.base import Task

Tested = tuple[Ints, Outcome]
"""Test bags, and what a learner said of them."""
PER_BAG = ("predictions", "scores", "probabilities")
_BLOCKS = 20


def pool(parts: Sequence[Tested]) -> Tested:
    """Several folds as one."""
    pooled, outcomes = Outcome("ok"), [outcome for _, outcome in parts]
    for name in (*PER_BAG, "instance_scores"):
        setattr(pooled, name, _joined(outcomes, name))
    return np.concatenate([test for test, _ in parts]), pooled


def _joined(parts: Sequence[Any], name: str) -> Array | None:
    """Scores that some part lacks are left out."""
    arrays = [getattr(part, name) for part in parts]
    return None if any(array is None for array in arrays) else np.concatenate(arrays)


def pooled_answers(parts: Sequence[Any], owners: Ints, task: Task, n_classes: int) -> dict[str, Any]:
    """One answer for each owner: a patient from her slides, or a bag from the models of an ensemble.

    Each part has the attributes `PER_BAG`, and `owners` follows the rows of all the parts in turn.
    Scores and probabilities are averaged. They decide if they did so for each single answer.
    """

    def means(values: Array) -> Floats:
        sums = np.zeros((owners.max() + 1, *values.shape[1:]))
        np.add.at(sums, owners, values)
        return np.asarray((sums.T / np.bincount(owners)).T)

    predictions, scores, probabilities = (_joined(parts, name) for name in PER_BAG)
    assert predictions is not None
    if not task.has_scores:
        decided = task.decide(means(predictions), n_classes)
    elif scores is not None and np.array_equal(task.decide(scores, n_classes), predictions):
        decided = task.decide(means(scores), n_classes)
    elif probabilities is not None and np.array_equal(probabilities.argmax(axis=1), predictions):
        decided = means(probabilities).argmax(axis=1)
    else:  # The learner's rule is not known, so the answers vote. The later class wins a tie.
        decided = n_classes - 1 - means(np.eye(n_classes)[predictions])[:, ::-1].argmax(axis=1)
    return {
        "predictions": decided,
        "scores": None if scores is None else means(scores),
        "probabilities": None if probabilities is None else means(probabilities),
    }


def deal_blocks(data: DataSummary, splits: Sequence[Split]) -> list[Ints]:
    """The splits' positions, dealt into a few blocks that each get their share of every class."""
    strata = data.task.strata(data.labels)
    order = np.argsort([strata[split.test[0]] for split in splits], kind="stable")
    count = min(_BLOCKS, len(splits))
    return [order[start::count] for start in range(count)]


def pooled_values(data: DataSummary, parts: Sequence[Tested], metrics: Mapping[str, Metric]) -> Floats:
    """Each metric on these folds together; NaN for one, such as a box's error, that needs a single model."""
    values = measure_each(fold_of(data, *pool(parts)), metrics).values()
    return np.array([v if isinstance(v, float) and math.isfinite(v) else math.nan for v in values])


def pseudo_values(data: DataSummary, blocks: list[Tested], metrics: Mapping[str, Metric]) -> Floats:
    """Tukey's jackknife: for each metric, how far each block pulls the pooled value. Each row sums to zero.

    Added to the pooled value, they can be treated like the scores of as many folds.
    """
    without = np.column_stack(
        [pooled_values(data, blocks[:index] + blocks[index + 1 :], metrics) for index in range(len(blocks))]
    )
    return np.asarray((len(blocks) - 1) * (without.mean(axis=1, keepdims=True) - without))
