"""What results keep of a data set."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

import numpy as np

from milbench.arrays import Array, Box, Ints
from milbench.tasks.base import Task
from milbench.tasks.classification import CLASSIFICATION

Protocol = Literal["k-fold", "leave-one-out", "hold-out", "fresh", "given"]


@dataclass(frozen=True)
class DataSummary:
    """A data set without its features."""

    digest: str
    protocol: Protocol
    labels: Array
    classes: list[str]
    offsets: Ints
    n_features: int
    bag_ids: list[str] | None = None
    instance_labels: Ints | None = None
    true_box: Box | None = None
    shifted: Array | None = None
    """For a test of a MIL assumption: true for each bag that is drawn from the shifted distribution."""
    credit: str = ""
    licence: str = ""
    notes: list[str] = field(default_factory=list)
    """Sentences on how the data was read."""
    task: Task = CLASSIFICATION
    units: Ints | None = None
    """For each bag, the unit that splits keep whole (its group and its copies); None if each is its own."""
    groups: Ints | None = None
    """For each bag, the number of its group, where the data has groups."""
    fingerprints: Array | None = None
    """A hash of each bag, by which data sets are seen to share bags."""
    bag_data: dict[str, list[Any]] = field(default_factory=dict)
    """The columns that `by=` named, with a value for each bag."""
    coordinates: Array | None = None
    """A row for each instance, in a run that keeps instance scores."""
    instance_ids: Array | None = None
    """Likewise, each instance's own id or that of its slide."""
    slides: Ints | None = None
    """Likewise, where a bag joins several slides: the number of each instance's slide within its bag."""
    parameters: dict[str, Any] = field(default_factory=dict)
    """In a cell of a sweep, the values that were swept."""
    family: str = ""
    """What the cells of one sweep share."""
    cohorts: dict[str, "DataSummary"] = field(default_factory=dict)
    """Further test sets, which every fold's model is scored on."""

    @cached_property
    def bag_names(self) -> Array:
        """Each bag's id or, in data that has none, its position as text."""
        names = map(str, range(len(self.labels))) if self.bag_ids is None else self.bag_ids
        return np.array(list(names), dtype=object)

    @property
    def cohort_digests(self) -> dict[str, str]:
        return {name: cohort.digest for name, cohort in self.cohorts.items()}
