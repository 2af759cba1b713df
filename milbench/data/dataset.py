"""Bags with their labels, and all else that is known about them."""

from collections.abc import Sequence
from copy import copy
from functools import cached_property
from typing import Any

import numpy as np

from milbench.data.arrays import Array, Floats, Ints, read_only
from milbench.data.bags import as_bags
from milbench.data.columns import feature_name, feature_positions, remaining_features
from milbench.data.identity import bag_fingerprints, bags_digest, digest_of, split_units
from milbench.data.labels import encode_labels
from milbench.errors import InputError
from milbench.parameters import check_value

Box = tuple[Floats, Floats]
"""The lower and the upper corner of a closed box."""


class Dataset:
    """A multiple-instance data set.

    Parameters
    ----------
    bags : `Bags`, a list of 2-D arrays, or one 3-D array.
    labels : one per bag, or None for bags that are only to be scored.
    groups : one per bag; bags of one group (a patient, a scaffold) stay on one side of every split.
    positive : the positive class, where the labels do not say which it is.
    instance_labels : 1 for a positive instance; one array for all, or an array per bag.
    concept : what a generator labelled the instances with.
    splits : the data's own (train, test) pairs of bag positions.
    impute : "mean" or "median" allows NaN, and fills it from the training bags of each fold.
    ignore : features to drop, by name or by number (1 is the first, -1 the last).
    keep : features that may stay although they repeat the label.
    notes : sentences on how the data was read.
    """

    def __init__(
        self,
        bags: Any,
        labels: Any = None,
        name: str = "data",
        groups: Any = None,
        *,
        positive: Any = None,
        instance_labels: Any = None,
        bag_ids: Sequence[str] | None = None,
        feature_names: Sequence[str] | None = None,
        concept: Any = None,
        splits: Sequence[tuple[Any, Any]] | None = None,
        impute: str | None = None,
        ignore: Any = None,
        keep: Any = None,
        credit: str = "",
        licence: str = "",
        notes: Sequence[str] = (),
    ) -> None:
        check_value(name, "impute", impute, "mean", "median", None)
        self.name, self.concept, self.splits, self.impute = name, concept, splits, impute
        self.credit, self.licence, self.notes = credit, licence, list(notes)
        self.bags = as_bags(bags)
        count = len(self.bags)
        self.bag_ids = None if bag_ids is None else [str(id_) for id_ in _sized(bag_ids, count, "bag ids")]
        self.feature_names = None if feature_names is None else [str(name) for name in feature_names]
        if self.feature_names is not None:
            _sized(self.feature_names, self.bags.n_features, "feature names", "features")
        self.kept: list[str] = []
        self.reader: str | None = None
        self.options: dict[str, Any] = {}
        """The options that it was read with. A reader may add those that read another file the same way."""
        self._choose_features(ignore, keep)
        self.bags.check_finite(self.bag_ids, allow_missing=impute is not None)
        self._encoded = None if labels is None else encode_labels(_sized(labels, count, "labels"), positive)
        self.groups = None if groups is None else _as_groups(_sized(groups, count, "groups"))
        self.instance_labels = None if instance_labels is None else self._as_instance_labels(instance_labels)

    def _choose_features(self, ignore: Any, keep: Any) -> None:
        names, count = self.feature_names, self.bags.n_features
        kept = feature_positions("keep", keep, names, count)
        self.kept = [*self.kept, *(feature_name(names, position) for position in kept)]
        if feature_positions("ignore", ignore, names, count):
            left, self.feature_names, note = remaining_features(ignore, names, count)
            self.bags = self.bags.with_instances(self.bags.instances[:, left])
            self.notes.append(note)
            for stale in ("fingerprints", "bags_digest"):
                vars(self).pop(stale, None)

    def adjusted(
        self,
        *,
        positive: Any = None,
        impute: str | None = None,
        ignore: Any = None,
        keep: Any = None,
        labelled: bool = True,
    ) -> "Dataset":
        """A copy with these options applied. It shares the features, unless some are ignored."""
        check_value(self.name, "impute", impute, "mean", "median", None)
        check_value(self.name, "labelled", labelled, True, False)
        data = copy(self)
        data.notes, data.impute = list(self.notes), impute or self.impute
        data._choose_features(ignore, keep)
        if data.bags is not self.bags:
            data.concept = None
        if not labelled:
            data._encoded = data.instance_labels = None
        elif positive is not None:
            data._encoded = encode_labels(self.classes[self.labels], positive)
            if not np.array_equal(data.labels, self.labels):
                # Both describe the class that was positive before.
                data.instance_labels = data.concept = None
        return data

    def _as_instance_labels(self, labels: Any) -> Ints:
        flat = np.concatenate(list(labels)) if np.ndim(labels[0]) else np.asarray(labels)
        _sized(flat, self.bags.n_instances, "instance labels", "instances")
        if flat.dtype != bool and not np.isin(flat, (-1, 0, 1)).all():
            raise InputError("Instance labels must be 1 for a positive instance and 0 or -1 for any other.")
        return read_only((flat == 1).astype(np.int8))

    @property
    def is_labelled(self) -> bool:
        return self._encoded is not None

    @property
    def labels(self) -> Ints:
        """Integers 0..K-1, one per bag. With two classes, 1 is positive."""
        return read_only(self._labelling()[0])

    @property
    def classes(self) -> Array:
        """The labels as the user wrote them: `classes[labels]` gives them back."""
        return self._labelling()[1]

    def _labelling(self) -> tuple[Ints, Array]:
        if self._encoded is None:
            raise InputError(f"{self.name} has no labels, so it can only be scored by a fitted learner.")
        return self._encoded

    @cached_property
    def fingerprints(self) -> Array:
        """A hash per bag, equal for identical bags. A reader that has them already may assign them."""
        return bag_fingerprints(self.bags)

    @cached_property
    def bags_digest(self) -> str:
        """A hash of all the features. A reader that has one already may assign it."""
        return bags_digest(self.bags)

    @property
    def units(self) -> Ints:
        """For each bag, the unit that splits keep whole: its group and all identical bags."""
        return split_units(self.fingerprints, self.groups)

    @property
    def digest(self) -> str:
        """A hash of all that a fold's result depends on. Names are no part of it."""
        return digest_of(self.bags_digest, self.labels, self.units, self.instance_labels, self.impute)

    def __len__(self) -> int:
        return len(self.bags)

    def __repr__(self) -> str:
        return f"Dataset({self.name!r}, {self.bags!r})"


def _sized(values: Any, count: int, what: str, of: str = "bags") -> Any:
    if len(values) != count:
        raise InputError(f"There are {len(values)} {what} for {count} {of}. Give one for each.")
    return values


def _as_groups(groups: Any) -> Array:
    values = np.asarray(groups)
    text = values.astype(str)
    missing = np.isin(np.strings.strip(text), ("", "nan", "None", "<NA>"))
    if missing.any():
        raise InputError(f"Bag {np.argmax(missing)} has no group. Give it one, if only a group of its own.")
    return read_only(text if values.dtype == object else values)
