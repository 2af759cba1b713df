"""`inspect`: what was read, and anything suspicious in it."""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from milbench.arrays import Floats, Ints
from milbench.data.columns import feature_name
from milbench.data.dataset import Dataset
from milbench.data.giveaways import log_choices
from milbench.data.leaks import hidden_group_message, instance_message, label_features, leak_message
from milbench.data.loading import load
from milbench.data.scanning import bag_ranges
from milbench.phrases import counted, first_few
from milbench.registry import Plugins

SEPARATION_LUCK = 1e-3
_FATE_OF_COPIES = {
    None: "A run will stop.",
    "drop": "They are left out of training.",
    "keep": "They are kept.",
}


@dataclass(repr=False)
class Inspection:
    """Printing it gives the summary. Features and bags go by their names, or by their numbers from 1."""

    data: Dataset
    class_counts: dict[Any, int] = field(default_factory=dict)
    missing_values: int = 0
    constant_features: list[str] = field(default_factory=list)
    label_features: list[str] = field(default_factory=list)
    separating_features: list[str] = field(default_factory=list)
    """Features on which one threshold tells every bag's class."""
    duplicates: list[list[str]] = field(default_factory=list)
    """Sets of bags that hold the same instances, in any order."""
    conflicts: list[list[str]] = field(default_factory=list)
    """Those sets of duplicates whose labels differ."""
    findings: list[str] = field(default_factory=list)
    """A few sentences for each of the above that was found."""

    def __repr__(self) -> str:
        facts = self._facts()
        width = max(map(len, facts)) + 2
        lines = [self.data.name, *(f"  {key:<{width}}{value}" for key, value in facts.items() if value)]
        for heading, items in (("How it was read", self.data.notes), ("Suspicious", self.findings)):
            if items:
                lines += ["", heading, *(f"  - {item}" for item in items)]
        return "\n".join(lines if self.findings else [*lines, "", "Nothing suspicious was found."])

    def _facts(self) -> dict[str, str]:
        data, bags, sizes = self.data, self.data.bags, self.data.bags.sizes
        storage = f"sparse, {bags.instances.nnz:,} stored values" if bags.is_sparse else f"{bags.dtype}"
        targets = data.rules.describe(data.targets) if data.is_labelled else {"Classes": "no labels"}
        marks, coordinates = data.instance_labels, bags.coordinates
        positives = "" if marks is None else f" ({np.count_nonzero(marks == 1):,} positive)"
        middle = f"median {np.median(sizes):,g}, mean {sizes.mean():,.1f}"
        return {
            "Bags": f"{len(bags):,}",
            "Instances": f"{bags.n_instances:,}{positives}",
            "Features": f"{bags.n_features:,} ({storage})",
            "Bag sizes": f"{sizes.min():,} to {sizes.max():,}; {middle}",
            "Task": data.task if data.is_labelled else "",
            **targets,
            "Groups": "" if data.groups is None else f"{len(np.unique(data.groups)):,}",
            "Metadata": first_few(data.bag_columns),
            "Coordinates": "" if coordinates is None else f"{coordinates.shape[1]} for each instance",
            "Own splits": f"{len(data.splits):,}" if data.splits else "",
            "Credit": data.credit,
            "Licence": data.licence,
        }


def inspect(source: Any, /, *, plugins: Plugins = (), **options: Any) -> Inspection:
    """Counts, bag sizes, class balance, constant and leaking features, and duplicate bags.

    It takes whatever `load` takes.
    """
    data = load(source, plugins=plugins, **options)
    found = Inspection(data)
    if data.is_labelled and data.rules.has_classes:
        found.class_counts = dict(zip(data.classes.tolist(), np.bincount(data.labels).tolist(), strict=True))
    _examine_features(found)
    _examine_bags(found)
    return found


def _examine_features(found: Inspection) -> None:
    data, say = found.data, found.findings.append
    leaks = label_features(data) if data.is_labelled else []
    constant, separating = _constant_and_separating(data)
    found.label_features, found.constant_features, found.separating_features = (
        [feature_name(data.feature_names, position) for position in positions]
        for positions in (leaks, constant.tolist(), separating.tolist())
    )
    if message := leak_message(data, leaks):
        say(f"A run will stop: {message}")
    if data.is_labelled and (message := instance_message(data) or hidden_group_message(data)):
        say(f"A run will stop: {message}")
    if kept := [name for name in found.label_features if name in data.kept]:
        say(f"Kept although it gives the label away: {first_few(kept)}.")
    if names := [name for name in found.separating_features if name not in found.label_features]:
        say(
            f"One threshold tells every bag's class on {counted(len(names), 'feature')}: {first_few(names)}. "
            "If that is a row number, an id or an instance label, drop it with ignore=."
        )
    if names := found.constant_features:
        say(f"{counted(len(names), 'constant feature')}: {first_few(names)}.")
    if not data.bags.has_only_finite_values:
        parts = (block.instances for block in data.bags.blocks())
        found.missing_values = sum(int(np.isnan(p.data if data.bags.is_sparse else p).sum()) for p in parts)
    if found.missing_values:
        say(
            f"{counted(found.missing_values, 'missing value')}, to be filled with each training fold's "
            f"{data.impute}."
        )


def _constant_and_separating(data: Dataset) -> tuple[Ints, Ints]:
    bags = data.bags
    two_classes = data.is_labelled and len(data.classes) == 2
    positive = data.labels == 1 if two_classes else np.zeros(len(bags), dtype=bool)
    features, constant = np.arange(bags.n_features), np.zeros(bags.n_features, dtype=bool)
    if bags.is_sparse:  # A feature that few instances have can be constant only at 0, and separates nothing.
        counts = np.bincount(bags.instances.indices[bags.instances.data != 0], minlength=bags.n_features)
        fewest = np.bincount(positive).min()
        features, constant = np.flatnonzero(counts >= fewest), counts == 0
    low, high = _class_ranges(data, features, positive)
    constant[features] = ~(np.fmin.reduce(low, axis=(0, 1)) < np.fmax.reduce(high, axis=(0, 1)))
    separates = ((high[0] < low[1]) | (high[1] < low[0])).any(axis=0)
    log_odds = log_choices(len(bags), int(positive.sum()))
    beyond_luck = log_odds > math.log(4 * bags.n_features / SEPARATION_LUCK)
    return np.flatnonzero(constant), features[separates & beyond_luck]


def _class_ranges(data: Dataset, features: Ints, positive: Any) -> tuple[Floats, Floats]:
    """For each class, the range of its bags' lowest and of their highest values: two of 2 × 2 × features."""
    low, high = np.full((2, 2, 2, len(features)), np.nan)
    for positions, lowest, highest in bag_ranges(data.bags, features) if len(features) else ():
        ends = np.stack([lowest, highest], axis=1)
        for side in np.unique(positive[positions]).astype(int):
            chosen = ends[positive[positions] == side]
            low[side] = np.fmin(low[side], np.fmin.reduce(chosen))
            high[side] = np.fmax(high[side], np.fmax.reduce(chosen))
    return low, high


def _examine_bags(found: Inspection) -> None:
    data, say = found.data, found.findings.append
    _, twins, counts = np.unique(data.fingerprints, return_inverse=True, return_counts=True)
    sets: dict[int, list[int]] = {}
    for bag in np.flatnonzero(counts[twins] > 1).tolist():
        sets.setdefault(twins[bag], []).append(bag)
    for members in sets.values():
        found.duplicates.append([feature_name(data.bag_ids, bag) for bag in members])
        if data.is_labelled and len(np.unique(data.labels[members])) > 1:
            found.conflicts.append(found.duplicates[-1])
    if sets:
        say(
            f"{counted(len(data) - len(counts), 'duplicate bag')}, in {counted(len(sets), 'set')} of "
            f"identical bags: {_sets(found.duplicates)}. The folds that milbench makes "
            "keep each set whole."
        )
    if found.conflicts:
        say(
            f"{counted(len(found.conflicts), 'set')} of identical bags with conflicting labels: "
            f"{_sets(found.conflicts)}. No learner can get them all right."
        )
    for number, (train, test) in enumerate(data.splits or ()):
        if repeated := np.isin(twins[test], twins[train]).sum():
            say(
                f"In the data's own split {number}, the training bags repeat "
                f"{counted(repeated, 'test bag')}. {_FATE_OF_COPIES[data.copies]}"
            )


def _sets(sets: list[list[str]]) -> str:
    return first_few((first_few(bags, " = ") for bags in sets), "; ")
