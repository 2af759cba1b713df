"""Turns names into learners, data and splits, so that bad input is refused before anything runs."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from milbench.data import splits as splitting
from milbench.data.dataset import Dataset
from milbench.data.leaks import refuse_label_features
from milbench.data.loading import GENERATOR_DEFAULTS, load
from milbench.data.splits import Split
from milbench.errors import InputError
from milbench.hookspecs import Metric
from milbench.parameters import COUNT, check_value
from milbench.registry import Registry
from milbench.running.choices import (
    Choice,
    build_learner,
    chosen_metrics,
    data_name,
    learner_name,
    named,
)
from milbench.running.records import DataSummary, Protocol
from milbench.running.settings import DEFAULT_METRICS, Settings


@dataclass(frozen=True)
class Problem:
    """A data set and the splits that every learner gets."""

    data: Dataset
    splits: list[Split]
    summary: DataSummary


@dataclass(frozen=True)
class Plan:
    learners: dict[str, Any]
    problems: dict[str, Problem]
    metrics: dict[str, Metric]
    settings: Settings
    plugin_files: tuple[Path, ...]


def make_plan(
    learners: Any, data: Any, metrics: Any, splits: Any, settings: Settings, registry: Registry
) -> Plan:
    built = {
        name: build_learner(name, item, settings.tune, registry)
        for name, item in named(learners, "learner", learner_name)
    }
    chosen = chosen_metrics(metrics or DEFAULT_METRICS, registry)
    pairs = None if splits is None else list(splits)
    problems = {
        name: _problem(name, item, pairs, settings, registry)
        for name, item in named(data, "data set", data_name)
    }
    return Plan(built, problems, chosen, settings, registry.files)


def _problem(name: str, item: Any, pairs: Any, settings: Settings, registry: Registry) -> Problem:
    training_bags = 0
    if settings.protocol == "fresh" and pairs is None:
        item, training_bags = _enlarged(name, item, settings, registry)
    if isinstance(item, Choice):
        item = load(item.name, plugins=registry, **item.parameters)
    data = item if isinstance(item, Dataset) else load(item, plugins=registry)
    refuse_label_features(data)
    try:
        protocol, splits = _splits(data, pairs, training_bags, settings)
    except InputError as error:
        raise InputError(f"{name}: {error}") from None
    summary = DataSummary(
        digest=data.digest,
        protocol=protocol,
        labels=data.labels,
        classes=[str(label) for label in data.classes],
        offsets=data.bags.offsets,
        n_features=data.bags.n_features,
        bag_ids=data.bag_ids,
        instance_labels=data.instance_labels,
        true_box=getattr(data.concept, "box", None),
        shifted=getattr(data.concept, "shifted", None),
        credit=data.credit,
        licence=data.licence,
        notes=data.notes,
    )
    return Problem(data, splits, summary)


def _enlarged(name: str, item: Any, settings: Settings, registry: Registry) -> tuple[Choice, int]:
    """One draw large enough for every repeat's two samples: any generator then keeps to one concept."""
    if not isinstance(item, Choice) or registry.find(item.name, "generator") is None:
        raise InputError(
            f"The fresh protocol draws new bags, so it needs a generator by name; {name} is none."
        )
    bags = item.parameters.get("bags", GENERATOR_DEFAULTS["bags"])
    check_value(name, "bags", bags, COUNT)
    total = (bags + settings.test_bags) * settings.repeats
    return Choice(name, item.name, item.parameters | {"bags": total}), bags


def _splits(
    data: Dataset, pairs: Any, training_bags: int, settings: Settings
) -> tuple[Protocol, list[Split]]:
    if pairs is None and settings.protocol is None:
        pairs = data.splits
    if pairs is not None:
        return "given", splitting.given_splits(pairs, len(data), data.groups)
    labels, units, repeats, seed = data.labels, data.units, settings.repeats, settings.seed
    if settings.protocol == "fresh":
        return "fresh", splitting.disjoint_samples(
            labels, units, training_bags, settings.test_bags, repeats, seed
        )
    if settings.protocol == "leave-one-out":
        return "leave-one-out", splitting.leave_one_out(labels, units, data.classes)
    if settings.protocol == "hold-out":
        return "hold-out", splitting.hold_out(labels, units, settings.test_share, repeats, seed, data.classes)
    return "k-fold", splitting.k_fold(labels, units, settings.folds, repeats, seed, data.classes)
