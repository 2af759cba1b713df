"""Adds the learners that suites carry reference results for, and takes those results where they match."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NoReturn

from milbench.data.splits import Split
from milbench.errors import InputError
from milbench.learning.capabilities import Capabilities
from milbench.metrics import Metric
from milbench.planning.choices import Choice
from milbench.planning.settings import Settings
from milbench.registry import Registry
from milbench.results.outcome import Outcome
from milbench.results.records import DataSummary
from milbench.results.references import NEEDS, SUFFIX, Reference

Finished = dict[tuple[str, str, int, int], Outcome]
"""By data set, learner, repeat and fold."""


class NeverFitted:
    """Stands for a learner whose folds are all there already. It need not be installed, or imported."""

    capabilities = Capabilities(tasks=None, sparse=True)

    def fit(self, bags: Any, labels: Any) -> NoReturn:
        raise RuntimeError("Reference results have no learner to fit.")

    def predict(self, bags: Any) -> NoReturn:
        raise RuntimeError("Reference results have no learner to predict with.")


@dataclass
class Baselines:
    choices: dict[str, Any]
    """The user's learners, and then the added ones."""
    finished: Finished = field(default_factory=dict)
    complete: set[str] = field(default_factory=set)
    """The learners that have nothing left to fit."""


def with_baselines(
    choices: Mapping[str, Any],
    problems: Mapping[str, tuple[DataSummary, Sequence[Split]]],
    metrics: Mapping[str, Metric],
    settings: Settings,
    registry: Registry,
) -> Baselines:
    references = _references(registry, {data.task.name for data, _ in problems.values()})
    found = Baselines(dict(choices))
    for name in dict.fromkeys(name for reference in references for name in reference.learners):
        choice = Choice.from_spec(name)
        if found.choices.setdefault(name, choice) != choice:
            raise InputError(f'"{name}" is the name of a reference learner. Give yours another.')
        missing = False
        for dataset, (data, splits) in problems.items():
            usable = references if _could_stand_in(data, metrics, settings) else []
            outcomes = next(filter(None, (r.outcomes(name, data, splits, settings.seed) for r in usable)), [])
            missing = missing or not outcomes
            for split, outcome in zip(splits, outcomes, strict=False):
                found.finished[dataset, name, split.repeat, split.fold] = outcome
        entry = registry.find(choice.name, "learner")
        if not missing:
            found.complete.add(name)
        elif name not in choices and (entry is None or entry.missing):
            warnings.warn(
                f"{name} is left out: it is not installed, and its reference results do not match.",
                stacklevel=2,
            )
            del found.choices[name]
    return found


def _references(registry: Registry, tasks: set[str]) -> list[Reference]:
    """Those for these tasks or, where there are none, all: their learners are then fitted, or skipped."""
    paths = (
        Path(entry.load()).with_suffix(SUFFIX) for entry in registry.entries("suite") if not entry.missing
    )
    references = [Reference(path) for path in paths if path.is_file()]
    if not references:
        raise InputError("No installed suite comes with reference results. Leave reference out.")
    return [reference for reference in references if tasks & set(reference.tasks)] or references


def _could_stand_in(data: DataSummary, metrics: Mapping[str, Metric], settings: Settings) -> bool:
    """Reference results are of untuned learners, and hold nothing but their answers for the bags."""
    wants_more = settings.tune or settings.search or settings.save_models or data.cohorts
    return not wants_more and all(set(metric.needs) <= set(NEEDS) for metric in metrics.values())
