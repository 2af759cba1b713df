"""Finds a column that behaves like patients, whatever it is called, in data that has no groups.

It has many values, and bags that share one also share their label far beyond chance. A learner could then
score well by recognising the patient.
"""

import math
from dataclasses import dataclass

import numpy as np

from milbench.arrays import Array, Floats, Ints
from milbench.data.bag_features import bag_features, sample_of, varying_bag_features
from milbench.data.columns import feature_name
from milbench.data.dataset import Dataset
from milbench.data.giveaways import mean_ranks
from milbench.data.identity import folded_names
from milbench.tasks.labels import is_unknown, marked, numbers_in

MANY_VALUES = (8, 15)
"""So many values are many: the square root of the number of bags, within these limits."""
AGREEMENT = 0.7
"""From 0 for chance to 1, where bags that share a value always share their label."""
LUCK = 0.01


@dataclass(frozen=True)
class HiddenGroup:
    column: str
    values: int
    is_feature: bool


def hidden_group(data: Dataset) -> HiddenGroup | None:
    """The column with the strongest evidence, of the bags' metadata and their whole-number features."""
    if data.groups is not None or data.options.get("group") is False:
        return None
    columns = {(name, False): values for name, values in data.bag_columns.items()}
    columns |= {(name, True): values for name, values in _whole_number_features(data).items()}
    columns = {key: values for key, values in columns.items() if key[0] not in data.kept}
    if not columns:
        return None
    # Copies of a bag share everything, and splits keep them together already.
    distinct = np.sort(np.unique(data.units, return_index=True)[1])
    targets = _Targets(data, distinct)
    found = []
    for (name, is_feature), values in columns.items():
        strength, count = _evidence(values[distinct], targets)
        if strength**2 >= 2 * math.log(len(columns) / LUCK):
            found.append((round(strength, 6), not is_feature, HiddenGroup(name, count, is_feature)))
    return max(found, key=lambda item: item[:2])[2] if found else None


def _whole_number_features(data: Dataset) -> dict[str, Floats]:
    features, values = varying_bag_features(data.bags[sample_of(data.strata)])
    several = np.array([len(np.unique(column)) > 4 for column in values.T], dtype=bool)
    features, values = bag_features(data.bags, features[several & ~(values % 1 > 0).any(axis=0)])
    names = (feature_name(data.feature_names, feature) for feature in features.tolist())
    return dict(zip(names, values.T, strict=True))


class _Targets:
    """How far apart two bags' targets are: 0 or 1 for classes, and otherwise the difference in rank."""

    def __init__(self, data: Dataset, bags: Ints) -> None:
        self._are_classes = data.rules.has_classes
        labels = data.labels[bags]
        self._values = labels if self._are_classes else mean_ranks(data.rules.magnitudes(labels))
        self.shuffled = np.random.default_rng(0).permutation(len(bags))
        first, second = np.random.default_rng(1).integers(len(bags), size=(2, 10_000))
        by_chance = self._distances(first, second)
        self._mean, self._deviation = by_chance.mean(), by_chance.std()

    def _distances(self, first: Ints, second: Ints) -> Floats:
        gaps = np.abs(self._values[first] - self._values[second])
        return np.asarray(np.minimum(gaps, 1) if self._are_classes else gaps, dtype=float)

    def agreement(self, first: Ints, second: Ints) -> tuple[float, float]:
        """For these pairs of bags: their agreement, and how many standard errors it is above chance."""
        if not len(first) or not self._deviation:
            return 0.0, 0.0
        gain = self._mean - self._distances(first, second).mean()
        return float(gain / self._mean), float(gain * math.sqrt(len(first)) / self._deviation)


def _evidence(values: Array, targets: _Targets) -> tuple[float, int]:
    """Standard errors above chance, or 0 for a column that is unlike patients; and its number of values."""
    known = ~marked(values, is_unknown)
    numbers = numbers_in(values[known]) if known.any() else None
    codes = np.full(len(values), -1)
    keys = folded_names(values[known]) if numbers is None else numbers
    distinct, codes[known] = np.unique(keys, return_inverse=True)
    if len(distinct) < np.clip(math.sqrt(len(values)), *MANY_VALUES):
        return 0.0, len(distinct)
    bags = targets.shuffled[known[targets.shuffled]]
    bags = bags[np.argsort(codes[bags], kind="stable")]
    first, second = bags[:-1], bags[1:]
    shared = codes[first] == codes[second]
    agreement, strength = targets.agreement(first[shared], second[shared])
    if agreement < AGREEMENT:
        return 0.0, len(distinct)
    # Next values of a measurement, such as an age, agree as well as equal ones do. Those of an id do not,
    # unless the ids were given out by class, and then each one's bags stand together.
    stand_together = np.count_nonzero(np.diff(codes[known])) == len(distinct) - 1
    could_measure = numbers is not None and (bool((numbers % 1).any()) or not stand_together)
    if could_measure and targets.agreement(first[~shared], second[~shared])[0] > agreement / 2:
        return 0.0, len(distinct)
    return strength, len(distinct)
