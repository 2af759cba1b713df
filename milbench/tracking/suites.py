"""What asv tracks of a user's own suite: each metric, the costs, and the time against the pinned build."""

import json
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

from milbench.analysis.measures import Measure
from milbench.analysis.trials import trials_of
from milbench.data.identity import short_hash
from milbench.data.loading import load
from milbench.foreign.system import MB
from milbench.planning.choices import Choice
from milbench.planning.suite import Suite, read_suite
from milbench.registry import Registry, registry_for
from milbench.results.records import Run
from milbench.tracking.benchmarks import COSTS, LOSS, Figures, Tracked
from milbench.tracking.measuring import PAGE_NOISE_MB, as_samples
from milbench.tracking.pinned import time_ratios
from milbench.tracking.scoring import is_here, run_for_scores
from milbench.tracking.turns import Case

_NO_PART_IN_FIGURES = frozenset(
    {"jobs", "timeout", "memory", "scheduler", "out", "force", "by", "focus", "reference", "save_models"}
)


def tracked_in_suite(path: Path, registered: list[str], pinned: str | None) -> list[Tracked]:
    """First what stands for a learner that this commit lacks, and then each learner."""
    registry = registry_for()
    suite = read_suite(path, registry)
    registry = suite.with_plugins(registry)
    measures = {name: _measure(name, registry) for name in suite.metrics or _default_metrics(suite, registry)}
    figures = {name: (measure.label, LOSS) for name, measure in measures.items()}
    figures |= {name: (name.replace("_", " "), unit) for name, unit in COSTS.items()}
    labels = [choice.label for choice in suite.data]
    found = [Tracked("", labels, figures, None, None)]
    for choice in suite.learners or map(Choice.from_spec, registered):
        measure = ratios = None
        if is_here(choice, registry):
            measure = partial(_figures, path, choice, labels, measures)
            ratios = partial(_ratios, path, choice, labels, pinned)
        found.append(Tracked(choice.label, labels, figures, measure, ratios, _version(suite, choice)))
    return found


def _version(suite: Suite, choice: Choice) -> str:
    """Other folds or parameters start a new series, and are not taken for a step."""
    settings = {key: value for key, value in suite.settings.items() if key not in _NO_PART_IN_FIGURES}
    parameters = {key: value for key, value in choice.parameters.items() if key != "folder"}
    return short_hash(json.dumps([settings, parameters, choice.grid], sort_keys=True, default=str).encode())


def _default_metrics(suite: Suite, registry: Registry) -> list[str]:
    tasks = (load(choice.name, plugins=registry, **choice.parameters).rules for choice in suite.data)
    return list(dict.fromkeys(name for task in tasks for name in task.default_metrics))


def _measure(name: str, registry: Registry) -> Measure:
    entry = registry.find(name, "metric")
    return Measure.of(name, entry.load()) if entry else Measure(name)


def _figures(path: Path, choice: Choice, labels: list[str], measures: dict[str, Measure]) -> Figures:
    return {
        label: _of_run(run_for_scores(str(path), None, choice.label, label), measures) for label in labels
    }


def _of_run(run: Run, measures: dict[str, Measure]) -> dict[str, Any]:
    if run.failed:
        return {"failure": run.failed[0].outcome.traceback or run.failed[0].outcome.message}
    outcomes = [record.outcome for record in run.records if record.outcome.status == "ok"]
    if not outcomes:
        return {}
    (trials,) = trials_of(run)
    means = {name: float(sample.means[0]) for name, sample in trials.samples.items()}
    losses = {name: measure.error(means)[0] for name, measure in measures.items()}
    if beyond := [name for name, loss in losses.items() if loss < -1e-9]:
        return {"failure": f"{beyond[0]} is past {measures[beyond[0]].best:g}. Give the Metric its bounds."}
    return {name: abs(loss) for name, loss in losses.items()} | {
        "fit_time": as_samples([outcome.fit_seconds for outcome in outcomes]),
        "predict_time": as_samples([outcome.predict_seconds for outcome in outcomes]),
        "peak_memory": max(median(outcome.peak_mb for outcome in outcomes), 4 * PAGE_NOISE_MB) * MB,
    }


def _ratios(path: Path, choice: Choice, labels: list[str], pinned: str | None) -> Figures:
    return time_ratios(choice.name, pinned, {label: Case(str(path), choice.label, label) for label in labels})
