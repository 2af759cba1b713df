"""What a metric is, and what it reads. Every plugin imports this, so it loads no NumPy."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from milbench.arrays import Array, Box, Floats, Ints


@dataclass(frozen=True, slots=True)
class Fold:
    """What a metric reads about one fold's test bags. What the data or the learner lacks is None."""

    labels: "Array"
    """The targets, as the task gives them to `fit`."""
    predictions: "Array"
    scores: "Floats | None" = None
    """One per bag; with more than two classes, a column per class."""
    n_classes: int = 2
    """0 for a task that has no classes."""
    instance_labels: "Ints | None" = None
    """With `instance_scores`, those of the instances whose label is known."""
    instance_scores: "Floats | None" = None
    true_box: "Box | None" = None
    learnt_box: "Box | None" = None
    concept: Any = None
    probabilities: "Floats | None" = None
    """From `predict_proba`: a column per class."""
    task: str = "classification"


@dataclass(frozen=True)
class Metric:
    """A number for one fold. It is NaN where the fold lacks one of the attributes in `needs`."""

    function: Callable[[Fold], float]
    higher_is_better: bool = True
    needs: tuple[str, ...] = ()
    tasks: tuple[str, ...] | None = None
    """The tasks that it has a meaning for; None for all."""
    bounds: tuple[float, float] = (-math.inf, math.inf)
    """The least and the greatest value that it can take. Intervals stay within them."""
    weighted: "Callable[[Fold, Floats], Floats] | None" = None
    """`function` for many resamples at once, to save time. Each is a row of how often it holds each bag."""

    def applies_to(self, task: str) -> bool:
        return self.tasks is None or task in self.tasks

    def measure(self, fold: Fold) -> float:
        usable = self.applies_to(fold.task) and all(getattr(fold, need) is not None for need in self.needs)
        return float(self.function(fold)) if usable else math.nan


def measure_each(fold: Fold, metrics: Mapping[str, Metric]) -> dict[str, float | str]:
    """Each metric's value, NaN where the fold lacks what it needs, or a message where it raises."""
    values: dict[str, float | str] = {}
    for name, metric in metrics.items():
        try:
            values[name] = metric.measure(fold)
        except Exception as error:
            values[name] = f"The metric {name} failed: {type(error).__name__}: {error}"
    return values
