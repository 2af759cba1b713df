"""From stored predictions to the value of each metric."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from milbench.data.arrays import Floats, Ints, run_positions
from milbench.data.dataset import Box
from milbench.hookspecs import Metric
from milbench.running.outcome import Outcome

if TYPE_CHECKING:
    from milbench.running.records import DataSummary


@dataclass(frozen=True, slots=True)
class Fold:
    """What a metric reads about one fold's test bags. What the data or the learner lacks is None."""

    labels: Ints
    predictions: Ints
    scores: Floats | None = None
    """One per bag; with more than two classes, a column per class."""
    n_classes: int = 2
    instance_labels: Ints | None = None
    instance_scores: Floats | None = None
    true_box: Box | None = None
    learnt_box: Box | None = None
    concept: Any = None


def fold_of(data: "DataSummary", test: Ints, outcome: Outcome, concept: Any = None) -> Fold:
    """The metrics' view of an outcome that has predictions."""
    assert outcome.predictions is not None
    instance_labels = None
    if data.instance_labels is not None:
        starts = data.offsets[test]
        instance_labels = data.instance_labels[run_positions(starts, data.offsets[test + 1] - starts)]
    return Fold(
        labels=data.labels[test],
        predictions=outcome.predictions,
        scores=outcome.scores,
        n_classes=len(data.classes),
        instance_labels=instance_labels,
        instance_scores=outcome.instance_scores,
        true_box=data.true_box,
        learnt_box=outcome.box,
        concept=concept,
    )


def measure_each(fold: Fold, metrics: Mapping[str, Metric]) -> dict[str, float | str]:
    """Each metric's value, NaN where the fold lacks what it needs, or a message where it raises."""
    values: dict[str, float | str] = {}
    for name, metric in metrics.items():
        try:
            usable = all(getattr(fold, need) is not None for need in metric.needs)
            values[name] = float(metric.function(fold)) if usable else math.nan
        except Exception as error:
            values[name] = f"The metric {name} failed: {type(error).__name__}: {error}"
    return values
