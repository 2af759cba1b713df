"""Fits one learner on one split."""

import re
import traceback
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

import numpy as np

from milbench.arrays import Array, Ints, run_positions
from milbench.data.bags import Bags
from milbench.data.dataset import Dataset
from milbench.data.splits import Split
from milbench.execution import clock, generators
from milbench.execution.gpus import started_cuda
from milbench.execution.learnt import add_findings, device_of
from milbench.foreign.usage import ForeignError
from milbench.learning import contract
from milbench.learning.adapting import adapted
from milbench.learning.answers import answers_of
from milbench.learning.grids import for_task
from milbench.results.model import Model
from milbench.results.outcome import Outcome, Status
from milbench.tasks.base import Task

_GATHER_LIMIT = 1 << 25
"""Up to this many values, a fold's bags are gathered into one array before the clock starts."""
_OUT_OF_MEMORY = re.compile(r"OutOfMemoryError|can't allocate memory|not enough memory|out of memory")


@dataclass(frozen=True)
class Tested:
    """Bags to be tested."""

    bags: Bags
    wants_instance_scores: bool

    @classmethod
    def of(cls, data: Dataset) -> "Tested":
        return cls(data.bags, data.instance_labels is not None and len(data.classes) <= 2)


@dataclass(frozen=True)
class FoldData:
    """The part of a data set that folds need. Names, instance labels and cohorts' labels are left out."""

    own: Tested
    labels: Array
    groups: Ints | None
    impute: str | None
    task: Task
    n_classes: int
    cohorts: dict[str, Tested] = field(default_factory=dict)
    model: Model | None = None
    """In a run that saves its models, all of one but the learner."""

    @classmethod
    def of(
        cls, data: Dataset, cohorts: Mapping[str, Dataset] | None = None, model: Model | None = None
    ) -> "FoldData":
        units = data.units
        grouped = data.groups is not None or units.max() + 1 < len(units)
        return cls(
            own=Tested.of(data),
            labels=data.labels,
            groups=units if grouped else None,
            impute=data.impute,
            task=data.rules,
            n_classes=len(data.classes),
            cohorts={name: Tested.of(cohort) for name, cohort in (cohorts or {}).items()},
            model=model,
        )


def run_fold(learner: Any, data: FoldData, split: Split, seed: int) -> Outcome:
    """Fit this unfitted learner and test it. Whatever it raises becomes the outcome."""
    started = datetime.now(UTC).isoformat(timespec="milliseconds")
    try:
        outcome = _fit_and_test(learner, data, split, seed)
    except BaseException as error:
        outcome = failure(error)
        outcome.device = device_of(None)
    outcome.started = started
    return outcome


def failure(error: BaseException) -> Outcome:
    """An exception as text: the object itself may not survive pickling, nor its text encoding."""
    status: Status
    if isinstance(error, ForeignError):
        status, message, trace = error.status, str(error), error.traceback
    else:
        message = "".join(traceback.format_exception_only(error))
        trace = "".join(traceback.format_exception(error))
        # PyTorch's allocators raise a RuntimeError.
        from_pytorch = isinstance(error, RuntimeError) and _OUT_OF_MEMORY.search(message)
        status = "memory" if isinstance(error, MemoryError) or from_pytorch else "error"
    message, trace = (text.strip().encode(errors="replace").decode() for text in (message, trace))
    return Outcome(status, message[:2000], trace[-20_000:])


def in_seeded_order(positions: Ints, seed: int) -> Ints:
    """The order in which bags reach a learner. That of a file often follows the labels."""
    return np.random.default_rng([seed, len(positions)]).permutation(positions)


def ready_to_fit(learner: Any, data: FoldData, seed: int) -> Any:
    """The learner, seeded and adapted to the data."""
    generators.seed_all(seed)
    seeded = contract.seed_learner(for_task(learner, data.task), seed)
    return adapted(seeded, data.n_classes, data.impute, data.task)


def _fit_and_test(learner: Any, data: FoldData, split: Split, seed: int) -> Outcome:
    train = in_seeded_order(split.train, seed)
    labels, groups = data.labels[train], None if data.groups is None else data.groups[train]
    if reason := data.task.why_untrainable(labels, data.n_classes):
        return Outcome("error", reason)
    fold = _Fold(ready_to_fit(learner, data, seed), data, seed, getattr(learner, "own_usage", None))
    training = fold.select(data.own.bags, train)

    start, cpu_start = fold.now()
    contract.call_fit(fold.model.fit, training, labels, groups)
    end, cpu_end = fold.now()

    outcome = fold.test(data.own, split.test)
    outcome.fit_seconds = end - start
    outcome.cpu_seconds += cpu_end - cpu_start
    outcome.facts["randomness"] = generators.randomness_of(learner)
    for name, cohort in data.cohorts.items():
        outcome.cohorts[name] = fold.test(cohort, np.arange(len(cohort.bags)))
    add_findings(outcome, fold.model, training.n_features, with_curve=data.model is not None)
    if data.model is not None:
        outcome.model = data.model.holding(fold.model, split.train).to_bytes()
    return outcome


@dataclass(frozen=True)
class _Fold:
    model: Any
    data: FoldData
    seed: int
    own_usage: Callable[[], Any] | None
    """That of a learner that runs in another process."""

    def now(self) -> tuple[float, float]:
        """The learner's seconds so far, on the wall and on the processor."""
        if self.own_usage is not None:
            usage = self.own_usage()
            return usage.seconds, usage.cpu_seconds
        if cuda := started_cuda():
            cuda.synchronize()
        return clock.now()

    def select(self, bags: Bags, positions: Ints) -> Bags:
        chosen = bags[positions]
        is_small = chosen.is_sparse or chosen.n_instances * chosen.n_features <= _GATHER_LIMIT
        if is_small and self.own_usage is None:  # Another process maps the file for itself.
            chosen = chosen.with_instances(chosen.instances)
            chosen.has_only_finite_values = bags.has_only_finite_values
        return chosen

    def test(self, tested: Tested, positions: Ints) -> Outcome:
        """The fitted learner's answers for these bags, put back in the order of `positions`."""
        order = in_seeded_order(np.arange(len(positions)), self.seed)
        bags, back, ends = self.select(tested.bags, positions[order]), np.argsort(order), []
        start, cpu_start = self.now()
        answers = answers_of(
            self.model, bags, self.data.n_classes, lambda: ends.append(self.now()), self.data.task
        )
        [(end, cpu_end)] = ends
        outcome = Outcome(
            "ok",
            predictions=answers.predictions[back],
            scores=_taken(answers.scores, back),
            probabilities=_taken(answers.probabilities, back),
            predict_seconds=end - start,
            cpu_seconds=cpu_end - cpu_start,
        )
        saving = self.data.model is not None
        if saving or tested.wants_instance_scores:
            rows = run_positions(bags.offsets[back], bags.sizes[back])
            scores = contract.flat_instance_scores(self.model, bags, n_classes=self.data.n_classes)
            outcome.instance_scores = _taken(scores, rows)
            attention = contract.flat_instance_scores(self.model, bags, "attention") if saving else None
            if attention is not None:
                outcome.arrays["attention"] = attention[rows]
        return outcome


def _taken(values: Array | None, positions: Ints) -> Array | None:
    return None if values is None else values[positions]
